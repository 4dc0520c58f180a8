"""One row for each group, however it was spelled."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

from ..definitions.messages import Message
from ..definitions.metrics import CELLS
from ..definitions.missing import GROUP_SIGNS, SPREADSHEET_ERRORS, looks_missing
from ..definitions.names import joined_name
from ..readers.columns import folded, visible
from ..readers.errors import TableError, note
from ..schemas.fields import MAX_NAME_LENGTH
from .aggregation import Aggregation, as_texts
from .cells import Row
from .sql.scan import band_names

_NOT_GROUPS = frozenset({*GROUP_SIGNS, "total", "grand total"})
KEY_FIELDS = ("name", "values", "pattern", "segment")


def size_of(row: Row) -> int:
    return int(row["count"]) if "count" in row else sum(row.get(cell, 0) for cell in (*CELLS, "positives", "negatives"))


def values_of(row: Row) -> tuple[str, ...]:
    """An attribute that was not given is empty."""
    name = row.get("name") or row.get("pattern")
    return (name,) if name else tuple(value or "" for value in row.get("values") or ())


def group_of(row: Row) -> str:
    """Empty for the people with no report, or only part of one."""
    return joined_name(values_of(row)) or ""


def merge_spellings(rows: list[Row], aggregation: Aggregation) -> list[Row]:
    """Each group takes its commonest spelling, and the people who have none come last."""
    field, named = next(iter(rows[0])), [row for row in rows if values_of(row)]
    spellings = [
        _group_spellings(((values_of(row)[at], size_of(row)) for row in named), column, aggregation)
        for at, column in enumerate(aggregation.groups)
    ]
    slices = {
        key: _spellings(((row[key], size_of(row)) for row in rows), ", ".join(columns), key)
        for key, columns in aggregation.slices.items()
    }
    merged: dict[tuple[Any, ...], Row] = {}
    for row in rows:
        names = tuple(spelling[value] for spelling, value in zip(spellings, values_of(row), strict=False))
        names = names if any(names) else ()
        keys: Row = {field: None if not names else [name or None for name in names] if field == "values" else names[0]}
        keys |= {key: spelling[row[key]] or row[key] for key, spelling in slices.items()}
        keys |= {name: row[name] for name in ("proxy", "ask_chance", "period", "score") if name in row}
        cell = tuple(row.get("proxy") or ()), row.get("ask_chance"), row.get("period") or "", row.get("score")
        into = merged.setdefault((*map(keys.get, slices), not names, not all(names), names, cell), dict(keys))
        into.update({name: added(into.get(name), value) for name, value in row.items() if name not in keys})
    return [merged[key] for key in sorted(merged)]


def added(total: Any, value: Any) -> Any:
    """A sum, or a list of them."""
    if total is None:
        return value
    return [one + other for one, other in zip(total, value, strict=True)] if isinstance(value, list) else total + value


def spelling_key(value: str) -> str:
    return normalize("NFKC", folded(value)).rstrip(".") or folded(value)


def _spellings(values: Iterable[tuple[str, int]], column: str, noun: str) -> dict[str, str]:
    """The name that each spelling stands for; empty for a blank one."""
    sizes: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for value, size in values:
        sizes[spelling_key(value)][value] += size
    names = {}
    for key, forms in sizes.items():
        name = visible(min(forms, key=lambda form: (-forms[form], form)))
        if len(forms) > 1 and key:
            note(
                "In column {column!r}, {spellings} were counted as one {noun}, {name!r}.",
                column=column,
                spellings=" and ".join(map(repr, sorted(forms))),
                noun=noun,
                name=name,
            )
        names.update(dict.fromkeys(forms, name))
    return names


def _group_spellings(values: Iterable[tuple[str, int]], column: str, aggregation: Aggregation) -> dict[str, str]:
    kept, values = set(map(folded, as_texts(aggregation.keep_group))), list(values)
    bounds = dict(aggregation.bands).get(column)
    for value, _ in values:
        name, key = visible(value), folded(value)
        if key in _NOT_GROUPS - kept:
            rows = sum(size for other, size in values if folded(other) == key)
            remedy = (
                "If it is a total, remove it"
                if "total" in key
                else Message("Mend the formula or, if it means no answer, add `missing={name!r}`", name=name)
                if key in SPREADSHEET_ERRORS
                else Message("If it means no answer, add `missing={name!r}`", name=name)
            )
            raise TableError(
                "Column {column!r} holds {name!r} in {rows:,} rows, which does not look like a group. {remedy}; if it "
                "is a group, add `keep_group={name!r}`.",
                column=column,
                name=name,
                rows=rows,
                remedy=remedy,
            )
        if key == folded(column) and key not in kept and not column.isdecimal():
            raise TableError(
                "Column {column!r} also holds {name!r} as a value, so its header may be a row of data. If the file has"
                " no header, give `no_header=True` and number the columns; if it is a group, add "
                "`keep_group={name!r}`.",
                column=column,
                name=name,
            )
        if bounds and key and key not in kept and name not in band_names(bounds):
            is_range = any(map(str.isdigit, name)) and not looks_missing(name)
            advice = (
                "A column of ranges is not cut again: drop `bands`, and merge its groups with `combine`."
                if is_range
                else "If it means no answer, add `missing={name!r}`."
            )
            raise TableError(
                "Column {column!r} holds {name!r}, which is not a number. " + advice, column=column, name=name
            )
        if len(name) > MAX_NAME_LENGTH and not aggregation.patterns:
            raise TableError(
                "Column {column!r} holds a name of {count:,} characters; the limit is {limit}.",
                column=column,
                count=len(name),
                limit=MAX_NAME_LENGTH,
            )
        if any(ord(character) < 32 for character in name):
            raise TableError(
                "Column {column!r} holds {name!r}, with a line break or a control character in it. Mend that value.",
                column=column,
                name=name,
            )
    return _spellings(values, column, "group")
