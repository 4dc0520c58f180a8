"""A file of people as a table in DuckDB: CSV, TSV, Parquet, JSON Lines or .xlsx."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..definitions.names import folded
from ..schemas.common import notice
from .aggregation import Aggregation
from .cells import Table, aliases, unused_aliases
from .checks.unused_columns import HIDDEN, watched_columns
from .engine import DuckDB, Progress, connection
from .errors import TableError, naming_engine_errors, optional_module
from .formats.files import Format, TableFile
from .formats.headers import Header, Record, find_columns, fit_to
from .formats.parquet import ParquetTable, location
from .formats.text import decoding, records, text_header
from .formats.workbooks import Sheet
from .numbers import LIKE_THOUSANDS, numbers_as_text, with_plain_numbers
from .options import FileOptions
from .populations import read_columns
from .records import data_rows, without_swallowed_rows, write_clean
from .rows import Reading
from .sql.phrases import identifier, literal

# Below this the forgiving reader is fast enough; above it DuckDB's strict, parallel one is tried first.
DIRECT_READ_BYTES = 2_000_000
_SMALL_BYTES = 4_000_000


def read_file(path: Path, aggregation: Aggregation, options: FileOptions, progress: Progress | None) -> Reading:
    stored = TableFile.at(path, options.encoding)
    stored.check_sheet(options.sheet)
    if options.no_header and stored.format in (Format.PARQUET, Format.JSON):
        template = "`no_header=True` is for text and workbooks, and the columns of {file} have names."
        raise TableError(template, file=stored.name)
    stored.check_opening(aggregation.columns, options.no_header, _always_present(aggregation))
    with connection("files", progress) as engine, tempfile.TemporaryDirectory(prefix="privacy-cost-") as scratch:
        file, content = stored.unpacked(Path(scratch))
        engine.prepare_for(aggregation)
        reader = _Reader(engine, file, content, aggregation, Path(scratch) / "clean", options, progress)
        with naming_engine_errors(path.name):
            return reader.read().after(file.warnings)


def load_whole(engine: DuckDB, path: Path, aggregation: Aggregation, scratch: Path, options: FileOptions) -> list[str]:
    """Every column of a Parquet or delimited file, as the table `people`. Gives their titles."""
    file, content = TableFile.at(path, options.encoding).unpacked(scratch)
    if file.format is Format.PARQUET and path.is_file():
        source = f"SELECT * FROM {ParquetTable.at(content, engine.database).source}"
    elif file.format is Format.DELIMITED:
        delimiter, header = text_header(file.lines, fit_to(aggregation.columns), options.no_header)
        rows = without_swallowed_rows(records(file.lines(), delimiter), delimiter, header, aggregation)
        titles = [title if title.strip() else f"column {at + 1}" for at, title in enumerate(header.titles)]
        write_clean(rows, header._replace(titles=titles), titles, [], scratch / "whole", None, ragged=False)
        named = ", ".join(f"cell_{at} AS {identifier(title)}" for at, title in enumerate(titles))
        source = f"SELECT {named} FROM {_csv_source(scratch / 'whole', len(titles), ',', header=False)}"
    else:
        raise TableError("A sample is drawn from one CSV or Parquet file. Save {file} as one of those.", file=path.name)
    engine.database.execute(f"CREATE TABLE people AS {source}")
    return list(engine.database.table("people").columns)


def _always_present(aggregation: Aggregation) -> list[str]:
    """A line of JSON may leave out a key that it has no value for, but not the outcome, nor a true group."""
    if aggregation.missing_outcome:
        return []
    groups = aggregation.group if aggregation.keyed_by == "true_group" else []
    return groups + aggregation.outcome_columns


@dataclass(frozen=True)
class _Reader:
    engine: DuckDB
    file: TableFile
    path: Path
    aggregation: Aggregation
    scratch: Path
    options: FileOptions
    progress: Progress | None

    def read(self) -> Reading:
        match self.file.format:
            case Format.WORKBOOK:
                return self._workbook()
            case Format.PARQUET:
                return self._parquet()
            case Format.JSON:
                return self._json_lines()
        return self._delimited()

    def _parquet(self) -> Reading:
        table = ParquetTable.at(self.path, self.engine.database)
        positions = [first for first, *_ in find_columns(self.aggregation.columns, table.titles)]
        table.require_in_every_file(positions, self.engine.database)
        return self._read(Table(table.source, table.titles, self.engine), positions, table.cells)

    def _workbook(self) -> Reading:
        aggregation = self.aggregation
        with self.path.open("rb") as file:
            sheet = Sheet(file, self.file.name, self.options.sheet, fit_to(aggregation.columns), self.options.no_header)
            used = {at for twins in sheet.header.columns(aggregation.columns) for at in twins}
            numeric = {at for twins in sheet.header.columns(aggregation.numeric_columns) for at in twins}
            layout = sheet.layout(used)
            header = sheet.header
            width = len(header.titles)

            def rows() -> Iterator[Record]:
                for number, cells, lines in sheet.records(layout, numeric):
                    row = list(cells[:width])
                    if number in layout.hidden_rows and any(cells):
                        padding = [""] * (width - len(row))
                        row = [*row, *padding, "1"]
                    yield number, row, lines

            if layout.hidden_rows:
                header = header._replace(titles=[*header.titles, HIDDEN])
            return self._row_by_row(rows, header, sheet_filters=layout.filters).after(sheet.warnings)

    def _delimited(self) -> Reading:
        file = self.file
        delimiter, header = text_header(file.lines, fit_to(self.aggregation.columns), self.options.no_header)
        found = header.columns(self.aggregation.columns)

        def rows() -> Iterator[Record]:
            return without_swallowed_rows(records(file.lines(), delimiter), delimiter, header, self.aggregation)

        is_tidy = file.encoding.startswith("utf-8") and header.row <= 0 and delimiter in ",;\t|"
        if is_tidy and self.path.stat().st_size > DIRECT_READ_BYTES and ' "' not in file.opening[:65536]:
            # Whatever the strict reader stumbles on, the forgiving one either reads or explains by row.
            with suppress(optional_module("duckdb", "files").Error):
                source = _csv_source(self.path, len(header.titles), delimiter, header=header.row == 0)
                tidy = f"{source} WHERE {_tidy_rows(header, found)}"
                table = Table(tidy, header.titles, self.engine, line_numbers=_line_numbers(rows, header))
                cells = [f"cell_{at}" for at in range(len(header.titles))]
                return self._read(table, [first for first, *_ in found], cells)
        return self._row_by_row(rows, header)

    def _row_by_row(
        self, rows: Callable[[], Iterable[Record]], header: Header, sheet_filters: Sequence[str] = ()
    ) -> Reading:
        """Only the columns that will be looked at are copied."""
        found = header.columns(self.aggregation.columns)
        is_small = self.path.stat().st_size <= _SMALL_BYTES
        watched = watched_columns(header.titles, self.aggregation, is_small)
        ragged = self.file.format is Format.WORKBOOK
        warnings = write_clean(rows(), header, self.aggregation.columns, watched, self.scratch, self.progress, ragged)
        positions = [first for first, *_ in found]
        table = Table(
            source=_csv_source(self.scratch, len(positions + watched), ",", header=False),
            titles=header.titles,
            engine=self.engine,
            line_numbers=_line_numbers(rows, header),
            warnings=warnings,
            sheet_filters=sheet_filters,
        )
        cells = {position: f"cell_{at}" for at, position in enumerate(positions + watched)}
        return self._read(table, positions, cells, is_small)

    def _json_lines(self) -> Reading:
        path = self.path
        if self.file.encoding != "utf-8":
            with (
                decoding(self.file.name),
                path.open(encoding=self.file.encoding) as original,
                self.scratch.open("w", encoding="utf-8") as copy,
            ):
                shutil.copyfileobj(original, copy)
            path = self.scratch
        source = f"read_json_objects({location(path)}, format = 'auto', hive_partitioning = false)"
        listing = f"SELECT DISTINCT unnest(json_keys(json)) FROM {source}"
        keys = sorted(key for (key,) in self.engine.database.execute(listing).fetchall())
        cells = [_json_value(key, numeric=False) for key in keys]
        positions = []
        for name in self.aggregation.columns:
            # Each line has keys of its own, so every spelling of a name is that column.
            spellings = sorted((key for key in keys if folded(key) == folded(name)), key=lambda key: key != name)
            find_columns([name], spellings[:1] or keys)
            numeric = name in self.aggregation.numeric_columns
            positions.append(keys.index(spellings[0]))
            cells[positions[-1]] = f"coalesce({', '.join(_json_value(key, numeric) for key in spellings)})"
        return self._read(Table(source, keys, self.engine), positions, cells)

    def _read(
        self, table: Table, positions: list[int], cells: Sequence[str] | Mapping[int, str], is_small: bool = True
    ) -> Reading:
        """`positions` are those of the aggregation's columns, and `cells` has what to select for each position."""
        aggregation = self.aggregation
        database = self.engine.database
        watched = {table.titles[at]: at for at in watched_columns(table.titles, aggregation, is_small)}
        unused = unused_aliases(watched)
        named = zip([*positions, *watched.values()], [*aliases(aggregation).values(), *unused.values()], strict=True)
        picks = ", ".join(f"{cells[at]} AS {alias}" for at, alias in named)
        database.execute(f"CREATE OR REPLACE VIEW file_rows AS SELECT {picks} FROM {table.source}")
        plain = with_plain_numbers(database, "file_rows", aggregation, self.options.decimal)
        reading = read_columns(table._replace(source=plain, unused=unused), aggregation)
        if self.options.decimal is not None and not numbers_as_text(database, "file_rows", aggregation):
            reading.warnings.append(notice("unused_option.decimal"))
        return reading


