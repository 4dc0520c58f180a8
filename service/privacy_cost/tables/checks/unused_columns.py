"""Columns that were not asked for, and that change the answer."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...definitions.messages import Message
from ...definitions.names import folded
from ...definitions.titles import names_a_head_count, names_a_person, names_an_identifier, names_ethnicity
from ...schemas.common import Notice, notice
from ..aggregation import Aggregation
from ..cells import MOST_LINES_OF_COUNTS, Cells
from ..errors import TableError
from ..rows import Row

HIDDEN = "\0hidden"
"""The title of a column that a workbook's reader adds: 1 in the rows that the sheet hides."""
_MOST_COLUMNS_OF_COUNTS = 12
_MOST_EXACT_LINES = 1_000_000
_SAMPLED_IDENTIFIERS = 64
# A few duplicates, which leave the variance within a twentieth, do no harm.
_HARMLESS_REPETITION = 1.05
# A table of counts leaves out the combinations that nobody has.
_FULL_GRID = 0.75


def watched_columns(titles: Sequence[str], aggregation: Aggregation, is_small: bool) -> list[int]:
    """The positions of the unused columns that the checks look at. A large table is no table of counts."""
    used = set(map(folded, aggregation.columns))
    unused = [at for at, title in enumerate(titles) if title.strip() and folded(title) not in used]
    if is_small and len(unused) <= _MOST_COLUMNS_OF_COUNTS and not aggregation.count:
        return unused

    def is_telling(title: str) -> bool:
        is_ethnicity = aggregation.needs_ethnicity and names_ethnicity(title)
        return is_ethnicity or title == HIDDEN or names_a_head_count(title) or names_a_person(title)

    return [at for at in unused if is_telling(titles[at])]


def hidden_rows(cells: Cells) -> Iterator[Notice]:
    if HIDDEN not in cells.table.unused:
        return
    (found,) = cells.ask_rows(f"SELECT COUNT(*) AS hidden FROM {cells.rows} WHERE {cells.table.unused[HIDDEN]} = '1'")
    if found["hidden"]:
        yield filtered_rows(found["hidden"], cells.table.sheet_filters)


def filtered_rows(rows: int, sheet_filters: Sequence[str]) -> Notice:
    flags = [Message("`where={kept!r}`", kept=kept) for kept in sheet_filters] or [Message("`where`")]
    return notice("filtered_rows", rows=rows, filters=Message.joined(" and ", flags))


def refuse_forgotten_ask_chance(cells: Cells) -> None:
    aggregation = cells.aggregation
    if aggregation.group and aggregation.keyed_by == "reported_group" and aggregation.ask_chance is None:
        for title in cells.table.titles:
            if folded(title) == "ask_chance":
                raise TableError(
                    "Column {title!r} says that people were asked with unequal chances, and ignoring that gives wrong "
                    "rates. Give `ask_chance={title!r}`, or rename the column if it means something else.",
                    title=title,
                )


class _Profile(NamedTuple):
    is_numeric: bool
    could_count: bool
    """Whether it holds whole numbers that differ, and are not the rows' own numbers."""


def forgotten_count(cells: Cells) -> Iterator[Notice]:
    aggregation = cells.aggregation
    unused = {title: alias for title, alias in cells.table.unused.items() if title != HIDDEN}
    if aggregation.count:
        return
    for title, alias in unused.items():
        if names_a_head_count(title) and _profile(cells, alias).could_count:
            yield notice("forgotten_count.title", column=title)
            return
    # The shape of the table depends on people's groups.
    has_shape = 4 <= cells.line_count <= MOST_LINES_OF_COUNTS and not aggregation.private_groups
    if not has_shape or aggregation.person or aggregation.control or any(map(names_a_person, unused)):
        return
    if len(cells.table.titles) > len(aggregation.columns) + _MOST_COLUMNS_OF_COUNTS:
        return
    profiles = {title: _profile(cells, alias) for title, alias in unused.items()}
    texts = [unused[title] for title, profile in profiles.items() if not profile.is_numeric]
    whole = [title for title, profile in profiles.items() if profile.could_count]
    # Another column of whole numbers may be a key, such as a year, or another measure. The count tends to come last.
    for title in [title for title in reversed(whole) if not names_an_identifier(title)]:
        keys = [unused[other] for other in whole if other != title]
        if _is_cross_tabulation(cells, texts + keys) or (keys and _is_cross_tabulation(cells, texts)):
            yield notice("forgotten_count", column=title)
            return


