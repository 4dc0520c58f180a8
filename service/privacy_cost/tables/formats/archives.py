"""Compressed files, which are read as a stream so that none is ever held in memory."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any, TypeAlias

from ..errors import TableError

Opener: TypeAlias = Callable[[], IO[bytes]]
ZIP = b"PK\x03\x04"
BLOCK_BYTES = 2**20
MAX_EXPANSION = 200
ALWAYS_UNPACKED_BYTES = 2**30
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ\0": lzma.open}
_DECOMPRESSORS |= {b"BZh%d1AY" % level: bz2.open for level in range(1, 10)}


def content_of(name: str, stored: Opener, stored_bytes: int) -> tuple[str, Callable[[], Iterator[bytes]]] | None:
    """The name and the blocks of the one file that an archive holds. None if it is no archive, or is a workbook."""
    with stored() as file:
        start = file.read(16)
    unpack = next(
        (decompressor for signature, decompressor in _DECOMPRESSORS.items() if start.startswith(signature)), None
    )
    inner = PurePosixPath(name).stem
    if start.startswith(ZIP):
        with _unpacking(name), stored() as file, zipfile.ZipFile(file) as archive:
            check_expansion(name, sum(member.file_size for member in archive.infolist()), stored_bytes)
            member = _only_member(name, archive.namelist())
            if member is None:
                return None
        unpack = partial(_open_member, member)
        inner = PurePosixPath(member.replace("\\", "/")).name
    if unpack is None:
        return None

    def blocks() -> Iterator[bytes]:
        with _unpacking(name), stored() as file, unpack(file) as content:
            while block := content.read(BLOCK_BYTES):
                check_expansion(name, content.tell(), stored_bytes)
                yield block

    return inner, blocks


def check_expansion(name: str, unpacked_bytes: int, stored_bytes: int) -> None:
    if unpacked_bytes > max(ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * stored_bytes):
        raise TableError(
            "{name} expands past the limit of 1 GiB and {times} times its own size. If the table is really that large,"
            " unpack it first.",
            name=name,
            times=MAX_EXPANSION,
        )


def is_hidden(parts: tuple[str, ...], prefixes: tuple[str, ...]) -> bool:
    return any(part.startswith(prefixes) and "=" not in part for part in parts)


def _open_member(member: str, file: IO[bytes]) -> IO[bytes]:
    return zipfile.ZipFile(file).open(member)


def _only_member(name: str, names: list[str]) -> str | None:
    if "xl/workbook.bin" in names or "mimetype" in names:
        raise TableError(
            "{file} is an .xlsb or OpenDocument workbook, which is not read. Save it as .xlsx or CSV.", file=name
        )
    if "[Content_Types].xml" in names:
        return None
    members = [
        entry
        for entry in names
        if not entry.endswith("/") and not is_hidden(PurePosixPath(entry).parts, (".", "__MACOSX"))
    ]
    if len(members) != 1:
        raise TableError(
            "{file} holds {count} files. Unpack it, and name the one to read.", file=name, count=len(members)
        )
    return members[0]


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, RuntimeError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise TableError(
            "{name} is not a readable compressed file or workbook ({cause}). Save it again.", name=name, cause=error
        ) from None
