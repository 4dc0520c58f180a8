"""Numbers that are not what they were taken for."""

import math
import statistics
from collections.abc import Iterator

from ...definitions.messages import Message
from ...definitions.missing import NUMERIC_CODES
from ...definitions.titles import names_an_average
from ...schemas.common import Notice, notice
from ..cells import Cells, Range
from ..errors import TableError
from ..rows import Row
from ..sql.phrases import double, numbers_among

_MOST_LINES_OF_COUNTS = 1000
_FIRST_ROWS = 2000
_FEWEST_TELLING_VALUES = 20
_CORRELATION_OF_A_COPY = 0.99995


def refuse_controls_without_numbers(cells: Cells) -> None:
    for column, ends in cells.ranges.items():
        if ends is None and column in cells.aggregation.control:
            template = "Column {column!r} holds no number, so it can't be a `control`. Give `adjust_for={column!r}`."
            raise TableError(template, column=column)


def missing_codes(cells: Cells) -> Iterator[Notice]:
    """The rows are read again only if a column ends in a number that could be a code."""
    aggregation = cells.aggregation
    for at, (column, ends) in enumerate(cells.ranges.items()):
        is_banded = column in aggregation.bands
        if ends is None or NUMERIC_CODES.isdisjoint(ends) or (is_banded and aggregation.private_groups):
            continue
        option, named = (
            ("missing", aggregation.missing) if is_banded else ("missing_outcome", aggregation.missing_outcome)
        )
        known = numbers_among(named + aggregation.keep_group)
        codes = {code: rows for code, rows in _codes_apart(cells, f"number_{at}").items() if code not in known}
        if codes:
            flags = [Message("`{option}='{code:.15g}'`", option=option, code=code) for code in codes]
            yield notice(
                "missing_code",
                column=column,
                codes=" or ".join(f"{code:.15g}" for code in codes),
                rows=sum(codes.values()),
                flags=Message.joined(" and ", flags),
            )


def _codes_apart(cells: Cells, number: str) -> dict[float, int]:
    """Each code that lies apart from the other values, with its people."""
    code = f"CASE WHEN {number} IN ({', '.join(map(double, sorted(NUMERIC_CODES)))}) THEN {number} END"
    people = "SUM(people)" if cells.aggregation.count else "COUNT(*)"
    found = cells.rescan(
        f"SELECT {code} AS code, {people} AS people, MIN({number}) AS low, MAX({number}) AS high,"
        f" MAX({number} - FLOOR({number})) AS fraction FROM pc_rows WHERE {number} IS NOT NULL AND {cells.has_outcome}"
        " GROUP BY 1",
        most=len(NUMERIC_CODES) + 1,
    )
    rest = next((row for row in found if row["code"] is None), None)
    if rest is None:
        return {}
    codes = {row["code"]: int(row["people"] or 0) for row in found if row["code"] is not None}
    on_a_scale = _negative_steps(codes, rest)
    return {
        code: people
        for code, people in sorted(codes.items())
        if code not in on_a_scale and _lies_apart(code, people, Range(rest["low"], rest["high"]))
    }


def _negative_steps(codes: dict[float, int], rest: Row) -> list[float]:
    """Whole values such as −1, 0 and 1 are a scale that runs both ways."""
    steps = [-1.0]
    while steps[-1] - 1 in codes:
        steps.append(steps[-1] - 1)
    is_scale = not rest["fraction"] and rest["low"] <= 1 and rest["high"] <= len(steps) + 1
    return steps if is_scale else []


def _lies_apart(code: float, people: int, rest: Range) -> bool:
    if code < 0 <= rest.low and people > 1:
        return True
    distance = max(code - rest.high, rest.low - code)
    spread = rest.high - rest.low
    if people > 1:
        return distance > max(0.2 * spread, 2)
    return distance > 4 * max(spread, abs(rest.high))


def threshold_outside(cells: Cells) -> Iterator[Notice]:
    aggregation = cells.aggregation
    if not isinstance(aggregation.threshold, float):
        return
    for column, ends in cells.ranges.items():
        if ends is None or column not in (aggregation.prediction, *aggregation.models):
            continue
        # A float32 0.7 is a little under 0.7.
        reaches = aggregation.threshold <= ends.high or math.isclose(aggregation.threshold, ends.high, rel_tol=1e-6)
        if not (ends.low < aggregation.threshold and reaches):
            yield notice("threshold_outside", threshold=aggregation.threshold, low=ends.low, high=ends.high)
            return


