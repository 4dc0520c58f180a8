"""Checks for tables that can be read, but perhaps not as their owner means them."""

import math
from collections.abc import Iterator
from difflib import get_close_matches

from ..definitions.messages import Message
from ..definitions.missing import HIGH_NUMBER_CODES, NUMBER_CODES, looks_missing
from ..readers.columns import folded
from ..readers.errors import TableError, group_blind_note, note
from .aggregation import as_texts
from .cells import Cells, Row
from .spellings import group_of, size_of, values_of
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


def note_suspect_values(rows: list[Row], cells: Cells) -> None:
    nonrespondents, remarks = sum(size_of(row) for row in rows if not group_of(row)), [*_unmatched(rows, cells)]
    if nonrespondents and cells.aggregation.groups:
        template = "Rows with no group: {rows:,}. They count as people who did not answer."
        if partial := sum(size_of(row) for row in rows if values_of(row) and not group_of(row)):
            template += " Of those, {partial:,} gave some attributes, and count in an audit of those alone."
        remarks.insert(0, Message(template, rows=nonrespondents, partial=partial))
    if remarks:
        note(Message.joined(" ", remarks))
    _note_codes(cells)
    aggregation = cells.aggregation
    if aggregation.weight and not aggregation.count:
        sums = "MAX(fraction) AS fraction, SUM(line_count) AS line_count, SUM(hh) > 3 * SUM(h) AS heavy"
        (found,) = cells.ask(f"SELECT {sums} FROM {cells.name}")
        if found["heavy"] and not found["fraction"] and 4 <= found["line_count"] <= _MOST_LINES_OF_COUNTS:
            note(
                "Column {weight!r} holds whole numbers, and each row was counted as one weighted person. If it says "
                "how many people a row stands for, give it as `count`. A survey's weights are not counts.",
                weight=aggregation.weight,
            )
    if aggregation.count and aggregation.is_loss:
        note(
            "Each row's value was taken as that of every person it stands for. If it is their mean, the intervals are"
            " too narrow. If it is the share of them who had an outcome, give it as `rate`."
        )
    if aggregation.rate:
        _note_rounded_rates(cells)
    if aggregation.missing_proxy:
        (found,) = cells.ask(f"SELECT SUM(unusable_rows) AS unusable, SUM(line_count) AS line_count FROM {cells.name}")
        template = "{rows:,} of the {lines:,} rows have an unusable proxy, and count as unmatched."
        note(template, rows=int(found["unusable"]), lines=int(found["line_count"]))
    if (
        aggregation.threshold is not None
        and not aggregation.below
        and {*map(canonical, as_texts(aggregation.positive))} & {*NO}
    ):
        group_blind_note(
            "`positive` was applied to the label only. If a low score is the positive one, give `below=True` too."
        )
    for value in filter(looks_missing, as_texts(aggregation.negative)):
        group_blind_note(
            "{value!r} was counted as a no. If it means that there is no outcome, give it as `missing_outcome`.",
            value=value,
        )


def _note_rounded_rates(cells: Cells) -> None:
    """A rate of n people has a standard error of up to 1 / (2√n), and its rounding must be small beside that."""
    exact = (
        f"MAX(ABS(number_0 * {10**digits} - ROUND(number_0 * {10**digits}))) AS rest_{digits}" for digits in (2, 3, 4)
    )
    (found,) = cells.rescan(
        f"SELECT MAX(people) AS people, {', '.join(exact)} FROM pc_rows WHERE number_0 BETWEEN 0 AND 1"
    )
    digits = next((digits for digits in (2, 3, 4) if (found[f"rest_{digits}"] or 0) < 1e-6), None)
    if digits and math.sqrt(found["people"] or 0) > 0.25 * 10**digits:
        note(
            "Column {column!r} seems to be rounded to {points:g} points, which matters with so many people, and the "
            "intervals do not allow for it. Give `events` if you have them.",
            column=cells.aggregation.rate,
            points=100 / 10**digits,
        )


def _unmatched(rows: list[Row], cells: Cells) -> Iterator[Message]:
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
        yield Message("`missing_outcome` matches no row.")
    tests = {
        (option, value): " OR ".join(among(f"COALESCE({column}, '')", [value]) for column in columns)
        for option, (values, columns) in searched.items()
        for value in as_texts(values)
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
                yield Message("`{option}={value!r}` matches no row.{hint}", option=option, value=value, hint=hint)
    known = {"", *(folded(name) for name in names), *(folded(row.get("segment", "")) for row in rows)}
    for value in as_texts(aggregation.keep_group):
        if folded(value) not in known and not aggregation.bands:
            yield Message("`keep_group={value!r}` matches no row.", value=value)


def _note_codes(cells: Cells) -> None:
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
            group_blind_note(
                "In column {column!r}, {code:g} stands apart from every other value and looks like a code, but was "
                "read as a number. If those people have no outcome, add `missing_outcome='{code:g}'`.",
                column=column,
                code=code,
            )


def _only_whole(cells: Cells) -> bool:
    """For values from −1 to 1: only at −1, 0 and 1 is the fourth power the square."""
    squares = "gghh" if cells.aggregation.weight else "gg"
    (found,) = cells.ask(f"SELECT SUM({squares}) AS squares, SUM(gggg) AS fourth FROM pc_kept")
    return math.isclose(found["squares"], found["fourth"], rel_tol=1e-12)
