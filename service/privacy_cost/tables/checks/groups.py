"""Groups that show a table to have been misread. No reading of such a table is right, so none can be accepted."""

from collections.abc import Sequence

from ...definitions.missing import is_non_answer, looks_missing
from ...definitions.names import folded, visible
from ...schemas.fields import MAX_NAME_LENGTH
from ..aggregation import Aggregation
from ..cells import Cells, Table, aliases
from ..errors import TableError
from ..rows import Row, group_of, size_of, values_of
from ..sql.scan import band_names

_FIRST_ROWS = 100_000
_NEARLY_ALL = 0.8


def refuse_unique_factors(table: Table, aggregation: Aggregation) -> None:
    """Before the cells are counted, since there would be one for nearly every row."""
    for column in () if aggregation.count else aggregation.adjust_for:
        first = (
            f"(SELECT {aliases(aggregation)[column]} AS content FROM {table.source} LIMIT {_FIRST_ROWS}) AS pc_first"
        )
        (found,) = table.engine.run(f"SELECT COUNT(*) AS line_count, COUNT(DISTINCT content) AS kinds FROM {first}", 1)
        if column not in aggregation.bands and found["kinds"] > max(_NEARLY_ALL * found["line_count"], 50):
            raise TableError(
                "Nearly every row has a value of its own in column {column!r}, so nobody could be compared. For a"
                " number or a date give `control={column!r}`, or cut it with `bands`.",
                column=column,
            )


def refuse_misread_groups(rows: Sequence[Row], cells: Cells) -> None:
    aggregation = cells.aggregation
    for at, column in enumerate(aggregation.group):
        for label in dict.fromkeys(values_of(row)[at] for row in rows if values_of(row)):
            _check_label(visible(label), column, aggregation)
    if aggregation.private_groups:
        return
    if aggregation.value and aggregation.count:
        _refuse_means(rows, cells)
    sizes = [size_of(row) for row in rows if group_of(row)]
    is_sliced = aggregation.segments or aggregation.period or aggregation.is_score
    if not is_sliced and set(sizes) == {1} and sum(map(size_of, rows)) > 3 * len(sizes):
        raise TableError(
            "Each group is named in one row, and most rows have none, as when merged cells are exported. Fill each name"
            " down."
        )
    if aggregation.keyed_by == "true_group" and not all(map(group_of, rows)):
        nameless = [row for row in rows if not group_of(row)]
        raise TableError(
            "There is no group in {rows:,} rows, but data keyed by true_group must be complete. If these people"
            " declined to answer, use `keyed_by=reported_group`.",
            rows=sum(
                size_of(row) + row.get("omitted_rows", 0) + row.get("rows_without_controls", 0) for row in nameless
            ),
        )


def _check_label(name: str, column: str, aggregation: Aggregation) -> None:
    is_kept = folded(name) in map(folded, aggregation.keep_group)
    if folded(name) == folded(column) and not is_kept and not column.isdecimal():
        raise TableError(
            "Column {column!r} also holds {name!r} as a value, so its header may be a row of data. If the file has no"
            " header, give `no_header=True` and number the columns; if it is a group, add `keep_group={name!r}`.",
            column=column,
            name=name,
        )
    bounds = aggregation.bands.get(column)
    if bounds and name and not (is_kept or is_non_answer(name) or name in band_names(bounds)):
        advice = "If it means no answer, add `missing={name!r}`."
        if any(map(str.isdigit, name)) and not looks_missing(name):
            advice = "A column of ranges is not cut again: drop `bands`, and merge its groups with `combine`."
        raise TableError("Column {column!r} holds {name!r}, which is not a number. " + advice, column=column, name=name)
    if len(name) > MAX_NAME_LENGTH and not aggregation.patterns:
        template = "Column {column!r} holds a name of {count:,} characters; the limit is {limit}."
        raise TableError(template, column=column, count=len(name), limit=MAX_NAME_LENGTH)
    if any(ord(character) < ord(" ") for character in name):
        template = "Column {column!r} holds {name!r}, with a line break or a control character in it. Mend that value."
        raise TableError(template, column=column, name=name)


def _refuse_means(rows: Sequence[Row], cells: Cells) -> None:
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
    are_shares = 0 <= found["low"] <= found["high"] <= 1
    seldom_recur = found["distinct_values"] > 0.75 * lines
    has_one_line_for_each_group = lines <= len(set(map(values_of, rows)))
    look_like_means = seldom_recur and (are_shares or lines <= len(rows))
    if has_one_line_for_each_group or look_like_means:
        raise TableError(
            "Column {column!r} seems to hold each row's mean, and not each person's own value, so the intervals would "
            "be far too narrow. If it is the share who had an outcome, give `rate={column!r}` in place of `value`. "
            "Any other mean needs a row for each person, or a table with count, sum_g and sum_gg.",
            column=cells.aggregation.value,
        )
