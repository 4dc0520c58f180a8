"""Copying a table with some columns replaced, a batch at a time. Everything else comes through as it is."""

import gzip
import shutil
import tempfile
from pathlib import Path

from ...schemas.common import Notice
from ..errors import TableError
from ..formats.files import Format, TableFile
from .delimited import copy_delimited
from .job import Coded, Job
from .json_lines import copy_json_lines
from .parquet import copy_parquet

__all__ = ["Coded", "Job", "rewrite"]

_FORMATS = {
    **dict.fromkeys((".csv", ".tsv"), Format.DELIMITED),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), Format.JSON),
    **dict.fromkeys((".parquet", ".pq"), Format.PARQUET),
    **dict.fromkeys((".xlsx", ".zip", ".bz2", ".xz")),
}


def rewrite(source: Path, target: Path, job: Job) -> list[Notice]:
    """The copy has the source's format. It is compressed if its name ends in .gz."""
    if source.is_dir():
        raise TableError("{source} is not one file.", source=source)
    stored = TableFile.at(source, job.encoding)
    if stored.format is Format.WORKBOOK:
        raise TableError("A workbook can keep hidden copies of a column. Save the sheet as CSV, and give that.")
    stored.check_opening(job.wanted, job.no_header)
    plain = target.with_suffix("") if target.suffix.lower() == ".gz" else target
    if _FORMATS.get(plain.suffix.lower(), stored.format) is not stored.format:
        template = "The copy is {kind}, as the table is, so `out` can't end in {suffix}."
        raise TableError(template, kind=stored.format.value, suffix=plain.suffix.lower())
    with tempfile.TemporaryDirectory(prefix="privacy-cost-") as scratch:
        try:
            _copy(*stored.unpacked(Path(scratch)), plain, job)
        except UnicodeError as error:
            raise TableError(
                "{file} cannot be copied in its encoding ({cause}). Give `encoding`.", file=source.name, cause=error
            ) from None
    if plain != target:
        with plain.open("rb") as text, gzip.open(target, "wb", compresslevel=6) as packed:
            shutil.copyfileobj(text, packed)
    return stored.warnings


def _copy(file: TableFile, source: Path, target: Path, job: Job) -> None:
    if file.format is Format.PARQUET:
        copy_parquet(source, target, job)
    elif file.format is Format.JSON:
        copy_json_lines(file.lines(), target, job)
    else:
        copy_delimited(file, source, target, job)
