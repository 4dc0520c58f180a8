"""A table of counts in a file of any format."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

from ..checks.unused_columns import filtered_rows
from ..errors import TableError, naming_engine_errors, optional_module
from ..formats.files import Format, TableFile
from ..formats.parquet import ParquetTable
from ..formats.workbooks import Sheet
from .layouts import Grid, NoCountsError, grid_of, has_form, is_query_result, starts_a_query_result

_MOST_ROWS = 1_000_000
_MOST_RESULT_BYTES = 2**23


def holds_query_result(file: TableFile) -> bool:
    if file.is_text:
        return starts_a_query_result(file.opening[: 2**14])
    if file.path is None or file.path.stat().st_size > _MOST_RESULT_BYTES:
        return False
    # Parquet keeps its titles as plain text, and looking for one is quicker than opening a database.
    if file.format is Format.PARQUET and file.path.is_file() and b"invalid_rows" not in file.path.read_bytes().lower():
        return False
    try:
        with _parquet(file.path) if file.format is Format.PARQUET else _sheet(file, file.path, None) as opened:
            titles = opened.header.titles if isinstance(opened, Sheet) else opened[0].titles
    except TableError:  # The reader of people will say what is wrong.
        return False
    return bool(has_form(titles)) and is_query_result(titles)


def typed_grid(stored: TableFile, sheet_name: str | None) -> Grid:
    """Of a workbook or Parquet."""
    with tempfile.TemporaryDirectory(prefix="privacy-cost-") as scratch:
        file, path = stored.unpacked(Path(scratch))
        return _parquet_grid(path) if file.format is Format.PARQUET else _sheet_grid(file, path, sheet_name)


def _sheet_grid(file: TableFile, path: Path, name: str | None) -> Grid:
    with _sheet(file, path, name) as sheet:
        if not sheet.header.fit:
            raise NoCountsError(sheet.header.titles)
        columns = range(len(sheet.header.titles))
        layout = sheet.layout(columns)
        grid = grid_of(sheet.records(layout, columns), sheet.header)
        hidden = [filtered_rows(len(layout.hidden_rows), layout.filters)] if layout.hidden_rows else []
        return grid._replace(warnings=sheet.warnings + hidden)


def _parquet_grid(path: Path) -> Grid:
    with _parquet(path) as (table, database):
        if not has_form(table.titles):
            raise NoCountsError(table.titles)
        rows = database.execute(f"SELECT {', '.join(table.cells)} FROM {table.source}").fetchmany(_MOST_ROWS + 1)
    if len(rows) > _MOST_ROWS:
        raise TableError("A table of counts has at most {limit:,} rows. Add them up first.", limit=_MOST_ROWS)
    return Grid(table.titles, [(at, _as_json(list(row))) for at, row in enumerate(rows, 1)], True, True)


def _as_json(cell: Any) -> Any:
    if isinstance(cell, list):
        return list(map(_as_json, cell))
    if isinstance(cell, Decimal):
        return int(cell) if cell == int(cell) else float(cell)
    if cell is None or cell != cell:  # NaN differs from itself.
        return None
    return cell if isinstance(cell, str | int | float) else str(cell)


@contextmanager
def _sheet(file: TableFile, path: Path, name: str | None) -> Iterator[Sheet]:
    with path.open("rb") as workbook:
        yield Sheet(workbook, file.name, name, has_form)


@contextmanager
def _parquet(path: Path) -> Iterator[tuple[ParquetTable, Any]]:
    duckdb = optional_module("duckdb", "files")
    with naming_engine_errors(path.name), duckdb.connect(config={"threads": 1}) as database:
        yield ParquetTable.at(path, database), database
