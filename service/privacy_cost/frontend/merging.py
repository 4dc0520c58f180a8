"""Adding up a population's rows that have come to share their keys."""

from collections.abc import Iterable
from typing import Any

from ..tables.spellings import added, spelling_key, values_of
from .errors import QuestionError

Json = dict[str, Any]
_GROUP_KEYS = ("name", "values", "pattern")
_KEYS = (*_GROUP_KEYS, "segment", "stratum", "period", "proxy", "ask_chance", "score")


def added_up(rows: Iterable[Json]) -> list[Json]:
    """Each group keeps its first spelling."""
    spelled, merged = dict[tuple[str, ...], Json](), dict[str, Json]()
    for row in rows:
        keys = {key: row[key] for key in _KEYS if key in row}
        own = {key: row[key] for key in _GROUP_KEYS if key in row}
        keys |= spelled.setdefault(tuple(map(spelling_key, values_of(row))), own)
        into = merged.setdefault(repr(sorted(item for item in keys.items() if item[1] is not None)), keys)
        for field, value in row.items():
            if field not in _KEYS and value is not None:
                if isinstance(value, bool) or not isinstance(value, int | float | list):
                    raise QuestionError("`{option}` must be a number, and is {value!r}.", option=field, value=value)
                into[field] = added(into.get(field), value)
    return list(merged.values())


def refuse_adding_noise(population: Json, option: str) -> None:
    if population.get("type") == "noisy_counts":
        raise QuestionError(
            "Noisy counts can't be added up by `{option}`, since their noise would differ. Drop it.", option=option
        )
