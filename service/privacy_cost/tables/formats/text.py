"""From bytes to lines, and from delimited lines to cells.

DuckDB's `sniff_csv` is not used, since the service reads pastes without DuckDB.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from ..errors import TableError
from .headers import Fit, Header, Record, find_header

MAX_LINE_CHARACTERS = 2**24
LEGACY_ENCODING = "cp1252"
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", LEGACY_ENCODING]
_DELIMITERS = ",;\t|│"


def encoding_of(blocks: Iterable[bytes]) -> str:
    """Plain ASCII reads alike in most encodings, so it is the first other block that tells."""
    for block in blocks:
        if not block.isascii() or b"\0" in block:
            import chardet

            found = chardet.detect(block, include_encodings=_ENCODINGS, max_bytes=len(block), compat_names=False)
            return found["encoding"] or "utf-8"
    return "utf-8"


def known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise TableError(
            "Unknown encoding {name!r}. Use a name such as utf-8, cp1250 or shift_jis.", name=name
        ) from None
    return name


@contextmanager
def decoding(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise TableError("{name} cannot be decoded ({cause}). Give its `encoding`.", name=name, cause=error) from None


def next_line(file: TextIO) -> str:
    line = file.readline(MAX_LINE_CHARACTERS + 1)
    if len(line) > MAX_LINE_CHARACTERS:
        raise line_too_long()
    return line


def line_too_long() -> TableError:
    return TableError(
        "A line is longer than the limit of {limit:,} characters. Check that the table has a line for each row.",
        limit=MAX_LINE_CHARACTERS,
    )


def text_header(lines: Callable[[], Iterable[str]], fit: Fit, no_header: bool = False) -> tuple[str, Header]:
    """The delimiter, and the header. Spaces delimit only where nothing else does."""

    def header_by(delimiter: str) -> Header:
        return find_header(_until_unreadable(records(lines(), delimiter, strict=False)), fit, no_header)

    found = {delimiter: header_by(delimiter) for delimiter in _DELIMITERS}
    if all(len(header.titles) == 1 for header in found.values()):
        found[" "] = header_by(" ")
    delimiter = max(found, key=lambda mark: (found[mark].fit, len(found[mark].titles)))
    return delimiter, found[delimiter]


class UnreadableLineError(TableError):
    """What is wrong with a line under one delimiter may be right under another."""


def records(lines: Iterable[str], delimiter: str, *, strict: bool = True, quoted: bool = True) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    # Spaces after a closing quote are harmless, but the strict reader, which catches unclosed ones, refuses them.
    mark = re.escape(delimiter)
    padding = re.compile(rf'(?<=[^{mark}]") +(?={mark}|\r|\n|$)')
    number = 1
    used = list[str]()

    def tidied() -> Iterator[str]:
        for line in lines:
            if delimiter == " ":
                line = line.strip() + "\n"
            elif '" ' in line:
                line = padding.sub("", line)
            used.append(line)
            yield line.lstrip("\ufeff").rstrip("\x1a")

    quote = '"' if quoted else None
    try:
        for row in csv.reader(tidied(), delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=strict):
            yield number, row, used
            number = number + len(used)
            used = []
    except csv.Error as error:
        raise UnreadableLineError(
            "Line {number:,} cannot be read ({cause}). Look for an unclosed quote.", number=number, cause=error
        ) from None


def _until_unreadable(found: Iterator[Record]) -> Iterator[Record]:
    with suppress(UnreadableLineError):
        yield from found
