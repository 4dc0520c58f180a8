"""Columns that were not asked for, and that change the answer."""

import re
from collections.abc import Iterator

from ..definitions.names import folded, listed_titles
from ..schemas.common import Notice, notice
from .cells import Cells, aliases
from .errors import TableError

_COUNT_TITLES = ("count", "counts", "freq", "frequency", "n", "people", "persons", "headcount", "applicants")
_MOST_LINES_OF_COUNTS = 100_000


def titled_like_a_count(title: str) -> bool:
    return folded(title) in _COUNT_TITLES


def titled_like_an_identifier(title: str) -> bool:
    return (
        re.search(r"(\b|_)(id|uuid|guid|e-?mail|ssn)$", folded(title)) is not None
        or re.search("[a-z]I[Dd]$", title) is not None
    )


def check_unused(cells: Cells) -> Iterator[Notice]:
    aggregation = cells.aggregation
    used = set(map(folded, aggregation.columns))
    unused = [title for title in cells.table.titles if folded(title) not in {"", *used}]
    drawn = aggregation.group and aggregation.keyed_by == "reported_group" and aggregation.ask_chance is None
    if drawn and (chances := [title for title in unused if folded(title) == "ask_chance"]):
        raise TableError(
            "Column {title!r} says that people were asked with unequal chances, and ignoring that gives wrong "
            "rates. Give `ask_chance={title!r}`, or rename the column if it means something else.",
            title=chances[0],
        )
    if aggregation.count or not unused:
        return
    if titled := [*filter(titled_like_a_count, unused)]:
        yield notice("forgotten_count.title", titles=" or ".join(map(repr, titled)))
        return
    unused = [title for title in unused if not titled_like_an_identifier(title)]
    if unused and not (aggregation.person or aggregation.control or aggregation.models) and _is_cross_tabulation(cells):
        which = "column" if len(unused) == 1 else "one of the columns"
        yield notice("forgotten_count", which=which, titles=listed_titles(unused, 8))


def _is_cross_tabulation(cells: Cells) -> bool:
    """People's own scores differ too, but they do not also recur from group to group."""
    aggregation = cells.aggregation
    (found,) = cells.ask(f"SELECT SUM(line_count) AS line_count, MAX(line_count) AS most FROM {cells.name}")
    if not 4 <= found["line_count"] <= _MOST_LINES_OF_COUNTS or (
        found["most"] > 1 and not aggregation.numeric_outcomes
    ):
        return False
    alias = dict(zip(aggregation.columns, aliases(aggregation), strict=True))
    outcomes = [alias[name] for name in aggregation.outcome_columns]
    described = [one for name, one in alias.items() if name != aggregation.weight]
    combinations, values = (
        f"(SELECT COUNT(*) FROM (SELECT DISTINCT {', '.join(columns)} FROM pc_rows) AS pc_distinct)"
        for columns in (described, outcomes)
    )
    (distinct,) = cells.rescan(f"SELECT {combinations} AS combinations, {values} AS outcomes")
    return bool(found["line_count"] == distinct["combinations"] >= 1.5 * distinct["outcomes"])
