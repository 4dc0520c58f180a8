"""Periods: whole numbers, or dates as people write them."""

import calendar
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date, timedelta

from .errors import PrivacyCostError
from .names import listing

TIME_OF_DAY = "[ T,]+[0-9][0-9]?:[0-9][0-9].*$"
_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_ORDERS = {"dmy": (2, 1, 0), "mdy": (2, 0, 1), "ymd": (0, 1, 2)}


def read_periods(texts: Collection[str], order: str | None = None) -> dict[str, date] | dict[str, int]:
    """One order of day, month and year must fit all the dates. If two do and they disagree, nothing is guessed."""
    if all(re.fullmatch(r"-?\d{1,15}", text) for text in texts) and not all(map(_compact, texts)):
        return {text: int(text) for text in texts}
    dates = {name: {text: _date(text, name) for text in texts} for name in ([order] if order else _ORDERS)}
    whole = [{text: day for text, day in one.items() if day} for one in dates.values() if all(one.values())]
    if not whole:
        unread = min(([text for text, day in one.items() if day is None] for one in dates.values()), key=len)
        raise PrivacyCostError(
            "The period {text!r} is not a date like the others. Write them all one way, such as 2026-01-31, or all as "
            "whole numbers.",
            text=unread[0][:40],
        )
    if ambiguous := [text for text in texts if len({one[text] for one in whole}) > 1]:
        meanings = listing(sorted({one[ambiguous[0]].isoformat() for one in whole}))
        raise PrivacyCostError(
            "The date {text!r} could be any of {meanings}. Give `date_order`, such as dmy or mdy.",
            text=ambiguous[0],
            meanings=meanings,
        )
    return whole[0]


def start_of(day: date, every: str) -> date:
    """A week starts on Monday."""
    return day.replace(day=1) if every == "month" else day - timedelta(day.weekday() if every == "week" else 0)


def end_of(day: date, every: str) -> date:
    if every == "month":
        return day.replace(day=calendar.monthrange(day.year, day.month)[1])
    return start_of(day, every) + timedelta(6 if every == "week" else 0)


def _compact(text: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text) if re.fullmatch(r"(19|20)\d{6}", text) else None
    return None


def _date(text: str, order: str) -> date | None:
    with suppress(ValueError):
        return _compact(text) or next(_dates(re.sub(TIME_OF_DAY, "", text).lower(), order), None)
    return None


def _dates(text: str, order: str) -> Iterator[date]:
    if week := re.fullmatch(r"(\d{4})[- ]?w(\d\d?)", text):
        yield date.fromisocalendar(int(week[1]), int(week[2]), 1)
    if quarter := re.fullmatch(r"(\d{4})[- ]?q([1-4])|q([1-4])[- /]?(\d{4})", text):
        yield date(int(quarter[1] or quarter[4]), 3 * int(quarter[2] or quarter[3]) - 2, 1)
    numbers, words = re.findall(r"\d+", text), re.findall(r"[^\W\d]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
    words = [word for word in words if not re.fullmatch(r"(mon|tue|wed|thu|fri|sat|sun)\w*|of", word)]
    if words:
        (month,) = (
            at + 1
            for at, name in enumerate(_MONTHS)
            if len(words) == 1 < 2 < len(words[0]) and name.startswith(words[0])
        )
        if len(numbers) == 2 or (len(numbers) == 1 and len(numbers[0]) == 4):
            year, day = (
                numbers if len(numbers) == 2 and len(numbers[0]) == 4 else (numbers[-1], [*numbers[:-1], "1"][0])
            )
            yield date(_year(year), month, int(day))
    elif len(numbers) == 2 and sorted(map(len, numbers))[1] == 4:
        yield date(*sorted(map(int, numbers), reverse=True), 1)  # type: ignore[call-arg]
    elif len(numbers) == 3:
        # A year of two digits comes first only between dashes.
        own = "ymd" if len(numbers[0]) == 4 else order if order != "ymd" or "-" in text else None
        if own is not None:
            year, month, day = (numbers[at] for at in _ORDERS[own])
            yield date(_year(year), int(month), int(day))


def _year(text: str) -> int:
    if len(text) not in (2, 4):
        raise ValueError
    return int(text) + 2000 * (len(text) == 2)
