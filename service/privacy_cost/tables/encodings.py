"""Which encoding a text file was saved in, and what it starts with."""

import codecs
from pathlib import Path

from .errors import TableError, note

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def detect_encoding(path: Path, given: str | None) -> str:
    with path.open("rb") as file:
        start = file.read(4096)
    if given is not None:
        try:
            "".encode(given)
        except LookupError:
            raise TableError(
                "Unknown encoding {given!r}. Use a name such as utf-8, cp1250 or shift_jis.", given=given
            ) from None
        return given
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    if start.count(0) > len(start) // 4:
        return "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    if _is_utf8(path):
        return "utf-8"
    note("{file} is not UTF-8, and was read as Windows-1252. If the names look wrong, give `encoding`.", file=path.name)
    return "cp1252"


def opening_of(path: Path, encoding: str) -> str:
    with path.open(encoding=encoding) as text:
        if opening := text.read(65536).lstrip("\ufeff \t\r\n"):
            return opening
    raise TableError("The table is empty.")


def holds_json_lines(path: Path, encoding: str) -> bool:
    return opening_of(path, encoding).startswith("{") or path.suffix.lower() in (".jsonl", ".ndjson", ".json")


def _is_utf8(path: Path) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                decoder.decode(block)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    return True
