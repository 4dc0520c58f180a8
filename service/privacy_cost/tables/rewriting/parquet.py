"""Parquet, through Arrow, which keeps every other column's type and the file's own notes."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import TableError, optional_module
from .job import Coded, Job

_ROWS_AT_ONCE = 250_000


def copy_parquet(source: Path, target: Path, job: Job) -> None:
    arrow = optional_module("pyarrow", "files")
    parquet = optional_module("pyarrow.parquet", "files")
    if job.no_header:
        raise TableError("`no_header=True` is for text, and a Parquet file's columns have names.")
    try:
        with parquet.ParquetFile(source, pre_buffer=False, buffer_size=2**20) as file:
            positions = job.positions(file.schema_arrow.names)
            rows = 0
            replaced = positions[: len(job.columns)]
            dropped = job.dropped_positions(file.schema_arrow.names)
            schema = _schema_of_copy(file.schema_arrow, replaced, dropped)
            with parquet.ParquetWriter(target, schema) as writer, ThreadPoolExecutor(1) as thread:
                writing = thread.submit(int)
                for batch in file.iter_batches(_ROWS_AT_ONCE):
                    texts = [batch.column(at).cast(arrow.string()).fill_null("") for at in positions]
                    _show(batch, positions, job)
                    cells = job.replace(_coded(texts[: len(replaced)]), texts[-1].to_pylist() if job.person else None)
                    columns = batch.columns
                    for index, at in enumerate(replaced):
                        values = arrow.array([report[index] or None for report in cells.values], arrow.string())
                        columns[at] = values.take(cells.codes)
                    columns = [column for at, column in enumerate(columns) if at not in dropped]
                    writing.result()  # One batch is written while the next is drawn.
                    writing = thread.submit(writer.write_batch, arrow.record_batch(columns, schema=schema))
                    job.report(rows, rows + len(batch))
                    rows += len(batch)
                writing.result()
    except arrow.ArrowException as error:
        raise TableError(
            "{file} cannot be copied: {cause}", file=source.name, cause=str(error).splitlines()[0]
        ) from None


def _show(batch: Any, positions: list[int], job: Job) -> None:
    # A batch is large, so its rows are taken from all over it.
    wanted = job.observer.rows_wanted(batch.num_columns)
    wanted = min(max(wanted, 250 * bool(wanted)), len(batch))
    rows = batch.take([row * len(batch) // wanted for row in range(wanted)]) if wanted else batch.slice(0, 0)
    job.show(batch.schema.names, positions, zip(*map(_texts, rows.columns), strict=True))


def _texts(column: Any) -> list[str]:
    arrow = optional_module("pyarrow", "files")
    try:
        return list(column.cast(arrow.string()).fill_null("").to_pylist())
    except arrow.ArrowException:  # Such as a list, or bytes that are no text.
        return ["" if value is None else str(value) for value in column.to_pylist()]


def _coded(columns: list[Any]) -> Coded:
    if len(columns) > 1:
        return Coded.of([column.to_pylist() for column in columns])
    encoded = columns[0].dictionary_encode()
    # A float column holds NaN where it has no value.
    values = [("" if value == "nan" else value,) for value in encoded.dictionary.to_pylist()]
    return Coded(values, encoded.indices.to_numpy())


def _schema_of_copy(schema: Any, replaced: list[int], dropped: set[int]) -> Any:
    """Reports are text. pandas keeps its own note of each column's type, which must not say otherwise."""
    arrow = optional_module("pyarrow", "files")
    notes = dict(schema.metadata or {})
    names = [schema.names[at] for at in replaced]
    for at, name in zip(replaced, names, strict=True):
        schema = schema.set(at, arrow.field(name, arrow.string()))
    gone = [schema.names[at] for at in dropped]
    schema = arrow.schema([field for at, field in enumerate(schema) if at not in dropped])
    notes.pop(b"org.apache.spark.sql.parquet.row.metadata", None)
    with suppress(KeyError, ValueError):
        pandas = json.loads(notes[b"pandas"])
        pandas["columns"] = [column for column in pandas["columns"] if column["field_name"] not in gone]
        pandas["index_columns"] = [column for column in pandas["index_columns"] if column not in gone]
        for column in (column for column in pandas["columns"] if column["field_name"] in names):
            column.update(pandas_type="unicode", numpy_type="object", metadata=None)
        notes[b"pandas"] = json.dumps(pandas)
    return schema.with_metadata(notes)
