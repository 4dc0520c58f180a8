"""Rows of totals in a table of people, which would count everyone twice."""

import math
from collections.abc import Callable
from functools import partial

from ..definitions.metrics import CELLS
from ..definitions.names import folded, spelling_key
from ..definitions.totals import Sums, Total, named_like_a_total, totals_among
from ..schemas.common import Notice, notice
from .cells import Cells
from .errors import TableError
from .rows import Row, group_of, size_of, values_of


def without_totals(rows: list[Row], cells: Cells, warnings: list[Notice]) -> list[Row]:
    """Only a row that stands for several people, or holds a sum, can be a total."""
    aggregation = cells.aggregation
    if aggregation.value and not (aggregation.count or aggregation.log):
        _refuse_total_of_values(rows, cells)
    if not aggregation.count:
        return rows
    kept = set(map(folded, aggregation.keep_group))
    # The median and a proxy's cells were taken with the totals among the rows.
    removable = aggregation.threshold != "median" and not aggregation.proxy
    keys: list[Callable[[Row], str]] = [partial(_attribute, at) for at in range(len(aggregation.group))]
    for key in [_segment] if aggregation.private_groups else [*keys, _segment]:
        for name, total in _totals_by(rows, key, unnamed_subtotals=True):
            if folded(name) in kept:
                continue
            if not (total.is_certain and removable):
                raise TableError(
                    "The counts of {group} are the sum of several others'. Remove that total or, if it is none, add "
                    "`keep_group={name!r}`.",
                    group=repr(name) if name else "the rows with no group",
                    name=name,
                )
            warnings.append(notice("total_left_out", names=repr(name)))
            rows = [row for row in rows if spelling_key(key(row)) != spelling_key(name)]
    if not aggregation.private_groups:
        _refuse_total_over_unused_column(cells)
    return rows


def seem_to_hold_a_total(rows: list[Row]) -> bool:
    """Whether the service would suspect one of these rows, which `without_totals` has shown to be real."""
    return bool(_totals_by(rows, group_of) or _totals_by(rows, _segment))


def _totals_by(rows: list[Row], key: Callable[[Row], str], unnamed_subtotals: bool = False) -> list[tuple[str, Total]]:
    names: dict[str, str] = {}
    sums: dict[str, Sums] = {}
    for row in rows:
        name = names.setdefault(spelling_key(key(row)), key(row))
        figures = [size_of(row), *(value for field, value in row.items() if field in CELLS or field.startswith("sum_"))]
        figures += row.get("predicted", [])[:1]
        sums[name] = [sum(pair) for pair in zip(figures, sums.get(name, [0] * len(figures)), strict=True)]
    labels, named = list(sums), [at for at, name in enumerate(sums) if named_like_a_total(name)]
    return [(labels[total.row], total) for total in totals_among(list(sums.values()), named, unnamed_subtotals)]


def _attribute(position: int, row: Row) -> str:
    return values_of(row)[position] if values_of(row) else ""


def _segment(row: Row) -> str:
    return str(row.get("segment", ""))


def _refuse_total_of_values(rows: list[Row], cells: Cells) -> None:
    """One value that is half of the grand total, where several values make up the other half."""
    whole, squares = sum(row["sum_g"] for row in rows), sum(row["sum_gg"] for row in rows)
    (ends,) = cells.ask(f"SELECT MAX(highest_0) AS highest, MIN(lowest_0) AS lowest FROM {cells.name}")
    alone = any(not group_of(row) or size_of(row) == 1 for row in rows)
    for value in ends.values():
        if alone and value and math.isclose(2 * value, whole, rel_tol=1e-3) and squares < 1.5 * value**2:
            raise TableError(
                "Column {column!r} holds {value:g}, the sum of all its other rows. Remove that total.",
                column=cells.aggregation.value,
                value=value,
            )


def _refuse_total_over_unused_column(cells: Cells) -> None:
    """It shows as one line that holds half of each cell."""
    halved = "SUM(CASE WHEN 2 * most_people = n THEN 1 ELSE 0 END)"
    (found,) = cells.ask(
        f"SELECT COUNT(*) AS cell_count, {halved} AS halved FROM {cells.name} WHERE line_count > 2 AND n >= 20"
    )
    if 1 < found["cell_count"] < 2 * (found["halved"] or 0):
        raise TableError(
            "For most groups and outcomes, one row's count is the sum of the others'. Remove those totals."
        )
