"""Periods: whole numbers, or dates as people write them."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime, timedelta

import dateutil  # Its modules load when they are first used.

from ..definitions.names import listing
from ..schemas.common import Notice, notice
from .errors import TableError
from .options import DateOptions
from .sql.phrases import TIME_OF_DAY

_MONTH_POSITIONS = {"dmy": 1, "mdy": 0, "ymd": 1}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_EXCEL_DAY_ZERO = date(1899, 12, 30)
_EXCEL_SERIAL = re.compile(r"[2-7]\d{4}([.,]\d+)?")
_EIGHT_DIGITS = re.compile(r"(19|20)\d{6}|\d{3,4}(19|20)\d\d")


class NotDatesError(TableError):
    """As against dates that could be read in two ways."""


def read_periods(texts: Collection[str], options: DateOptions) -> dict[str, date] | dict[str, int]:
    """Whole numbers stay so, unless they can hardly be anything but dates, or an option says that they are."""
    if options.date_format or not all(re.fullmatch(r"-?\d{1,15}", text) for text in texts):
        return read_dates(texts, options)
    with suppress(NotDatesError):
        if options.mentions_dates or all(map(_EIGHT_DIGITS.fullmatch, texts)):
            return read_dates(texts, options)
    if options.every:
        raise TableError("`every` is for dates, and these periods are whole numbers. Drop it, or give `date_format`.")
    return {text: int(text) for text in texts}


def numbered_period_warnings(texts: Collection[str], options: DateOptions) -> list[Notice]:
    if options.date_order:
        return [notice("periods_as_numbers.order")]
    return [notice("periods_as_numbers")] if all(map(_EXCEL_SERIAL.fullmatch, texts)) else []


def read_dates(texts: Collection[str], options: DateOptions) -> dict[str, date]:
    """One order of day, month and year must fit all the dates. If two do and they disagree, nothing is guessed."""
    if options.date_format and options.date_order:
        raise TableError("`date_format` gives the order too. Drop `date_order`.")
    if options.date_format:
        return {text: _by_pattern(text, options.date_format) for text in texts}
    if all(map(_EXCEL_SERIAL.fullmatch, texts)):
        return {text: _EXCEL_DAY_ZERO + timedelta(int(text[:5])) for text in texts}
    # Six digits are as often a year and a month, so they are a day only where the order is given.
    orders = [options.date_order] if options.date_order else _MONTH_POSITIONS
    short = bool(options.date_order)
    readings = [{text: _date(text, order, short) for text in texts} for order in orders]
    whole = [{text: day for text, day in reading.items() if day} for reading in readings if all(reading.values())]
    if not whole:
        unread = min(([text for text, day in reading.items() if day is None] for reading in readings), key=len)
        raise NotDatesError(
            "The period {text!r} is not a date like the others. Write them all one way, such as 2026-01-31, or all as "
            "whole numbers. For any other spelling, give `date_format`.",
            text=min(unread)[:40],
        )
    ambiguous = sorted(text for text in texts if len({number[text] for number in whole}) > 1)
    if ambiguous:
        meanings = listing(sorted({number[ambiguous[0]].isoformat() for number in whole}))
        template = "The date {text!r} could be any of {meanings}. Give `date_order`, such as dmy or mdy."
        raise TableError(template, text=ambiguous[0], meanings=meanings)
    return whole[0]


def start_of(day: date, every: str) -> date:
    """A week starts on Monday."""
    months = _MONTHS_IN.get(every)
    if months:
        return date(day.year, day.month - (day.month - 1) % months, 1)
    return day - timedelta(day.weekday() if every == "week" else 0)


def end_of(day: date, every: str) -> date:
    length = dateutil.relativedelta.relativedelta(
        months=_MONTHS_IN.get(every, 0), days={"day": 1, "week": 7}.get(every, 0)
    )
    return start_of(day, every) + length - timedelta(1)


def name_of(day: date, every: str) -> str:
    """Of the period that holds the day. Names sort as their periods do."""
    names = {"year": f"{day.year}", "quarter": f"{day.year}-Q{(day.month + 2) // 3}", "month": day.isoformat()[:7]}
    return names.get(every) or start_of(day, every).isoformat()


def _by_pattern(text: str, pattern: str) -> date:
    if not re.search("%[YyGxc]", pattern):
        raise TableError("`date_format` needs a year, as in %d/%m/%Y.")
    try:  # A table's reader has dropped any time of day.
        return datetime.strptime(re.sub(TIME_OF_DAY, "", text), re.sub("[ T,]+%[HI]:%M.*", "", pattern)).date()
    except (ValueError, re.error) as error:
        raise NotDatesError("`date_format` does not fit {text!r}: {cause}.", text=text[:40], cause=error) from None


def _date(written: str, order: str, six_digits: bool) -> date | None:
    text = re.sub(TIME_OF_DAY, "", written).lower()
    with suppress(ValueError, OverflowError):
        week = re.fullmatch(r"(\d{4})[- ]?w(\d\d?)", text)
        if week:
            return date.fromisocalendar(int(week[1]), int(week[2]), 1)
        quarter = re.fullmatch(r"(\d{4})[- ]?q([1-4])|q([1-4])[- /]?(\d{4})", text)
        if quarter:
            return date(int(quarter[1] or quarter[4]), 3 * int(quarter[2] or quarter[3]) - 2, 1)
        # pandas writes a week as its first and its last day.
        text = re.sub(r"(?<=^\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$", "", text)
        return _parsed(_separated(text, order, six_digits) if text.isdecimal() else text, order)
    return None


def _separated(digits: str, order: str, six_digits: bool) -> str:
    """A spreadsheet drops the zero that a day or a month starts with."""
    if re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d", digits):
        return f"{digits[:4]}-{digits[4:6]}-{digits[6:]}"
    if not ((_EIGHT_DIGITS.fullmatch(digits) and order != "ymd") or (six_digits and len(digits) in (5, 6))):
        raise ValueError(digits)
    digits = digits.zfill(len(digits) + len(digits) % 2)
    return f"{digits[:2]}-{digits[2:4]}-{digits[4:]}"


def _parsed(text: str, order: str) -> date | None:
    """dateutil fills in what a text lacks, and swaps a day and a month that do not fit. Neither is allowed here."""
    plain = re.sub(r"(?<=\d)(st|nd|rd|th)\b|\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|\bof\b", " ", text)
    parts = [part[:3] if part.isalpha() and len(part) == 4 else part for part in re.findall(r"\d+|[^\W\d_]+", plain)]
    numbers = [part for part in parts if part.isdecimal()]
    lengths = sorted(map(len, numbers))
    year_first = bool(numbers) and len(numbers[0]) == 4
    if len(parts) - len(numbers) > 1 or not (len(parts) == 3 or (len(parts) == 2 and 4 in lengths)) or 3 in lengths:
        return None
    if len(numbers) < 3:
        day = dateutil.parser.parse(
            " ".join(parts), default=datetime(1, 1, 1), dayfirst=len(numbers) == 2 and not year_first
        )
        return _in_its_century(day, lengths) if day.year > 1 and day.time() == datetime.min.time() else None
    # A year of two digits comes first only between dashes.
    own = "ymd" if year_first else order
    if own == "ymd" and not year_first and ("-" not in text or 4 in lengths):
        return None
    day = dateutil.parser.parse("-".join(numbers), dayfirst=own == "dmy", yearfirst=own == "ymd")
    year = numbers[0 if own == "ymd" else 2]
    fits = day.month == int(numbers[_MONTH_POSITIONS[own]]) and len(year) > 1 and day.year % 100 == int(year) % 100
    return _in_its_century(day, lengths) if fits else None


def _in_its_century(day: datetime, lengths: list[int]) -> date:
    """A year of two digits is from 1969 to 2068, as in POSIX. dateutil's choice moves with today's date."""
    return day.date() if 4 in lengths else day.date().replace(year=(day.year - 1969) % 100 + 1969)
