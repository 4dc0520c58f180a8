"""A population's rows as JSON: their labels, their sizes, and adding them up."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from ..definitions.metrics import CELLS
from ..definitions.names import joined_name, spelling_key
from ..schemas.common import Notice, notice
from .errors import TableError

Json: TypeAlias = dict[str, Any]
Row: TypeAlias = dict[str, Any]

_GROUP_KEYS = ("name", "values", "pattern")
_KEYS = (*_GROUP_KEYS, "segment", "stratum", "period", "proxy", "ask_chance", "score")


class Reading(NamedTuple):
    """What a reader makes of a table."""

    population: Json
    warnings: list[Notice]
    median: float | None = None
    """Where an event is a score beyond the median: that median, which a report must state."""

    def after(self, earlier: Iterable[Notice]) -> "Reading":
        return self._replace(warnings=[*earlier, *self.warnings])


def size_of(row: Row) -> int:
    if "count" in row:
        return int(row["count"])
    return sum(row.get(cell, 0) for cell in (*CELLS, "positives", "negatives"))


def values_of(row: Row) -> tuple[str, ...]:
    """An attribute that was not given is empty."""
    name = row.get("name") or row.get("pattern")
    return (name,) if name else tuple(value or "" for value in row.get("values") or ())


def group_of(row: Row) -> str:
    """Empty for the people with no report, or only part of one."""
    return joined_name(values_of(row)) or ""


def added(total: Any, value: Any) -> Any:
    """A sum, or a list of them."""
    if total is None:
        return value
    if isinstance(value, list):
        return [first + second for first, second in zip(total, value, strict=True)]
    return total + value


def added_up(rows: Iterable[Row]) -> list[Row]:
    """One row for those that share their keys. Each group keeps its first spelling."""
    spellings: dict[tuple[str, ...], Row] = {}
    merged: dict[str, Row] = {}
    for row in rows:
        keys = {key: row[key] for key in _KEYS if key in row}
        group = {key: row[key] for key in _GROUP_KEYS if key in row}
        keys |= spellings.setdefault(tuple(map(spelling_key, values_of(row))), group)
        identity = repr(sorted(item for item in keys.items() if item[1] is not None))
        total = merged.setdefault(identity, keys)
        for field, value in row.items():
            if field in _KEYS or value is None:
                continue
            if isinstance(value, bool) or not isinstance(value, int | float | list):
                raise TableError("`{option}` must be a number, and is {value!r}.", option=field, value=value)
            total[field] = added(total.get(field), value)
    return list(merged.values())


def refuse_adding_noise(population: Json, option: str) -> None:
    if population.get("type") == "noisy_counts":
        raise TableError(
            "Noisy counts can't be added up by `{option}`, since their noise would differ. Drop it.", option=option
        )


def omitted_row_warnings(rows: Sequence[Row]) -> Iterator[Notice]:
    for field, key in (("omitted_rows", "rows_left_out"), ("rows_without_controls", "rows_left_out.controls")):
        if not any(row.get(field) for row in rows):
            continue
        omitted = Counter[str]()
        for row in rows:
            omitted[f"'{group_of(row)}'" if group_of(row) else "no report"] += row.get(field) or 0
        parts = [f"{count:,} of {name}" for name, count in omitted.most_common(10) if count]
        yield notice(key, rows=omitted.total(), parts=", ".join(parts))
