"""CSV, TSV, Parquet, JSON Lines and .xlsx files."""

import glob
import shutil
import tempfile
from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from .aggregation import Aggregation, find_columns, folded
from .encodings import detect_encoding
from .engine import VIEW, Progress, aggregate_view, connection, literal
from .errors import TableError, optional_module
from .numbers import number_expression
from .records import HEADER_SEARCH_ROWS, find_header, sheet_rows, text_header, text_rows, write_clean
from .results import Row, aliases

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Below this the forgiving reader is fast enough; above it DuckDB's strict, parallel one is tried first.
DIRECT_READ_BYTES = 2_000_000
_UNREADABLE = {b"\xd0\xcf\x11\xe0": "an old .xls or a password-protected workbook", b"\x1f\x8b": "compressed"}


def aggregate_file(
    path: str | Path,
    aggregation: Aggregation,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    progress: Progress | None = None,
) -> Row:
    """A file as a `population`. Its format is told from its content; `progress` gets a line now and then."""
    path = Path(path)
    if not path.is_file():
        raise TableError(f"{path} is not a file." if path.exists() else f"There is no file {path}.")
    with connection("files", progress) as database, tempfile.TemporaryDirectory(prefix="privacy-cost-") as scratch:
        reader = _Reader(database, path, aggregation, Path(scratch) / "clean", decimal, progress)
        try:
            return reader.read(sheet, encoding)
        except UnicodeError as error:
            raise TableError(f"{path.name} cannot be decoded ({error}). Give its --encoding.") from None
        except optional_module("duckdb", "files").Error as error:
            raise TableError(f"{path.name} cannot be read: {str(error).splitlines()[0]}") from None


def _location(path: Path) -> str:
    """DuckDB reads a path as a pattern, and one with a scheme as a URL."""
    return literal(glob.escape(str(path.resolve())))


