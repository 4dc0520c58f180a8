"""Dates in a population: one from the tables of many periods, or with its dated segments cut into periods."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

from ..definitions.names import NAME_SEPARATOR
from ..schemas.common import Notice, notice
from .dates import NotDatesError, end_of, name_of, numbered_period_warnings, read_dates, read_periods, start_of
from .errors import TableError
from .labels import with_first_spellings
from .options import DateOptions
from .parts import common_facts
from .rows import BLANK_SEGMENT, Json, Reading, Row, added_up, refuse_adding_noise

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
        raise TableError(
            "{name} has no periods. Give `period`, or put the date in each file's name: 2026-01-31.", name=name
        )
    return population | {"groups": [row | {"period": found[0].replace("_", "-")} for row in population["groups"]]}


def joined(populations: Sequence[Json], options: DateOptions, private: bool = False) -> Reading:
    """Dates are read over all the files at once, since one alone may leave day and month open."""
    rows = [row for population in populations for row in population["groups"]]
    facts = common_facts(populations)
    if len({population.get("noise_deviation") for population in populations}) > 1:
        raise TableError("The parts differ in their noise, and a monitor needs one. Start a new monitor.")
    periods = read_periods({str(row.get("period")) for row in rows}, options)
    # Whether two rows are alike depends on people's groups.
    warnings = [] if private else _check_repeats(populations, periods)
    every = options.every or "day"
    days = [period for period in periods.values() if isinstance(period, date)]
    if not days:
        warnings += numbered_period_warnings(periods, options)
    elif every != "day":
        refuse_adding_noise(facts, "every")
        if (end_of(max(days), every) - max(days)).days > 2:
            warnings.append(notice("partial_period", every=every, last=max(days)))

    def with_its_period(row: Row) -> Row:
        period = periods[str(row.get("period"))]
        return row | {"period": start_of(period, every).isoformat() if isinstance(period, date) else period}

    rows.sort(key=lambda row: periods[str(row.get("period"))])
    return Reading(facts | {"groups": added_up(map(with_its_period, with_first_spellings(rows)))}, warnings)


def with_cut_segments(population: Json, options: DateOptions) -> Json:
    """Each part of the segments that is a date becomes the week, month, quarter or year that holds it."""
    rows = population.get("groups") or ()
    parts = [str(row.get("segment") or BLANK_SEGMENT).split(NAME_SEPARATOR) for row in rows]
    columns = [set(texts) - {BLANK_SEGMENT} for texts in zip(*parts, strict=False)]
    if options.every is None or not any(columns):
        raise TableError("`every`, `date_order` and `date_format` go with `period`, or `every` with dates in `by`.")
    refuse_adding_noise(population, "every")
    dated = _dated_columns(columns, options)
    names = {(at, text): name_of(day, options.every) for at, days in dated.items() for text, day in days.items()}
    segments = (NAME_SEPARATOR.join(names.get(part, part[1]) for part in enumerate(one)) for one in parts)
    cut = [row | {"segment": segment} for row, segment in zip(rows, segments, strict=True)]
    return population | {"groups": added_up(sorted(cut, key=lambda row: row["segment"]))}


def _dated_columns(columns: list[set[str]], options: DateOptions) -> dict[int, dict[str, date]]:
    """Numbers may be a branch or a product, so they are taken for dates only if nothing else is one."""
    failures = []
    for numeric in (False, True):
        dated = {}
        for at, texts in enumerate(columns):
            if not texts or all(map(str.isdecimal, texts)) != numeric:
                continue
            try:
                dated[at] = read_dates(texts, options)
            except NotDatesError as error:
                failures.append(error.wording)
        if dated:
            return dated
    raise TableError("`every` cuts a column of dates, and no segment is one. {cause}", cause=failures[0])


def _check_repeats(populations: Sequence[Json], read: dict[str, date] | dict[str, int]) -> list[Notice]:
    """Parts of one period add up. The same counts twice are a copy, or an export that repeats the past."""
    seen = defaultdict[date | int, list[list[str]]](list)
    shared = []
    for population in populations:
        own = defaultdict[date | int, list[str]](list)
        for row in population["groups"]:
            own[read[str(row.get("period"))]].append(repr(sorted((row | {"period": 0}).items())))
        for period, rows in own.items():
            if len(set(rows)) < len(rows) or sorted(rows) in seen[period]:
                raise TableError(
                    "The same counts for the period {period} are given twice. Give each once.", period=period
                )
            if seen[period] and population.get("type") == "noisy_counts":
                raise TableError("Two files have noisy counts for the period {period}. Give one.", period=period)
            shared += [period] * bool(seen[period])
            seen[period].append(sorted(rows))
    return [notice("files_added", period=period) for period in shared[:1]]
