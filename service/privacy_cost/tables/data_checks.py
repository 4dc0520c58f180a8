"""Checks for tables that can be read, but perhaps not as their owner means them."""

import math
from collections.abc import Iterator
from difflib import get_close_matches

from ..definitions.missing import HIGH_NUMBER_CODES, NUMBER_CODES, looks_missing
from ..definitions.names import folded
from ..schemas.common import Notice, notice
from .cells import Cells
from .errors import TableError
from .rows import Row, group_of, size_of, values_of
from .sql.classes import NO, text_roles
from .sql.phrases import among, canonical, group_keys, numbers_among, plain_key

_MOST_LINES_OF_COUNTS = 1000


def refuse_misread_rows(rows: list[Row], cells: Cells) -> None:
    aggregation = cells.aggregation
    if aggregation.private_groups:
        return
    if aggregation.value and aggregation.count:
        _refuse_means(rows, cells)
    sizes = [size_of(row) for row in rows if group_of(row)]
    if (
        not (aggregation.segments or aggregation.period or aggregation.is_score)
        and set(sizes) == {1}
        and sum(map(size_of, rows)) > 3 * len(sizes)
    ):
        raise TableError(
            "Each group is named in one row, and most rows have none, as when merged cells are exported. Fill each name"
            " down."
        )


def _refuse_means(rows: list[Row], cells: Cells) -> None:
    """Taken for everyone's own value, a row's mean hides the spread within the row, and gives a false pass.

    A table of frequencies has several values for a group, and the same ones recur from group to group.
    """
    (found,) = cells.rescan(
        "SELECT COUNT(*) AS line_count, SUM(people) AS people, COUNT(DISTINCT loss) AS distinct_values,"
        " MIN(loss) AS low, MAX(loss) AS high, MAX(ABS(loss * (1 - loss))) AS unlike_events FROM pc_rows"
        " WHERE people > 0 AND loss IS NOT NULL"
    )
    lines = found["line_count"]
    if not found["unlike_events"] or found["people"] < 2 * lines:
        return
    are_shares, seldom_recur = 0 <= found["low"] <= found["high"] <= 1, found["distinct_values"] > 0.75 * lines
    if lines <= len({*map(values_of, rows)}) or (seldom_recur and (are_shares or lines <= len(rows))):
        raise TableError(
            "Column {column!r} seems to hold each row's mean, and not each person's own value, so the intervals would "
            "be far too narrow. If it is the share who had an outcome, give `rate={column!r}` in place of `value`. "
            "Any other mean needs a row for each person, or a table with count, sum_g and sum_gg.",
            column=cells.aggregation.value,
        )


def suspect_values(rows: list[Row], cells: Cells) -> Iterator[Notice]:
    nonrespondents = sum(size_of(row) for row in rows if not group_of(row))
    partial = sum(size_of(row) for row in rows if values_of(row) and not group_of(row))
    if nonrespondents and cells.aggregation.group:
        yield notice("no_group.partial" if partial else "no_group", rows=nonrespondents, partial=partial)
    yield from _unmatched(rows, cells)
    yield from _codes(cells)
    aggregation = cells.aggregation
    if aggregation.weight and not aggregation.count:
        sums = "MAX(fraction) AS fraction, SUM(line_count) AS line_count, SUM(hh) > 3 * SUM(h) AS heavy"
        (found,) = cells.ask(f"SELECT {sums} FROM {cells.name}")
        if found["heavy"] and not found["fraction"] and 4 <= found["line_count"] <= _MOST_LINES_OF_COUNTS:
            yield notice("forgotten_count.weight", weight=aggregation.weight)
    if aggregation.count and aggregation.is_loss:
        yield notice("value_for_everyone")
    if aggregation.rate:
        yield from _rounded_rates(cells)
    if aggregation.missing_proxy:
        (found,) = cells.ask(f"SELECT SUM(unusable_rows) AS unusable, SUM(line_count) AS line_count FROM {cells.name}")
        yield notice("unusable_proxy", rows=int(found["unusable"]), lines=int(found["line_count"]))
    if aggregation.threshold is not None and not aggregation.below and {*map(canonical, aggregation.positive)} & {*NO}:
        yield notice("label_only")
    for value in filter(looks_missing, aggregation.negative):
        yield notice("counted_as_no", value=value)