def _profile(cells: Cells, alias: str) -> _Profile:
    text = f"NULLIF(TRIM(CAST({alias} AS TEXT)), '')"
    number = f"TRY_CAST(REPLACE({text}, ',', '') AS DOUBLE)"
    first = f"(SELECT {text} AS content, {number} AS amount FROM {cells.rows} LIMIT {MOST_LINES_OF_COUNTS}) AS pc_first"
    (found,) = cells.ask_rows(
        "SELECT COUNT(content) AS filled, COUNT(amount) AS numbers, COUNT(DISTINCT amount) AS kinds,"
        f" MIN(amount) AS low, MAX(amount) AS high, MAX(amount - FLOOR(amount)) AS fraction FROM {first}"
    )
    if not found["filled"] or found["numbers"] < found["filled"]:
        return _Profile(is_numeric=False, could_count=False)
    numbers_the_rows = found["kinds"] == found["filled"] == found["high"] - found["low"] + 1
    is_whole = found["fraction"] == 0 and found["low"] >= 0
    return _Profile(is_numeric=True, could_count=is_whole and found["high"] > 1 and not numbers_the_rows)


def _is_cross_tabulation(cells: Cells, further_keys: Sequence[str]) -> bool:
    """Whether each combination of the keys has each outcome once. People's own scores do not recur like that."""
    aggregation = cells.aggregation
    outcomes = [cells.aliases[name] for name in aggregation.outcome_columns]
    described = [name for name in aggregation.columns if name not in (*aggregation.outcome_columns, aggregation.weight)]
    keys = [*(cells.aliases[name] for name in described), *further_keys]
    if not keys:
        return False

    def distinct(columns: Sequence[str]) -> int:
        combinations = f"(SELECT DISTINCT {', '.join(columns)} FROM {cells.rows}) AS pc_distinct"
        return int(cells.ask_rows(f"SELECT COUNT(*) AS kinds FROM {combinations}")[0]["kinds"])

    if distinct(keys + outcomes) < cells.line_count:
        return False
    grid_rows = distinct(keys)
    grid_columns = distinct(outcomes)
    return min(grid_rows, grid_columns) > 1 and cells.line_count >= _FULL_GRID * grid_rows * grid_columns


def repeated_people(cells: Cells) -> Iterator[Notice]:
    aggregation = cells.aggregation
    if aggregation.person or aggregation.count:
        return
    # Each segment of `by` is judged alone, and so is each period of the same people.
    apart = aggregation.by + ([aggregation.period] if aggregation.period and aggregation.same_people else [])
    for title, alias in cells.table.unused.items():
        if not names_a_person(title):
            continue
        example = _recurring_value(cells, alias, apart)
        if example:
            is_over_time = aggregation.period and not _recurring_value(cells, alias, [*apart, aggregation.period])
            yield notice(
                "repeated_people.periods" if is_over_time else "repeated_people", column=title, example=example
            )
            return


def _recurring_value(cells: Cells, alias: str, apart: Sequence[str]) -> str | None:
    """A large table is judged by all the rows of a sample of its identifiers, so that memory stays flat."""
    text = f"TRIM(CAST({alias} AS TEXT))"
    sample = f"HASH({alias}) % {_SAMPLED_IDENTIFIERS} = 0 AND " if cells.line_count > _MOST_EXACT_LINES else ""
    keys = ", ".join([text, *(cells.aliases[name] for name in apart)])
    each = f"SELECT {text} AS content, COUNT(*) AS times FROM {cells.rows} WHERE {sample}{text} <> '' GROUP BY {keys}"
    (found,) = cells.ask_rows(
        "SELECT COUNT(DISTINCT content) AS people, SUM(times) AS line_count,"
        " SUM(CAST(times AS DOUBLE) * times) AS pairs,"
        f" MIN(CASE WHEN times > 1 THEN content END) AS example FROM ({each}) AS pc_each"
    )
    return found["example"][:40] if _recurs(found) else None


def _recurs(found: Row) -> bool:
    """A column such as `student` may hold only yes and no."""
    return bool(found["people"] > 3 and found["pairs"] > _HARMLESS_REPETITION * found["line_count"])


def separate_ethnicity(cells: Cells) -> Iterator[Notice]:
    aggregation = cells.aggregation
    if not aggregation.needs_ethnicity or any(
        _mentions_hispanic(cells, cells.aliases[name]) for name in aggregation.group
    ):
        return
    if len(aggregation.group) > 2 and any(map(names_ethnicity, aggregation.group)):
        return
    for title, alias in cells.table.unused.items():
        if names_ethnicity(title) and ("ethnic" not in folded(title) or _mentions_hispanic(cells, alias)):
            yield notice("separate_ethnicity", column=title)


def _mentions_hispanic(cells: Cells, alias: str) -> bool:
    mentions = f"REGEXP_MATCHES(LOWER(CAST({alias} AS TEXT)), 'hispanic|latin[oax]')"
    return bool(cells.ask_rows(f"SELECT 1 AS mentioned FROM {cells.rows} WHERE {mentions} LIMIT 1"))
