"""The ways in, for a table of people."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from ..schemas.common import Notice, wording_of
from .aggregation import Aggregation as Aggregation
from .engine import Progress
from .errors import TableError, TableWarning
from .files import read_file
from .frames import read_frame
from .options import FileOptions
from .rows import Json, Reading
from .spark import read_spark
from .sql.query import aggregation_sql as aggregation_sql


def read_table(table: Any, aggregation: Aggregation, options: FileOptions, progress: Progress | None = None) -> Reading:
    """`table` is a file's path, or a pandas, Polars or Spark frame."""
    if isinstance(table, str | os.PathLike):
        return read_file(Path(table), aggregation, options, progress)
    for name in FileOptions.model_fields:
        if name in options.model_fields_set:
            raise TableError("`{option}` is for a file, and this is a data frame. Remove it.", option=name)
    is_spark = type(table).__module__.startswith("pyspark.sql")
    return read_spark(table, aggregation) if is_spark else read_frame(table, aggregation)


def aggregate_file(
    path: str | Path,
    aggregation: Aggregation,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    no_header: bool = False,
    progress: Progress | None = None,
) -> Json:
    """A file, or a folder of Parquet files, as a `population`. Its format is recognised from its content.

    `progress` gets a line now and then.
    """
    options = FileOptions(sheet=sheet, encoding=encoding, decimal=decimal, no_header=no_header)
    reading = read_file(Path(path), aggregation, options, progress)
    issue_warnings(reading.warnings)
    return reading.population


def aggregate_frame(frame: Any, aggregation: Aggregation) -> Json:
    """A pandas or Polars frame as a `population`."""
    reading = read_frame(frame, aggregation)
    issue_warnings(reading.warnings)
    return reading.population


def aggregate_spark(frame: Any, aggregation: Aggregation) -> Json:
    """A Spark DataFrame as a `population`. The cluster does the work; only the aggregates reach the driver."""
    reading = read_spark(frame, aggregation)
    issue_warnings(reading.warnings)
    return reading.population


def issue_warnings(notices: Iterable[Notice]) -> None:
    """For a public function, whose caller they are attributed to. Nothing below that uses Python's warnings."""
    for notice in notices:
        warnings.warn(TableWarning(wording_of(notice).render()), stacklevel=3)
