"""A population's rows as JSON: their labels, their sizes, and adding them up."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

from ..definitions.metrics import CELLS
from ..definitions.missing import is_non_answer
from ..definitions.names import joined_name
from ..schemas.common import Notice, notice
from .errors import TableError
from .leaves import Tree

Json: TypeAlias = dict[str, Any]
Row: TypeAlias = dict[str, Any]

BLANK_SEGMENT = "(blank)"
_SLICING_KEYS = ("segment", "stratum", "leaf", "period", "ask_chance", "score")
_KEYS = ("name", "values", "pattern", "proxy", "factors", "centres", *_SLICING_KEYS)
_ZERO_IF_ABSENT = ("omitted_rows", "invalid_rows", "rows_without_controls", "sums_without_controls", "rounding")
_ONLY_FOR_CHECKS = (
    "proxy_sums",
    "negative_rows",
    "sum_ggg",
    "sum_gggg",
    "sum_gggh",
    "sum_gghh",
    "sum_ghhh",
    "sum_hhhh",
)


class Reading(NamedTuple):
    """What a reader makes of a table."""

    population: Json
    warnings: list[Notice]
    median: float | None = None
    """Where an event is a score beyond the median: that median, which a report must state."""
    tree: Tree | None = None
    """The one whose leaves the rows have."""

    def after(self, earlier: Iterable[Notice]) -> "Reading":
        return self._replace(warnings=[*earlier, *self.warnings])


def size_of(row: Row) -> int:
    if "count" in row:
        return int(row["count"])
    return round(sum(row.get(cell) or 0 for cell in (*CELLS, "positives", "negatives", "events", "others")))


def values_of(row: Row) -> tuple[str, ...]:
    """An attribute that was not given is empty."""
    name = row.get("name") or row.get("pattern")
    return (name,) if name else tuple(value or "" for value in row.get("values") or ())


def group_of(row: Row) -> str:
    """Empty for the people with no report, or only part of one."""
    return joined_name(values_of(row)) or ""


def added(total: Any, value: Any) -> Any:
    """A sum, or a list of them."""
    if isinstance(value, list):
        if not isinstance(total, list) or len(total) != len(value):
            raise TableError("Rows that must be added up have lists of different lengths.")
        return [first + second for first, second in zip(total, value, strict=True)]
    return total + value


def keys_of(row: Row) -> Hashable:
    """Equal for rows that are about the same people."""
    return (values_of(row), tuple(row.get("proxy") or ()), *map(row.get, _SLICING_KEYS))


def added_up(rows: Iterable[Row]) -> list[Row]:
    """One row for those that share their keys."""
    merged: dict[Hashable, Row] = {}
    for row in rows:
        keys = keys_of(row)
        merged[keys] = _sum_of(merged[keys], row) if keys in merged else row
    return list(merged.values())


def _sum_of(first: Row, second: Row) -> Row:
    total = {key: value for key, value in first.items() if key in _KEYS}
    for field in dict.fromkeys([*first, *second]):
        values = [row[field] for row in (first, second) if row.get(field) is not None]
        if field in _KEYS or not values:
            continue
        for value in values:
            if isinstance(value, bool) or not isinstance(value, int | float | list):
                raise TableError("`{option}` must be a number, and is {value!r}.", option=field, value=value)
        is_complete = all(row.get(field) is not None or not size_of(row) for row in (first, second))
        if is_complete or field in _ZERO_IF_ABSENT:
            total[field] = reduce(added, values)
        elif field not in _ONLY_FOR_CHECKS:
            raise TableError("Rows that must be added up differ: only some have `{option}`.", option=field)
    return total


def refuse_adding_noise(population: Json, option: str) -> None:
    if population.get("type") == "noisy_counts":
        raise TableError(
            "Noisy counts can't be added up by `{option}`, since their noise would differ. Drop it.", option=option
        )


def omitted_row_warnings(rows: Sequence[Row]) -> Iterator[Notice]:
    for field, key in (("omitted_rows", "rows_left_out.outcome"), ("rows_without_controls", "rows_left_out.controls")):
        if not any(row.get(field) for row in rows):
            continue
        omitted = Counter[str]()
        for row in rows:
            has_group = group_of(row) and not any(map(is_non_answer, values_of(row)))
            omitted[f"'{group_of(row)}'" if has_group else "no known group"] += row.get(field) or 0
        parts = [f"{count:,} of {name}" for name, count in omitted.most_common(10) if count]
        yield notice(key, rows=omitted.total(), parts=", ".join(parts))
