"""Numbers as people write them. Python and DuckDB read these patterns alike."""

import re
from collections.abc import Sequence

SPACES = " '’\u00a0\u202f"
# 1.0 is 1, however an engine or a spreadsheet prints it. Trino prints 0.0 as 0E0.
WHOLE_WITH_ZEROS = "^[+-]?[0-9]+[.,]0+$"
WHOLE_WITH_EXPONENT = "^[+-]?(0[eE]0|[0-9]([.][0-9]+[eE][+-]?|[eE][+-])(0?[0-9]|1[0-4]))$"
CURRENCY = r"(US|CA|AU|NZ|HK|[ACRS])?\$|[€£¥₹₩₪₺₽]|USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|SEK|NOK|DKK|PLN|kr\.?|zł"


def canonical(value: str) -> str:
    """A user's value, as the query spells the table's."""
    text = value.strip().lower()
    if re.match(WHOLE_WITH_EXPONENT, text) and float(text).is_integer():
        return str(int(float(text)))
    return text.rstrip("0").rstrip(".,") if re.match(WHOLE_WITH_ZEROS, text) else text


def separators(mark: str) -> str:
    return ",.".replace(mark, "") + SPACES


def number_pattern(mark: str) -> str:
    """With this decimal mark, and perhaps the other one or a space between thousands."""
    return f"[+-]?([0-9]*|[1-9][0-9]{{0,2}}([{separators(mark)}][0-9]{{3}})+)([{mark}][0-9]*)?([eE][+-]?[0-9]+)?"


NUMBERS = {mark: re.compile(number_pattern(mark)) for mark in ".,"}


class UnclearNumberError(ValueError):
    """`text` has another decimal mark than earlier numbers if `mixed`. Otherwise it is a decimal or thousands."""

    def __init__(self, text: str, mixed: bool) -> None:
        self.text = text
        self.mixed = mixed


def decimal_mark(counts: Sequence[str], others: Sequence[str] = ()) -> str:
    """One mark for all these numbers, from those that can be read only one way. It is never guessed."""
    marks = set()
    ambiguous = []
    for text in (*counts, *others):
        fitting = [mark for mark, pattern in NUMBERS.items() if pattern.fullmatch(text)]
        if len(fitting) == 1:
            marks.add(fitting[0])
        elif fitting and re.search("[.,]", text):
            ambiguous.append(text)
        if len(marks) > 1:
            raise UnclearNumberError(text, mixed=True)
    if marks or not ambiguous:
        return next(iter(marks), ".")
    # Counts are whole, so a comma in one is between thousands. So is a point, if other counts show no decimals.
    grouped = [text for text in counts if re.search("[.,]", text)]
    if grouped and all("," in text for text in grouped):
        return "."
    if len(counts) > len(grouped) > 0 and all("." in text for text in grouped):
        return ","
    raise UnclearNumberError(ambiguous[0], mixed=False)
