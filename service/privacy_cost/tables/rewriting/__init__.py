"""Copying a table with some columns replaced, a batch at a time. Everything else comes through as it is."""

import gzip
import shutil
import tempfile
from pathlib import Path

from ..containers import PARQUET, ZIP, start_of, unpacked
from ..encodings import detect_encoding, holds_json_lines
from ..errors import TableError
from .delimited import copy_delimited
from .job import Coded, Job
from .json_lines import copy_json_lines
from .parquet import copy_parquet

__all__ = ["Coded", "Job", "rewrite"]

_SUFFIXES = {"Parquet": (".parquet", ".pq"), "JSON Lines": (".jsonl", ".ndjson", ".json"), "a workbook": (".xlsx",)}


def rewrite(source: Path, target: Path, job: Job) -> None:
    """The copy has the source's format. It is compressed if its name ends in .gz."""
    if not source.is_file():
        raise TableError(f"{source} is not one file." if source.exists() else f"There is no file {source}.")
    with tempfile.TemporaryDirectory(prefix="privacy-cost-") as scratch:
        content = unpacked(source, Path(scratch))
        if start_of(content).startswith(ZIP):
            raise TableError("A workbook can keep hidden copies of a column. Save the sheet as CSV, and give that.")
        plain = target.with_suffix("") if target.suffix.lower() == ".gz" else target
        try:
            _copy(content, plain, job)
        except UnicodeError as error:
            raise TableError(
                "{file} cannot be copied in its encoding ({cause}). Give `encoding`.", file=source.name, cause=error
            ) from None
    if plain != target:
        with plain.open("rb") as text, gzip.open(target, "wb", compresslevel=6) as packed:
            shutil.copyfileobj(text, packed)


def _copy(source: Path, target: Path, job: Job) -> None:
    if start_of(source).startswith(PARQUET):
        _check_name(target, "Parquet")
        return copy_parquet(source, target, job)
    encoding = detect_encoding(source, job.encoding)
    is_json = holds_json_lines(source, encoding)
    _check_name(target, "JSON Lines" if is_json else "delimited text")
    return (copy_json_lines if is_json else copy_delimited)(source, target, encoding, job)


def _check_name(target: Path, kind: str) -> None:
    suffix = target.suffix.lower()
    named = next((name for name, suffixes in _SUFFIXES.items() if suffix in suffixes), None)
    if (named or ("delimited text" if suffix in (".csv", ".tsv") else kind)) != kind or suffix in (
        ".zip",
        ".bz2",
        ".xz",
    ):
        raise TableError(
            "The copy is {kind}, as the table is, so `out` can't end in {suffix}.", kind=kind, suffix=suffix
        )
