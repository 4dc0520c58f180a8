"""From the query's result rows to a `population`, the same for every engine."""

import warnings
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeAlias

from ..schemas.fields import MAX_NAME_LENGTH, MAX_REPORT_ROWS
from ..terms.metrics import CELLS
from .aggregation import Aggregation, as_texts, folded, visible
from .errors import TableError, TableWarning
from .sql import render

Row: TypeAlias = dict[str, Any]
Run: TypeAlias = Callable[[str, int], list[Row]]
"""Runs a query, and gives at most so many of its rows."""

_NOT_GROUPS = frozenset(
    {
        "-1",
        "-9",
        "-99",
        "-999",
        "-",
        "--",
        "–",
        "—",
        ".",
        "?",
        "n/a",
        "#n/a",
        "na",
        "nan",
        "null",
        "none",
        "\\n",
        "<na>",
        "total",
        "grand total",
    }
)


def aliases(aggregation: Aggregation) -> tuple[str, ...]:
    """Plain names for the columns, so that no engine has to quote a user's."""
    return tuple(f"column_{index}" for index in range(len(aggregation.columns)))


def note(message: str) -> None:
    warnings.warn(message, TableWarning, stacklevel=4)


def population_from(aggregation: Aggregation, run: Run, table: str, dialect: str) -> Row:
    if aggregation.keyed_by not in ("true_group", "reported_group"):
        raise TableError(
            "Give --keyed-by: true_group for complete data, or reported_group for privatized or incomplete data."
        )
    rows = run(render(aggregation, table, dialect, aliases(aggregation)), MAX_REPORT_ROWS + 1)
    if not rows:
        raise TableError("The table has no rows.")
    if len(rows) > MAX_REPORT_ROWS:
        raise TableError(
            f"There are more than {MAX_REPORT_ROWS:,} groups. Check that --group names the attribute, not an id."
        )
    if sum(row.pop("invalid_rows") for row in rows):
        raise TableError(
            _diagnosis(aggregation, run(render(aggregation, table, dialect, aliases(aggregation), True), 20))
        )
    rows = _merge_spellings(rows, aggregation)
    if aggregation.counts_cells:
        return {
            "type": "confusion_counts",
            "keyed_by": aggregation.keyed_by,
            "metric": aggregation.metric,
            "groups": rows,
        }
    binary = {} if aggregation.value else {"binary": True}
    return {"type": "moments", "keyed_by": aggregation.keyed_by, **binary, "groups": rows}


def _diagnosis(aggregation: Aggregation, cells: list[Row]) -> str:
    for role in ("label", "prediction"):
        column, seen = getattr(aggregation, role), [cell for cell in cells if cell["part"] == role]
        strange = [cell for cell in seen if cell["verdict"] is None and cell["content"] is not None]
        if strange:
            values = ", ".join(
                f"{cell['content'][:40]!r} ({int(cell['row_count']):,} rows)" for cell in seen if cell["content"]
            )
            scores = " For scores, give --threshold." if role == "prediction" else ""
            if sum(cell["row_count"] for cell in strange) == 1 < len(seen):
                return (
                    f"Column {column!r} holds {strange[0]['content'][:40]!r} in one row. If that is a total or a note, "
                    "remove it."
                )
            return (
                f"Column {column!r} does not hold two known classes; it has {values}. Name the positive class "
                f"with --positive, and with more than two values the others with --negative.{scores}"
            )
        if empty := sum(int(cell["row_count"]) for cell in seen if cell["content"] is None):
            cause = "is empty" if role == "label" or aggregation.threshold is None else "is empty or not a number"
            return (
                f"Column {column!r} {cause} in {empty:,} of the rows. Fill or remove them, and any note or total "
                "below the data."
            )
    count = sum(int(cell["row_count"]) for cell in cells if cell["part"] == "number")
    columns = " or ".join(repr(name) for name in (aggregation.weight, aggregation.value) if name)
    negative = ", or a negative weight" if aggregation.weight else ""
    return f"In {count:,} rows, column {columns} is empty, not a finite number{negative}. Mend or remove them."


def _size(row: Row) -> int:
    return int(row["count"]) if "count" in row else sum(row[cell] for cell in CELLS)


def _merge_spellings(rows: list[Row], aggregation: Aggregation) -> list[Row]:
    """One row for each group, under its commonest spelling, with the people who have none last."""
    field = next(iter(rows[0]))
    keys = [tuple(row[field] or ()) if field == "values" else (row[field],) if row[field] else () for row in rows]
    spellings = [
        _spellings(
            [(key[position], _size(row)) for key, row in zip(keys, rows, strict=True) if key], column, aggregation
        )
        for position, column in enumerate(aggregation.groups)
    ]
    merged: dict[tuple[Any, ...], Row] = {}
    for key, row in zip(keys, rows, strict=True):
        names = tuple(spelling[value] for spelling, value in zip(spellings, key, strict=False))
        names = names if all(names) else ()
        keyed = {field: None if not names else list(names) if field == "values" else names[0]}
        keyed |= {"segment": row["segment"]} if "segment" in row else {}
        into = merged.setdefault((row.get("segment", ""), not names, *names), dict(keyed))
        into.update({name: into.get(name, 0) + value for name, value in row.items() if name not in keyed})
    silent = sum(_size(row) for row in merged.values() if row[field] is None)
    if silent and aggregation.keyed_by == "true_group":
        raise TableError(
            f"{silent:,} rows have no group, but data keyed by true_group must be complete. If these "
            "people declined to answer, use --keyed-by reported_group."
        )
    if silent:
        note(f"Rows with no group: {silent:,}. They count as people who did not answer.")
    return [merged[key] for key in sorted(merged)]


def _spellings(values: list[tuple[str, int]], column: str, aggregation: Aggregation) -> dict[str, str]:
    """The name that each spelling stands for; empty for a blank one."""
    sizes: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for value, size in values:
        sizes[folded(value)][value] += size
    kept, names = set(map(folded, as_texts(aggregation.keep_group))), {}
    for key, forms in sizes.items():
        name = visible(min(forms, key=lambda form: (-forms[form], form)))
        if key in _NOT_GROUPS - kept:
            raise TableError(
                f"Column {column!r} holds {name!r} in {sum(forms.values()):,} rows, which does not look like a "
                "group. If "
                f"it means no answer, add --missing={name!r}; if it is a group, add --keep-group={name!r}."
            )
        if len(name) > MAX_NAME_LENGTH and not aggregation.patterns:
            raise TableError(
                f"Column {column!r} holds a name of {len(name):,} characters; the limit is {MAX_NAME_LENGTH}."
            )
        if any(ord(character) < 32 for character in name):
            raise TableError(
                f"Column {column!r} holds {name!r}, with a line break or a control character in it. Mend that value."
            )
        if len(forms) > 1 and key:
            note(f"In column {column!r}, {' and '.join(map(repr, sorted(forms)))} were counted as one group, {name!r}.")
        names.update(dict.fromkeys(forms, name))
    return names
