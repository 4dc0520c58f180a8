"""CSV, TSV, Parquet, JSON Lines and .xlsx files."""

import glob
import shutil
import tempfile
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .aggregation import Aggregation
from .cells import Row, aliases
from .columns import check_unused, find_columns, folded
from .containers import PARQUET, ZIP, parquet_files, start_of, unpacked
from .delimited import checked_rows, text_header
from .encodings import detect_encoding, holds_json_lines, opening_of
from .engine import DuckDB, Progress, connection
from .errors import TableError, note, optional_module
from .numbers import LIKE_THOUSANDS, with_plain_numbers
from .populations import population_from
from .records import Header, write_clean
from .sql.phrases import identifier, literal
from .workbooks import Sheet

# Below this the forgiving reader is fast enough; above it DuckDB's strict, parallel one is tried first.
DIRECT_READ_BYTES = 2_000_000


def aggregate_file(
    path: str | Path,
    aggregation: Aggregation,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    no_header: bool = False,
    progress: Progress | None = None,
) -> Row:
    """A file, or a folder of Parquet files, as a `population`. Its format is recognised from its content.

    `progress` gets a line now and then.
    """
    path = Path(path)
    if not (path.is_file() or path.is_dir()):
        raise TableError(f"{path} is not a file." if path.exists() else f"There is no file {path}.")
    if decimal not in (None, ".", ","):
        raise TableError("The decimal mark is . or ,")
    with connection("files", progress) as engine, tempfile.TemporaryDirectory(prefix="privacy-cost-") as scratch:
        (unpacking := Path(scratch) / "unpacked").mkdir()
        content = path if path.is_dir() else unpacked(path, unpacking)
        reader = _Reader(
            engine, content, aggregation, Path(scratch) / "clean", sheet, encoding, decimal, no_header, progress
        )
        try:
            engine.prepare_for(aggregation)
            return reader.read()
        except UnicodeError as error:
            raise TableError(
                "{file} cannot be decoded ({cause}). Give its `encoding`.", file=path.name, cause=error
            ) from None
        except optional_module("duckdb", "files").Error as error:
            raise TableError(
                "{file} cannot be read: {cause}", file=path.name, cause=str(error).splitlines()[0]
            ) from None


def load_whole(
    engine: DuckDB,
    path: Path,
    aggregation: Aggregation,
    scratch: Path,
    encoding: str | None = None,
    no_header: bool = False,
    **_: str,
) -> list[str]:
    """Every column of a Parquet or delimited file, as the table `people`. Gives their titles."""
    if path.is_file() and start_of(path).startswith(PARQUET):
        source = f"SELECT * FROM read_parquet({location(path)}, hive_partitioning = false)"
    elif path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt"):
        encoding = detect_encoding(path, encoding)
        delimiter, header = text_header(path, encoding, aggregation.columns, no_header)
        with closing(checked_rows(path, encoding, delimiter, header, aggregation)) as rows:
            titles = [title if title.strip() else f"column {at + 1}" for at, title in enumerate(header.titles)]
            write_clean(rows, header._replace(titles=titles), titles, scratch / "whole", None, ragged=False)
        named = ", ".join(f"cell_{at} AS {identifier(title)}" for at, title in enumerate(titles))
        source = f"SELECT {named} FROM {_csv_source(scratch / 'whole', len(titles), ',', header=False)}"
    else:
        raise TableError(
            "A sample is drawn from one .csv, .tsv, .txt or Parquet file. Save {file} as one of those.", file=path.name
        )
    engine.database.execute(f"CREATE TABLE people AS {source}")
    return list(engine.database.table("people").columns)


def location(path: Path) -> str:
    """DuckDB reads a path as a pattern, and one with a scheme as a URL."""
    return literal(glob.escape(str(path.resolve())))


