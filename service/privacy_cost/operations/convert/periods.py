"""The rows' periods."""

import re
from contextlib import suppress
from datetime import date
from typing import Any

from ...schemas.populations import CountedPopulation
from ..problems import Refusal
from .names import row_pointer


def period_keys(population: CountedPopulation) -> dict[str, list[Any]]:
    periods: list[Any] = [getattr(row, "period", None) for row in population.groups]
    # A query gives every period as text.
    numbers = {
        period: int(period)
        for period in set(periods)
        if isinstance(period, str) and re.fullmatch(r"-?[0-9]{1,15}", period)
    }
    periods = [numbers.get(period, period) for period in periods] if numbers else periods
    distinct = dict.fromkeys(periods)
    if list(distinct) == [None]:
        return {}
    for period in distinct:
        if period is None:
            code = "missing_field"
            message = "Other rows have a period, so this one needs one too."
        elif isinstance(period, str) and not _is_date(period):
            code = "bad_period"
            message = "Must be a date written as 2026-01-31, or a whole number."
        elif type(period) is not type(periods[0]):
            code = "bad_period"
            message = "The periods must all be dates, or all whole numbers."
        else:
            continue
        raise Refusal(f"{row_pointer(periods.index(period))}/period", code, message)
    return {"period": periods}


def _is_date(text: str) -> bool:
    with suppress(ValueError):
        return date.fromisoformat(text).isoformat() == text
    return False