def _line_numbers(rows: Callable[[], Iterable[Record]], header: Header) -> Callable[[list[int]], list[int]]:
    """From positions among the rows of data to lines, by reading the file again. Only an error needs that."""

    def lines_at(positions: list[int]) -> list[int]:
        numbers = enumerate((number for number, _ in islice(data_rows(rows(), header), max(positions))), 1)
        return [number for position, number in numbers if position in positions]

    return lines_at


def _json_value(key: str, numeric: bool) -> str:
    pointer = literal("/" + key.replace("~", "~0").replace("/", "~1"))
    text = f"json_extract_string(json, {pointer})"
    # A JSON number is never thousands, and one more digit says so.
    sure = f"regexp_full_match({text}, '{LIKE_THOUSANDS}') AND json_type(json, {pointer}) = 'DOUBLE'"
    return f"CASE WHEN {sure} THEN {text} || '0' ELSE {text} END" if numeric else text


def _tidy_rows(header: Header, found: list[list[int]]) -> str:
    """A condition that keeps the rows that are not blank, and fails on any that needs the forgiving reader."""
    first = f"cell_{found[0][0]}"
    cells = [f"cell_{index}" for index in range(len(header.titles))]
    untidy = [f"contains({cell}, chr({code}))" for cell in cells for code in (10, 13)]
    untidy += [f"cell_{twin} IS DISTINCT FROM cell_{original}" for original, *twins in found for twin in twins]
    if header.row == 0:  # The header may be repeated further down.
        untidy.append(f"{first} = {literal(header.titles[found[0][0]])}")
    filled = f"trim({first}) <> '' OR trim(concat({', '.join(cells)})) <> ''"
    return f"CASE WHEN {' OR '.join(untidy)} THEN error('an untidy row') ELSE {filled} END"


def _csv_source(path: Path, width: int, delimiter: str, header: bool) -> str:
    columns = ", ".join(f"'cell_{index}': 'VARCHAR'" for index in range(width))
    return (
        f"read_csv({location(path)}, columns = {{{columns}}}, header = {header}, delim = {literal(delimiter)}, "
        "quote = '\"', escape = '\"', auto_detect = false, strict_mode = true, hive_partitioning = false)"
    )