def _rounded_rates(cells: Cells) -> Iterator[Notice]:
    """A rate of n people has a standard error of up to 1 / (2√n), and its rounding must be small beside that."""
    exact = (
        f"MAX(ABS(number_0 * {10**digits} - ROUND(number_0 * {10**digits}))) AS rest_{digits}" for digits in (2, 3, 4)
    )
    (found,) = cells.rescan(
        f"SELECT MAX(people) AS people, {', '.join(exact)} FROM pc_rows WHERE number_0 BETWEEN 0 AND 1"
    )
    digits = next((digits for digits in (2, 3, 4) if (found[f"rest_{digits}"] or 0) < 1e-6), None)
    if digits and math.sqrt(found["people"] or 0) > 0.25 * 10**digits:
        yield notice("rounded_rates", column=cells.aggregation.rate, points=100 / 10**digits)


def _unmatched(rows: list[Row], cells: Cells) -> Iterator[Notice]:
    """Each value that an option names and the table does not hold."""
    aggregation = cells.aggregation
    names = sorted({value for row in rows for value in values_of(row) if value})
    groups, classes = [*map(plain_key, group_keys(aggregation))], text_roles(aggregation)
    searched = {
        "missing": (aggregation.missing, groups),
        "positive": (aggregation.positive, classes),
        "negative": (aggregation.negative, classes),
    }
    if aggregation.models:  # Their values are not kept, and one that no option names is refused.
        searched = {"missing": searched["missing"]}
    elif not aggregation.numeric_outcomes:
        searched["missing_outcome"] = (aggregation.missing_outcome, classes)
    elif aggregation.missing_outcome and not any(row["omitted_rows"] for row in rows):
        yield notice("unused_option.missing_outcome")
    tests = {
        (option, value): " OR ".join(among(f"COALESCE({column}, '')", [value]) for column in columns)
        for option, (values, columns) in searched.items()
        for value in values
    }
    if tests:
        fields = (f"MAX(CASE WHEN {test} THEN 1 ELSE 0 END) AS match_{at}" for at, test in enumerate(tests.values()))
        for (option, value), matched in zip(
            tests, cells.ask(f"SELECT {', '.join(fields)} FROM pc_text")[0].values(), strict=True
        ):
            if not matched:
                close = [name for name in names if value and folded(value) in folded(name)] or get_close_matches(
                    value, names, 1
                )
                hint = f" Did you mean {close[0]!r}?" if close and option == "missing" else ""
                yield notice("unused_option.value", option=option, value=value, hint=hint)
    known = {"", *(folded(name) for name in names), *(folded(row.get("segment", "")) for row in rows)}
    for value in aggregation.keep_group:
        if folded(value) not in known and not aggregation.bands:
            yield notice("unused_option.value", option="keep_group", value=value, hint="")


def _codes(cells: Cells) -> Iterator[Notice]:
    aggregation = cells.aggregation
    for at, column in enumerate(() if aggregation.is_tallied else aggregation.numeric_outcomes):
        ends = (
            f"MIN(lowest_{at}) AS low, MAX(last_negative_{at}) AS negative, MAX(highest_{at}) AS high,"
            f" MAX(last_uncoded_{at}) AS usual"
        )
        kept = " WHERE omitted = 0" if aggregation.omits_rows else ""
        low, negative, high, usual = cells.ask(f"SELECT {ends} FROM {cells.name}{kept}")[0].values()
        codes = [low] if low == negative and low in numbers_among(NUMBER_CODES) and high > 1e-9 else []
        codes += [high] if high in numbers_among(HIGH_NUMBER_CODES) and usual is not None and 5 * usual < high else []
        if aggregation.value and (low, high) == (-1, 1) and _only_whole(cells):
            continue  # A difference of two 0/1 outcomes.
        for code in codes:
            yield notice("missing_code", column=column, code=code)


def _only_whole(cells: Cells) -> bool:
    """For values from −1 to 1: only at −1, 0 and 1 is the fourth power the square."""
    squares = "gghh" if cells.aggregation.weight else "gg"
    (found,) = cells.ask(f"SELECT SUM({squares}) AS squares, SUM(gggg) AS fourth FROM pc_kept")
    return math.isclose(found["squares"], found["fourth"], rel_tol=1e-12)