@dataclass(frozen=True)
class _Reader:
    engine: DuckDB
    path: Path
    aggregation: Aggregation
    scratch: Path
    sheet: str | None
    encoding: str | None
    decimal: str | None
    no_header: bool
    progress: Progress | None

    def read(self) -> Row:
        start = PARQUET if self.path.is_dir() else start_of(self.path)
        if self.sheet is not None and not start.startswith(ZIP):
            raise TableError("`sheet` is for workbooks, and {file} is not one.", file=self.path.name)
        if start.startswith((ZIP, PARQUET)):
            if self.encoding is not None:
                note("`encoding` is not used: {file} is not a text file.", file=self.path.name)
            return self._workbook() if start.startswith(ZIP) else self._parquet()
        encoding = detect_encoding(self.path, self.encoding)
        if holds_json_lines(self.path, encoding):
            return self._json_lines(encoding)
        return self._delimited(encoding, padded_quotes=' "' in opening_of(self.path, encoding))

    def _parquet(self) -> Row:
        self._require_names()
        files = parquet_files(self.path) if self.path.is_dir() else [self.path]
        listed, database = f"[{', '.join(map(location, files))}]", self.engine.database
        partitioned = any("=" in str(file.parent.relative_to(self.path)) for file in files if file != self.path)
        partitions = "true, hive_types_autocast = false" if partitioned else "false"
        source = f"read_parquet({listed}, union_by_name = true, hive_partitioning = {partitions})"
        schema = database.execute(f"DESCRIBE FROM {source}").fetchall()
        titles = [column[0] for column in schema]
        positions = [first for first, *_ in find_columns(self.aggregation.columns, titles)]
        # A file without a column would give it as empty, and its people would count as nonrespondents.
        for name, count in database.execute(
            f"SELECT lower(name), count(DISTINCT file_name) FROM parquet_schema({listed}) GROUP BY 1"
        ).fetchall():
            if count < len(files) and name in (titles[at].lower() for at in positions):
                raise TableError(
                    "Column {name!r} is in only {count} of the {files} files.", name=name, count=count, files=len(files)
                )
        typed = {
            name for name, at in zip(self.aggregation.columns, positions, strict=True) if schema[at][1] != "VARCHAR"
        }
        # DuckDB 1.4.0 reads Hive's name for an empty partition as a value, and can't bind a position in NULLIF.
        text = "CASE WHEN #{0} <> '__HIVE_DEFAULT_PARTITION__' THEN #{0} END" if partitioned else "#{}"
        cells = [(text if schema[at][1] == "VARCHAR" else "#{}").format(at + 1) for at in positions]
        return self._aggregate(source, cells, titles, typed)

    def _workbook(self) -> Row:
        with self.path.open("rb") as file:
            sheet = Sheet(file, self.path, self.sheet, self.aggregation.columns, self.no_header)
            with closing(sheet.rows(self.aggregation.numeric_columns)) as rows:
                return self._row_by_row(rows, sheet.header, ragged=True)

    def _delimited(self, encoding: str, padded_quotes: bool) -> Row:
        delimiter, header = text_header(self.path, encoding, self.aggregation.columns, self.no_header)
        found = find_columns(self.aggregation.columns, header.titles, header.advice)
        large = self.path.stat().st_size > DIRECT_READ_BYTES
        if large and encoding.startswith("utf-8") and header.row <= 0 and delimiter != " " and not padded_quotes:
            # Whatever the strict reader stumbles on, the forgiving one either reads or explains by row.
            with suppress(optional_module("duckdb", "files").Error):
                source = _csv_source(self.path, len(header.titles), delimiter, header=header.row == 0)
                cells = [f"cell_{first}" for first, *_ in found]
                return self._aggregate(f"{source} WHERE {_tidy_rows(header, found)}", cells, header.titles)
        with closing(checked_rows(self.path, encoding, delimiter, header, self.aggregation)) as rows:
            return self._row_by_row(rows, header, ragged=False)

    def _row_by_row(self, rows: Iterable[list[str]], header: Header, ragged: bool) -> Row:
        wanted = self.aggregation.columns
        write_clean(rows, header, wanted, self.scratch, self.progress, ragged=ragged)
        source = _csv_source(self.scratch, len(wanted), ",", header=False)
        return self._aggregate(source, [f"cell_{at}" for at in range(len(wanted))], header.titles)

    def _json_lines(self, encoding: str) -> Row:
        self._require_names()
        path = self.path
        if encoding != "utf-8":
            with path.open(encoding=encoding) as original, self.scratch.open("w", encoding="utf-8") as copy:
                shutil.copyfileobj(original, copy)
            path = self.scratch
        source = f"read_json_objects({location(path)}, format = 'auto', hive_partitioning = false)"
        listing = f"SELECT DISTINCT unnest(json_keys(json)) FROM {source}"
        keys, cells = sorted(key for (key,) in self.engine.database.execute(listing).fetchall()), []
        for name in self.aggregation.columns:
            # Each line has keys of its own, so every spelling of a name is that column.
            spellings = sorted((key for key in keys if folded(key) == folded(name)), key=lambda key: key != name)
            find_columns([name], spellings[:1] or keys)
            numeric = name in self.aggregation.numeric_columns
            cells.append(f"coalesce({', '.join(_json_value(key, numeric) for key in spellings)})")
        return self._aggregate(source, cells, keys)

    def _require_names(self) -> None:
        if self.no_header:
            raise TableError(
                "`no_header=True` is for text and workbooks, and the columns of {file} have names.", file=self.path.name
            )

    def _aggregate(self, source: str, cells: list[str], titles: Sequence[str], typed: Collection[str] = ()) -> Row:
        aggregation, database = self.aggregation, self.engine.database
        picks = ", ".join(f"{cell} AS {alias}" for cell, alias in zip(cells, aliases(aggregation), strict=True))
        database.execute(f"CREATE OR REPLACE VIEW file_rows AS SELECT {picks} FROM {source}")
        plain = with_plain_numbers(database, "file_rows", aggregation, typed, self.decimal)
        population = population_from(f"({plain})", aggregation, self.engine)
        if self.decimal is not None and set(aggregation.numeric_columns) <= set(typed):
            note("`decimal` is not used: no column that was read holds numbers as text.")
        check_unused(aggregation, titles)
        return population


