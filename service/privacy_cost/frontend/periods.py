"""One population from the tables or aggregates of many periods."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

from ..definitions.periods import end_of, read_periods, start_of
from ..tables.errors import note
from ..tables.spellings import spelling_key, values_of
from .errors import QuestionError

Json = dict[str, Any]
_KEYS = ("name", "values", "pattern", "segment", "period", "proxy", "ask_chance")
_DATE_IN_A_NAME = re.compile(
    r"(?<!\d)(\d{4}[-_.]\d\d[-_.]\d\d|\d\d[-_.]\d\d[-_.]\d{4}|(19|20)\d{6}|\d{4}-W?\d\d)(?!\d)"
)


def has_periods(population: Any) -> bool:
    rows = population.get("groups") if isinstance(population, dict) else None
    return isinstance(rows, list) and any(isinstance(row, dict) and row.get("period") is not None for row in rows)


def dated_by_name(population: Json, source: Any) -> Json:
    if has_periods(population):
        return population
    found = _DATE_IN_A_NAME.search(Path(source).name) if isinstance(source, str | os.PathLike) else None
    if found is None:
        name = Path(source).name if isinstance(source, str | os.PathLike) else "The data"
        raise QuestionError(
            "{name} has no periods. Give `period`, or put the date in each file's name: 2026-01-31.", name=name
        )
    return population | {"groups": [row | {"period": found[0].replace("_", "-")} for row in population["groups"]]}


def joined(populations: Sequence[Json], every: str | None, order: str | None) -> Json:
    """Dates are read over all the files at once, since one alone may leave day and month open."""
    texts = {str(row.get("period")) for one in populations for row in one["groups"]}
    facts = _common_facts(populations)
    read = read_periods(texts, order)
    _check_repeats(populations, read)
    periods = _coarser(read, every, facts)
    spelled, merged = dict[tuple[str, ...], Json](), dict[str, Json]()
    for row in sorted(
        (row for one in populations for row in one["groups"]), key=lambda row: read[str(row.get("period"))]
    ):
        keys = {key: row[key] for key in _KEYS if key in row} | {"period": periods[str(row.get("period"))]}
        own = {key: row[key] for key in _KEYS[:3] if key in row}
        keys |= spelled.setdefault(tuple(map(spelling_key, values_of(row))), own)
        into = merged.setdefault(repr(sorted(item for item in keys.items() if item[1] is not None)), keys)
        for field, value in row.items():
            if field not in _KEYS and value is not None:
                if isinstance(value, bool) or not isinstance(value, int | float):
                    raise QuestionError("`{option}` must be a number, and is {value!r}.", option=field, value=value)
                into[field] = into.get(field, 0) + value
    return facts | {"groups": list(merged.values())}


def _common_facts(populations: Sequence[Json]) -> Json:
    facts: Json = {}
    for field, value in (item for one in populations for item in one.items() if item[0] != "groups"):
        if value is not None and facts.setdefault(field, value) != value and field != "nonnegative":
            raise QuestionError(
                "The files differ in `{option}`: {first} and {value}. Make them alike.",
                option=field,
                first=facts[field],
                value=value,
            )
    return facts | (
        {"nonnegative": all(one.get("nonnegative") for one in populations)} if "nonnegative" in facts else {}
    )


def _coarser(read: dict[str, date] | dict[str, int], every: str | None, population: Json) -> dict[str, int | str]:
    days = {text: day for text, day in read.items() if isinstance(day, date)}
    if not days and every:
        raise QuestionError("`every` is for dates, and these periods are whole numbers. Drop it.")
    if every in ("week", "month"):
        if population.get("type") == "noisy_counts":
            raise QuestionError("Noisy counts can't be added up by `every`, since their noise would differ. Drop it.")
        if (end_of(last := max(days.values()), every) - last).days > 2:
            note(
                "The last {every} has data only up to {last}, and will change. Look when a {every} is over.",
                every=every,
                last=last,
            )
    return {
        text: start_of(one, every or "day").isoformat() if isinstance(one, date) else one for text, one in read.items()
    }


def _check_repeats(populations: Sequence[Json], read: dict[str, date] | dict[str, int]) -> None:
    """Parts of one period add up. The same counts twice are a copy, or an export that repeats the past."""
    seen, shared = defaultdict[date | int, list[list[str]]](list), []
    for population in populations:
        own = defaultdict[date | int, list[str]](list)
        for row in population["groups"]:
            own[read[str(row.get("period"))]].append(repr(sorted((row | {"period": 0}).items())))
        for period, rows in own.items():
            if len(set(rows)) < len(rows) or sorted(rows) in seen[period]:
                raise QuestionError(
                    "The same counts for the period {period} are given twice. Give each once.", period=period
                )
            if seen[period] and population.get("type") == "noisy_counts":
                raise QuestionError("Two files have noisy counts for the period {period}. Give one.", period=period)
            shared += [period] * bool(seen[period])
            seen[period].append(sorted(rows))
    if shared:
        note(
            "Several files have rows for the period {period}, which were added up. They must be different people.",
            period=shared[0],
        )
