"""From bytes to lines.

charset-normalizer would do for `encoding_of`, but it takes some short tables in UTF-8 for Windows-1252 or UTF-16.
"""

import codecs
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

from .errors import TableError

MAX_LINE_CHARACTERS = 2**24
LEGACY_ENCODING = "cp1252"


def encoding_of(start: bytes, blocks: Iterable[bytes]) -> str:
    """`blocks` are all the bytes that must decode. An empty one marks the end of the text."""
    if (marked := json.detect_encoding(start)) != "utf-8":
        return marked
    if start.count(0, 0, 4096) > len(start[:4096]) // 4:
        return "utf-16-le" if start[1:4096:2].count(0) > start[:4096:2].count(0) else "utf-16-be"
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for block in blocks:
            decoder.decode(block, final=not block)
    except UnicodeDecodeError:
        return LEGACY_ENCODING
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
    if len(line := file.readline(MAX_LINE_CHARACTERS + 1)) > MAX_LINE_CHARACTERS:
        raise line_too_long()
    return line


def line_too_long() -> TableError:
    return TableError(
        "A line is longer than the limit of {limit:,} characters. Check that the table has a line for each row.",
        limit=MAX_LINE_CHARACTERS,
    )