def total_of_values(cells: Cells) -> Iterator[Notice]:
    """One value that is half of the grand total, where several values make up the other half."""
    aggregation = cells.aggregation
    if not aggregation.value or aggregation.count or aggregation.log:
        return
    (found,) = cells.ask(
        "SELECT SUM(g) AS whole, SUM(gg) AS squares, MAX(highest_0) AS highest, MIN(lowest_0) AS lowest,"
        f" MAX(CASE WHEN n = 1 OR group_0 IS NULL OR TRIM(CAST(group_0 AS TEXT)) = '' THEN 1 ELSE 0 END) AS alone"
        f" FROM {cells.name} WHERE {cells.has_outcome}"
    )
    if aggregation.person or not found["alone"]:
        return
    for value in (found["highest"], found["lowest"]):
        if value and math.isclose(2 * value, found["whole"], rel_tol=1e-3) and found["squares"] < 1.5 * value**2:
            yield notice("possible_total.value", column=aggregation.value, value=value)


def total_over_unused_column(cells: Cells) -> Iterator[Notice]:
    """It shows as one line that holds half of each cell."""
    if not cells.aggregation.count or cells.aggregation.private_groups:
        return
    halved = "SUM(CASE WHEN 2 * most_people = n THEN 1 ELSE 0 END)"
    (found,) = cells.ask(
        f"SELECT COUNT(*) AS cell_count, {halved} AS halved FROM {cells.name} WHERE line_count > 2 AND n >= 20"
    )
    if 1 < found["cell_count"] < 2 * (found["halved"] or 0):
        yield notice("possible_total.lines")


def twin_controls(cells: Cells) -> Iterator[Notice]:
    """Such as the monthly pay beside the yearly one. The sums can't show it once logarithms are taken."""
    aggregation = cells.aggregation
    if not (aggregation.value and aggregation.control):
        return
    names = {column: f"number_{at}" for at, column in enumerate(aggregation.measured_columns)}
    known = " AND ".join(f"{name} IS NOT NULL" for name in names.values())
    select = f"SELECT {', '.join(names.values())} FROM pc_rows WHERE {known} AND {cells.has_outcome}"
    rows = cells.rescan(f"{select} LIMIT {_FIRST_ROWS}", most=_FIRST_ROWS)
    values = [row[names[aggregation.value]] for row in rows]
    for column in aggregation.control:
        if _are_twins(values, [row[names[column]] for row in rows]):
            yield notice("twin_column.control", column=column, value=aggregation.value)


def _are_twins(first: list[float], second: list[float]) -> bool:
    if min(len(set(first)), len(set(second))) < _FEWEST_TELLING_VALUES:
        return False
    try:
        return abs(statistics.correlation(first, second)) > _CORRELATION_OF_A_COPY
    except (ValueError, OverflowError):  # The squares are out of a float's range.
        return False


def row_means(cells: Cells) -> Iterator[Notice]:
    """Only the title suggests it, and an average balance may well be each person's own."""
    aggregation = cells.aggregation
    if not aggregation.count or not names_an_average(aggregation.value or ""):
        return
    (found,) = cells.ask(f"SELECT MAX(most_people) AS most_people FROM {cells.name}")
    if (found["most_people"] or 0) > 1:
        yield notice("row_means", column=aggregation.value)


def whole_weights(cells: Cells) -> Iterator[Notice]:
    """Counts that are taken for weights give the right rates, with intervals that are too wide."""
    aggregation = cells.aggregation
    if not aggregation.weight or aggregation.count or not 4 <= cells.line_count <= _MOST_LINES_OF_COUNTS:
        return
    (found,) = cells.ask(f"SELECT MAX(fraction) AS fraction, SUM(hh) > 3 * SUM(h) AS heavy FROM {cells.name}")
    if found["heavy"] and not found["fraction"]:
        yield notice("whole_weights", weight=aggregation.weight)