@dataclass(frozen=True)
class _Reader:
    database: "DuckDBPyConnection"
    path: Path
    aggregation: Aggregation
    scratch: Path
    decimal: str | None
    progress: Progress | None

    def read(self, sheet: str | None, encoding: str | None) -> Row:
        with self.path.open("rb") as file:
            start = file.read(4)
        for signature, kind in _UNREADABLE.items():
            if start.startswith(signature):
                raise TableError(f"{self.path.name} is {kind}. Save it as plain CSV, Parquet or .xlsx.")
        if start == b"PK\x03\x04":
            return self._workbook(sheet)
        if sheet is not None:
            raise TableError(f"--sheet is for workbooks, and {self.path.name} is not one.")
        if start == b"PAR1":
            return self._parquet()
        encoding = detect_encoding(self.path, encoding)
        with self.path.open(encoding=encoding) as text:
            opening = text.read(65536).lstrip("\ufeff \t\r\n")
        if not opening:
            raise TableError("The table is empty.")
        if opening.startswith("{") or self.path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
            return self._json_lines(encoding)
        return self._delimited(encoding, padded_quotes=' "' in opening)

    def _parquet(self) -> Row:
        source = f"read_parquet({_location(self.path)}, hive_partitioning = false)"
        schema = self.database.execute(f"DESCRIBE FROM {source}").fetchall()
        positions = find_columns(self.aggregation.columns, [column[0] for column in schema])
        typed = {
            name for name, at in zip(self.aggregation.columns, positions, strict=True) if schema[at][1] != "VARCHAR"
        }
        return self._aggregate(source, [f"#{position + 1}" for position in positions], typed=typed)

    def _workbook(self, sheet: str | None) -> Row:
        wanted = self.aggregation.columns
        with closing(sheet_rows(self.path, sheet, wanted)) as rows:
            top = list(islice(rows, HEADER_SEARCH_ROWS))
            write_clean(chain(top, rows), find_header(top, wanted), wanted, self.scratch, self.progress, ragged=True)
        return self._cleaned(".")

    def _delimited(self, encoding: str, padded_quotes: bool) -> Row:
        wanted = self.aggregation.columns
        delimiter, header = text_header(self.path, encoding, wanted)
        positions = find_columns(wanted, header.titles)
        # Semicolons come from places where 1.234 is as likely to be thousands.
        usual = None if delimiter == ";" else "."
        large = self.path.stat().st_size > DIRECT_READ_BYTES
        if large and encoding.startswith("utf-8") and header.row == 0 and not padded_quotes:
            # Whatever the strict reader stumbles on, the forgiving one either reads or explains by row.
            with suppress(optional_module("duckdb", "files").Error):
                source = _csv_source(self.path, len(header.titles), delimiter, header=True)
                cells = ", ".join(f"cell_{index}" for index in range(len(header.titles)))
                filled = f"trim(cell_{positions[0]}) <> '' OR trim(concat({cells})) <> ''"
                repeated = f"cell_{positions[0]} = {literal(header.titles[positions[0]])}"
                kept = f"CASE WHEN {repeated} THEN error('a second header') ELSE {filled} END"
                return self._aggregate(f"{source} WHERE {kept}", [f"cell_{at}" for at in positions], usual)
        with closing(text_rows(self.path, encoding, delimiter)) as rows:
            write_clean(rows, header, wanted, self.scratch, self.progress, ragged=False)
        return self._cleaned(usual)

    def _cleaned(self, usual: str | None) -> Row:
        width = len(self.aggregation.columns)
        return self._aggregate(
            _csv_source(self.scratch, width, ",", header=False), [f"cell_{at}" for at in range(width)], usual
        )

    def _json_lines(self, encoding: str) -> Row:
        path = self.path
        if encoding != "utf-8":
            with path.open(encoding=encoding) as original, self.scratch.open("w", encoding="utf-8") as copy:
                shutil.copyfileobj(original, copy)
            path = self.scratch
        source = f"read_json_objects({_location(path)}, format = 'auto', hive_partitioning = false)"
        keys = sorted(
            key for (key,) in self.database.execute(f"SELECT DISTINCT unnest(json_keys(json)) FROM {source}").fetchall()
        )
        cells = []
        for name in self.aggregation.columns:
            # Each line has keys of its own, so every spelling of a name is that column.
            spellings = sorted((key for key in keys if folded(key) == folded(name)), key=lambda key: key != name)
            find_columns([name], spellings[:1] or keys)
            pointers = (literal("/" + key.replace("~", "~0").replace("/", "~1")) for key in spellings)
            cells.append(f"coalesce({', '.join(f'json_extract_string(json, {pointer})' for pointer in pointers)})")
        return self._aggregate(source, cells)

    def _aggregate(self, source: str, cells: list[str], usual: str | None = ".", typed: Collection[str] = ()) -> Row:
        names = aliases(self.aggregation)
        picks = ", ".join(f"{cell} AS {alias}" for cell, alias in zip(cells, names, strict=True))
        self.database.execute(f"CREATE OR REPLACE VIEW pc_file AS SELECT {picks} FROM {source}")
        fields = [
            f"{number_expression(self.database, 'pc_file', alias, name, self.decimal, usual)} AS {alias}"
            if name in self.aggregation.numeric_columns and name not in typed
            else alias
            for name, alias in zip(self.aggregation.columns, names, strict=True)
        ]
        self.database.execute(f"CREATE OR REPLACE VIEW {VIEW} AS SELECT {', '.join(fields)} FROM pc_file")
        return aggregate_view(self.database, self.aggregation)


def _csv_source(path: Path, width: int, delimiter: str, header: bool) -> str:
    columns = ", ".join(f"'cell_{index}': 'VARCHAR'" for index in range(width))
    return (
        f"read_csv({_location(path)}, columns = {{{columns}}}, header = {header}, delim = {literal(delimiter)}, "
        "quote = '\"', escape = '\"', auto_detect = false, strict_mode = true, hive_partitioning = false)"
    )
