"""One row for each group, however it was spelled."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ..definitions.messages import Message
from ..definitions.missing import GROUP_SIGNS, SPREADSHEET_ERRORS, looks_missing
from ..definitions.names import folded, spelling_key, visible
from ..schemas.common import Notice, notice
from ..schemas.fields import MAX_NAME_LENGTH
from .aggregation import Aggregation
from .errors import TableError
from .rows import Json, Row, added, added_up, refuse_adding_noise, size_of, values_of
from .sql.phrases import canonical
from .sql.scan import band_names

_NOT_GROUPS = frozenset({*GROUP_SIGNS, "total", "grand total"})


def merge_spellings(rows: list[Row], aggregation: Aggregation, warnings: list[Notice]) -> list[Row]:
    """Each group takes its commonest spelling, and the people who have none come last."""
    field, named = next(iter(rows[0])), [row for row in rows if values_of(row)]
    spellings = [
        _group_spellings(((values_of(row)[at], size_of(row)) for row in named), column, aggregation, warnings)
        for at, column in enumerate(aggregation.group)
    ]
    slices = {
        key: _spellings(((row[key], size_of(row)) for row in rows), ", ".join(columns), key, warnings)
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


def _spellings(values: Iterable[tuple[str, int]], column: str, noun: str, warnings: list[Notice]) -> dict[str, str]:
    """The name that each spelling stands for; empty for a blank one."""
    sizes: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for value, size in values:
        sizes[spelling_key(value)][value] += size
    names = {}
    for key, forms in sizes.items():
        name = visible(min(forms, key=lambda form: (-forms[form], form)))
        if len(forms) > 1 and key:
            spellings = " and ".join(map(repr, sorted(forms)))
            warnings.append(notice("similar_names.merged", column=column, spellings=spellings, noun=noun, name=name))
        names.update(dict.fromkeys(forms, name))
    return names


def _group_spellings(
    values: Iterable[tuple[str, int]], column: str, aggregation: Aggregation, warnings: list[Notice]
) -> dict[str, str]:
    kept, values = set(map(folded, aggregation.keep_group)), list(values)
    bounds = aggregation.bands.get(column)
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
    return _spellings(values, column, "group", warnings)


def without_codes(population: Json, missing: list[str]) -> Json:
    """The rows that `missing` names join the people with no report."""
    codes = {canonical(folded(code)) for code in missing}

    def kept(name: str | None) -> str | None:
        return None if name is None or canonical(folded(name)) in codes else name

    if not any(value and kept(value) is None for row in population["groups"] for value in values_of(row)):
        return population
    rows = [
        row | ({"values": [*map(kept, row["values"])]} if row.get("values") else {"name": kept(row.get("name"))})
        for row in population["groups"]
    ]
    merged = added_up(rows)
    if len(merged) < len(rows):
        refuse_adding_noise(population, "missing")
    return population | {"groups": merged}