def _json_value(key: str, numeric: bool) -> str:
    pointer = literal("/" + key.replace("~", "~0").replace("/", "~1"))
    text = f"json_extract_string(json, {pointer})"
    # A JSON number is never thousands, and one more digit says so.
    sure = f"regexp_full_match({text}, '{LIKE_THOUSANDS}') AND json_type(json, {pointer}) = 'DOUBLE'"
    return f"CASE WHEN {sure} THEN {text} || '0' ELSE {text} END" if numeric else text


def _tidy_rows(header: Header, found: list[list[int]]) -> str:
    """A condition that keeps the rows that are not blank, and fails on any that needs the forgiving reader."""
    first, cells = f"cell_{found[0][0]}", [f"cell_{index}" for index in range(len(header.titles))]
    untidy = [f"contains({cell}, chr({code}))" for cell in cells for code in (10, 13)]
    untidy += [f"cell_{twin} IS DISTINCT FROM cell_{original}" for original, *twins in found for twin in twins]
    untidy += [f"{first} = {literal(header.titles[found[0][0]])}"] if header.row == 0 else []
    filled = f"trim({first}) <> '' OR trim(concat({', '.join(cells)})) <> ''"
    return f"CASE WHEN {' OR '.join(untidy)} THEN error('an untidy row') ELSE {filled} END"


def _csv_source(path: Path, width: int, delimiter: str, header: bool) -> str:
    columns = ", ".join(f"'cell_{index}': 'VARCHAR'" for index in range(width))
    return (
        f"read_csv({location(path)}, columns = {{{columns}}}, header = {header}, delim = {literal(delimiter)}, "
        "quote = '\"', escape = '\"', auto_detect = false, strict_mode = true, hive_partitioning = false)"
    )
