"""Delimited text, row by row. DuckDB's `sniff_csv` is not used, since the service reads pastes without DuckDB."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from .errors import TableError
from .headers import Fit, Header, Record, find_header
from .text import MAX_LINE_CHARACTERS

_DELIMITERS = ",;\t|│"


def text_header(lines: Callable[[], Iterable[str]], fit: Fit, no_header: bool = False) -> tuple[str, Header]:
    """The delimiter, and the header. Spaces delimit only where nothing else does."""

    def header_by(delimiter: str) -> Header:
        return find_header(_until_unreadable(records(lines(), delimiter, strict=False)), fit, no_header)

    found = {delimiter: header_by(delimiter) for delimiter in _DELIMITERS}
    if all(len(header.titles) == 1 for header in found.values()):
        found[" "] = header_by(" ")
    delimiter = max(found, key=lambda one: (found[one].fit, len(found[one].titles)))
    return delimiter, found[delimiter]


class UnreadableLineError(TableError):
    """What is wrong with a line under one delimiter may be right under another."""


def records(lines: Iterable[str], delimiter: str, *, strict: bool = True, quoted: bool = True) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    # Spaces after a closing quote are harmless, but the strict reader, which catches unclosed ones, refuses them.
    mark = re.escape(delimiter)
    padding = re.compile(rf'(?<=[^{mark}]") +(?={mark}|\r|\n|$)')
    number, used = 1, list[str]()

    def tidied() -> Iterator[str]:
        for line in lines:
            line = line.strip() + "\n" if delimiter == " " else padding.sub("", line) if '" ' in line else line
            used.append(line)
            yield line.lstrip("\ufeff").rstrip("\x1a")

    quote = '"' if quoted else None
    try:
        for row in csv.reader(tidied(), delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=strict):
            yield number, row, used
            number, used = number + len(used), []
    except csv.Error as error:
        raise UnreadableLineError(
            "Line {number:,} cannot be read ({cause}). Look for an unclosed quote.", number=number, cause=error
        ) from None


def _until_unreadable(found: Iterator[Record]) -> Iterator[Record]:
    with suppress(UnreadableLineError):
        yield from found
