"""What a path holds: compressed files, folders, and formats that are not read."""

import bz2
import gzip
import lzma
import shutil
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any

from .errors import TableError

ZIP, PARQUET = b"PK\x03\x04", b"PAR1"
_COMPRESSED: dict[bytes, Callable[[Path], Any]] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ\0": lzma.open}
_COMPRESSED |= {b"BZh%d1AY" % level: bz2.open for level in range(1, 9)}
_UNREADABLE = {
    "an old .xls or a password-protected workbook": (b"\xd0\xcf\x11\xe0",),
    "a Feather or Arrow file": (b"ARROW1", b"FEA1", b"\xff\xff\xff\xff"),
    "a Stata file": (b"<stata_dta>", *(bytes([version, order, 1]) for version in range(104, 116) for order in (1, 2))),
    "an R data file (.rda or .rds)": (b"RDX2\n", b"RDX3\n", b"RDA2\n", b"RDA3\n", b"X\n\0\0"),
    "an SPSS file": (b"$FL2", b"$FL3"),
    "a SAS file": (b"\0" * 12 + b"\xc2\xea\x81\x60", b"HEADER RECORD*******"),
    "an SQLite database": (b"SQLite format 3",),
    "a Python pickle": (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"),
    "an ORC file": (b"ORC\n", b"ORC\x11", b"ORC\0"),
    "an Avro file": (b"Obj\x01",),
    "an HDF5 file": (b"\x89HDF",),
    "a PDF file": (b"%PDF-",),
    "a web page": (b"<html", b"<HTML", b"<!DOCTYPE", b"<!doctype", b"<table"),
    "compressed with Zstandard or 7-Zip": (b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"),
}


def start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(512)


def unpacked(path: Path, scratch: Path) -> Path:
    """The file itself or, if it is compressed, a copy of what it holds."""
    name, start = path.name, start_of(path)
    try:
        if opener := next((one for signature, one in _COMPRESSED.items() if start.startswith(signature)), None):
            path = _copied(opener(path), scratch / path.stem)
        elif start.startswith(ZIP):
            path = _only_member(path, scratch)
    except (OSError, EOFError, RuntimeError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise TableError(
            "{name} is not a readable compressed file or workbook ({cause}). Save it again.", name=name, cause=error
        ) from None
    start = start_of(path)
    kinds = [kind for kind, signatures in _UNREADABLE.items() if start.startswith(signatures)]
    if kinds or start[257:262] == b"ustar":
        raise TableError(
            "{name} is {kind}, which is not read. Save it as CSV, Parquet or .xlsx.",
            name=name,
            kind=(*kinds, "a tar archive")[0],
        )
    return path


def _copied(source: IO[bytes], target: Path) -> Path:
    with source, target.open("wb") as copy:
        shutil.copyfileobj(source, copy)
    return target


def _only_member(path: Path, scratch: Path) -> Path:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if "xl/workbook.bin" in names or "mimetype" in names:
            raise TableError(
                "{file} is an .xlsb or OpenDocument workbook, which is not read. Save it as .xlsx or CSV.",
                file=path.name,
            )
        if "[Content_Types].xml" in names:
            return path
        members = [
            name
            for name in names
            if not name.endswith("/") and not _is_hidden(PurePosixPath(name).parts, (".", "__MACOSX"))
        ]
        if len(members) != 1:
            raise TableError(
                "{file} holds {count} files. Unpack it, and name the one to read.", file=path.name, count=len(members)
            )
        return _copied(archive.open(members[0]), scratch / PurePosixPath(members[0].replace("\\", "/")).name)


def parquet_files(folder: Path) -> list[Path]:
    """Every data file under the folder. Spark's own markers and checksums are passed over."""
    if (
        (folder / "_delta_log").exists()
        or (folder / ".hoodie").exists()
        or any(folder.glob("metadata/*.metadata.json"))
    ):
        raise TableError(
            "{folder} is a Delta, Hudi or Iceberg table, whose files include deleted rows. Query it, or export it.",
            folder=folder,
        )
    files = sorted(
        one for one in folder.rglob("*") if one.is_file() and not _is_hidden(one.relative_to(folder).parts, (".", "_"))
    )
    if others := [one for one in files if not start_of(one).startswith(PARQUET)]:
        raise TableError("A folder must hold only Parquet files, and {name} is not one.", name=others[0])
    if not files:
        raise TableError("There are no Parquet files in {folder}.", folder=folder)
    return files


def _is_hidden(parts: tuple[str, ...], prefixes: tuple[str, ...]) -> bool:
    return any(part.startswith(prefixes) and "=" not in part for part in parts)
