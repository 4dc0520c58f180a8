"""A file that holds a table: its format, its encoding and its content, whether or not it is compressed."""

import io
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from ...schemas.common import Notice, notice
from ..errors import TableError
from .archives import BLOCK_BYTES, ZIP, Opener, content_of
from .headers import find_columns, fit_to
from .parquet import PARQUET
from .text import (
    LEGACY_ENCODING,
    MAX_LINE_CHARACTERS,
    decoding,
    encoding_of,
    known_encoding,
    line_too_long,
    next_line,
    text_header,
)

# These are named only when a file turns out not to be text, since exports often have the wrong suffix.
_OTHER_FORMATS = {
    ".xls": "an old .xls workbook",
    ".xlsx": "a password-protected or damaged workbook",
    ".feather": "a Feather file",
    ".arrow": "an Arrow file",
    ".dta": "a Stata file",
    ".rda": "an R data file",
    ".rds": "an R data file",
    ".sav": "an SPSS file",
    ".sas7bdat": "a SAS file",
    ".tar": "a tar archive",
}


class Format(Enum):
    DELIMITED = "delimited text"
    JSON = "JSON Lines"
    PARQUET = "Parquet"
    WORKBOOK = "a workbook"


@dataclass(frozen=True)
class TableFile:
    name: str
    blocks: Callable[[], Iterator[bytes]]
    path: Path | None
    """Where the content lies as it is: a file, or a folder of Parquet files. None until an archive is unpacked."""
    given_encoding: str | None = None

    @classmethod
    def at(cls, path: Path, encoding: str | None = None) -> Self:
        if path.is_dir():
            return cls(path.name, lambda: iter([PARQUET]), path, encoding)
        if not path.is_file():
            raise TableError("{path} is not a file." if path.exists() else "There is no file {path}.", path=path)
        return cls._of(path.name, lambda: path.open("rb"), path.stat().st_size, path, encoding)

    @classmethod
    def of_bytes(cls, name: str, content: bytes, encoding: str | None = None) -> Self:
        return cls._of(name, partial(io.BytesIO, content), len(content), None, encoding)

    @classmethod
    def _of(cls, name: str, stored: Opener, size: int, path: Path | None, encoding: str | None) -> Self:
        archived = content_of(name, stored, size)
        return cls(*archived, None, encoding) if archived else cls(name, partial(_blocks, stored), path, encoding)

    @cached_property
    def start(self) -> bytes:
        return next(self.blocks(), b"")

    @cached_property
    def opening(self) -> str:
        """The text of the first block, for a look before the whole file is read."""
        encoding = known_encoding(self.given_encoding or encoding_of([self.start]))
        with decoding(self.name):
            return self.start.decode(encoding, "replace").lstrip("\ufeff \t\r\n")

    @cached_property
    def format(self) -> Format:
        if self.start.startswith((ZIP, PARQUET)):
            return Format.WORKBOOK if self.start.startswith(ZIP) else Format.PARQUET
        if self.start[257:262] == b"ustar":  # It would pass for text, with its files run together.
            raise self.not_a_table()
        is_json = self.opening.startswith("{") or Path(self.name).suffix.lower() in (".jsonl", ".ndjson", ".json")
        return Format.JSON if is_json else Format.DELIMITED

    @property
    def is_text(self) -> bool:
        return self.format in (Format.DELIMITED, Format.JSON)

    @property
    def looks_binary(self) -> bool:
        return self.is_text and re.search("[\0-\x08]", self.opening[:4096]) is not None

    def not_a_table(self) -> TableError:
        kind = _OTHER_FORMATS.get(Path(self.name).suffix.lower(), "in a binary format")
        return TableError(
            "{name} is {kind}, which is not read. Save it as CSV, Parquet or .xlsx.", name=self.name, kind=kind
        )

    @cached_property
    def encoding(self) -> str:
        if self.given_encoding is not None:
            return known_encoding(self.given_encoding)
        return encoding_of(self.blocks())

    @property
    def warnings(self) -> list[Notice]:
        if self.given_encoding is not None:
            return [] if self.is_text else [notice("unused_option.encoding", file=self.name)]
        is_legacy = self.is_text and self.encoding == LEGACY_ENCODING
        return [notice("legacy_encoding", file=self.name)] if is_legacy else []

    def check_sheet(self, sheet: str | None) -> None:
        if sheet is not None and self.format is not Format.WORKBOOK:
            raise TableError("`sheet` is for workbooks, and {file} is not one.", file=self.name)

    def check_opening(self, wanted: Sequence[str], no_header: bool, in_every_row: Sequence[str] = ()) -> None:
        """Refuses what the first block shows to be wrong, before a large archive is unpacked."""
        if not self.is_text:
            return
        if not self.opening:
            raise TableError("The table is empty.")
        is_large_archive = self.path is None and len(self.start) == BLOCK_BYTES and re.search("[\r\n]", self.opening)
        if self.format is Format.JSON and is_large_archive:
            keys = sorted(set(re.findall(r'"([^"\\]*)"\s*:', self.opening)))
            find_columns([name for name in in_every_row if re.fullmatch(r"[\w -]+", name, re.ASCII)], keys)
        elif self.format is Format.DELIMITED and (is_large_archive or self.looks_binary):
            _, header = text_header(lambda: io.StringIO(self.opening, ""), fit_to(wanted), no_header)
            if self.looks_binary and header.fit < 1:
                raise self.not_a_table()
            header.columns(wanted)

    def unpacked(self, scratch: Path) -> tuple[Self, Path]:
        """The same table and its path, which is in `scratch` if it had none."""
        if self.path is not None:
            return self, self.path
        path = scratch / "unpacked"
        line_bytes = 0
        with path.open("wb") as copy:
            for block in self.blocks():
                line_bytes = 0 if b"\n" in block or b"\r" in block else line_bytes + len(block)
                # No encoding takes more than four bytes for a character.
                if line_bytes > 4 * MAX_LINE_CHARACTERS and self.format is Format.DELIMITED:
                    raise line_too_long()
                copy.write(block)
        return replace(self, blocks=partial(_blocks, lambda: path.open("rb")), path=path), path

    def lines(self) -> Generator[str, None, None]:
        """Of a file that is unpacked."""
        assert self.path is not None
        with decoding(self.name), self.path.open(encoding=self.encoding, newline="") as file:
            while line := next_line(file):
                yield line

    def text(self, most_bytes: int) -> str | None:
        """The whole text, or None if it is longer than that."""
        content = bytearray()
        for block in self.blocks():
            content += block
            if len(content) > most_bytes:
                return None
        with decoding(self.name):  # A binary file is refused for its header, and not for its encoding.
            return content.decode(self.encoding, "replace" if self.looks_binary else "strict")


def _blocks(stored: Opener) -> Iterator[bytes]:
    with stored() as file:
        while block := file.read(BLOCK_BYTES):
            yield block
