"""Checks for tables that can be read, but perhaps not as their owner means them."""

import math
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import partial

from ..definitions.messages import Message
from ..definitions.metrics import CELLS
from ..definitions.missing import HIGH_NUMBER_CODES, NUMBER_CODES, looks_missing
from ..definitions.totals import Sums, is_total, named_like_a_total, total_of_all, unlikely_by_chance
from .aggregation import as_texts
from .cells import Cells, Row
from .columns import folded
from .errors import TableError, note
from .spellings import group_of, size_of, values_of
from .sql.classes import NO, text_roles
from .sql.phrases import among, canonical, group_keys, numbers_among, plain_key

_MOST_LINES_OF_COUNTS = 1000


def refuse_totals(rows: list[Row], cells: Cells) -> None:
    aggregation = cells.aggregation
    if aggregation.value and not aggregation.count:
        _refuse_total_of_values(rows, cells)
    if aggregation.count:
        _refuse_total_of_counts(rows, cells)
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


def without_false_total(rows: list[Row]) -> list[Row]:
    """The service refuses a last group that is the sum of the others. This one is known to be no total."""
    sums = _added_up(rows, group_of)
    total = total_of_all(list(sums.values()))
    return rows if total is None else sorted(rows, key=lambda row: group_of(row) != (list(sums)[total] or None))


def _added_up(rows: list[Row], key: Callable[[Row], str]) -> dict[str, Sums]:
    sums: dict[str, Sums] = {}
    for row in rows:
        figures = [size_of(row), *(value for name, value in row.items() if name in CELLS or name.startswith("sum_"))]
        sums[key(row)] = [sum(pair) for pair in zip(figures, sums.get(key(row), [0] * len(figures)), strict=True)]
    return sums


def _attribute(position: int, row: Row) -> str:
    return values_of(row)[position] if values_of(row) else ""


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


def _refuse_total_of_counts(rows: list[Row], cells: Cells) -> None:
    kept = set(map(folded, as_texts(cells.aggregation.keep_group)))
    keys: list[Callable[[Row], str]] = [partial(_attribute, at) for at in range(len(cells.aggregation.groups))]
    for sums in (_added_up(rows, key) for key in [*keys, lambda row: row.get("segment", "")]):
        table, largest = list(sums.values()), total_of_all(list(sums.values()))
        for index, name in enumerate(sums):
            suspect = named_like_a_total(name) or (
                len(table) < 12 and unlikely_by_chance(table[index], len(table) << len(table))
            )
            if folded(name) not in kept and (index == largest or (suspect and is_total(table, index, subtotals=True))):
                raise TableError(
                    "The counts of {group} are the sum of several others'. Remove that total or, if it is none, add "
                    "`keep_group={name!r}`.",
                    group=repr(name) if name else "the rows with no group",
                    name=name,
                )
    # A total over a column that is not used here shows as one line that holds half of each cell.
    halved = "SUM(CASE WHEN 2 * most_people = n THEN 1 ELSE 0 END)"
    (found,) = cells.ask(
        f"SELECT COUNT(*) AS cell_count, {halved} AS halved FROM {cells.name} WHERE line_count > 2 AND n >= 20"
    )
    if 1 < found["cell_count"] < 2 * (found["halved"] or 0):
        raise TableError(
            "For most groups and outcomes, one row's count is the sum of the others'. Remove those totals."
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
        (found,) = cells.ask(f"SELECT MAX(fraction) AS fraction, SUM(line_count) AS line_count FROM {cells.name}")
        heavy = sum(row["sum_hh"] for row in rows) > 3 * sum(row["sum_h"] for row in rows)
        if heavy and not found["fraction"] and 4 <= found["line_count"] <= _MOST_LINES_OF_COUNTS:
            note(
                "Column {weight!r} holds whole numbers, and each row was counted as one weighted person. If it says "
                "how many people a row stands for, give it as `count`. A survey's weights are not counts.",
                weight=aggregation.weight,
            )
    if aggregation.count and aggregation.is_loss:
        note(
            "Each row's value was taken as that of every person it stands for. If it is their mean, the intervals are"
            " too narrow."
        )
    if (
        aggregation.threshold is not None
        and not aggregation.below
        and {*map(canonical, as_texts(aggregation.positive))} & {*NO}
    ):
        note("`positive` was applied to the label only. If a low score is the positive one, give `below=True` too.")
    for value in filter(looks_missing, as_texts(aggregation.negative)):
        note(
            "{value!r} was counted as a no. If it means that there is no outcome, give it as `missing_outcome`.",
            value=value,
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
    if not aggregation.numeric_outcomes:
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
    for at, column in enumerate(aggregation.numeric_outcomes):
        ends = (
            f"MIN(lowest_{at}) AS low, MAX(last_negative_{at}) AS negative, MAX(highest_{at}) AS high,"
            f" MAX(last_uncoded_{at}) AS usual"
        )
        kept = " WHERE omitted = 0" if aggregation.missing_outcome else ""
        low, negative, high, usual = cells.ask(f"SELECT {ends} FROM {cells.name}{kept}")[0].values()
        codes = [low] if low == negative and low in numbers_among(NUMBER_CODES) and high > 1e-9 else []
        codes += [high] if high in numbers_among(HIGH_NUMBER_CODES) and usual is not None and 5 * usual < high else []
        if aggregation.value and (low, high) == (-1, 1) and _only_whole(cells):
            continue  # A difference of two 0/1 outcomes.
        for code in codes:
            note(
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
