"""Reading delimited text and spreadsheets row by row, forgivingly, into one clean CSV file."""

import csv
import re
import zipfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from .aggregation import find_columns, folded
from .engine import Progress
from .errors import TableError, optional_module
from .results import note

DELIMITERS = ",;\t|"
HEADER_SEARCH_ROWS = 100


class Header(NamedTuple):
    row: int
    titles: list[str]
    matches: int


def find_header(rows: Iterable[list[str]], wanted: Sequence[str]) -> Header:
    """The first row that names the most of the wanted columns; any rows above it are a title."""
    names = set(map(folded, wanted))
    headers = [
        Header(index, row, len(names.intersection(map(folded, row))))
        for index, row in enumerate(islice(rows, HEADER_SEARCH_ROWS))
    ]
    if not any(any(header.titles) for header in headers):
        raise TableError("The table is empty.")
    return max(headers, key=lambda header: (header.matches, 0 if header.matches else len(header.titles)))


def text_header(path: Path, encoding: str, wanted: Sequence[str]) -> tuple[str, Header]:
    """The delimiter, and the header."""
    found = {}
    for delimiter in DELIMITERS:
        with closing(text_rows(path, encoding, delimiter, strict=False)) as rows:
            found[delimiter] = find_header(rows, wanted)
    delimiter = max(found, key=lambda one: (found[one].matches, len(found[one].titles)))
    return delimiter, found[delimiter]


def text_rows(path: Path, encoding: str, delimiter: str, strict: bool = True) -> Generator[list[str], None, None]:
    csv.field_size_limit(max(csv.field_size_limit(), 2**24))
    # Spaces after a closing quote are harmless, but the strict reader, which catches unclosed ones, refuses them.
    mark = re.escape(delimiter)
    padding = re.compile(rf'(?<=[^{mark}]") +(?={mark}|\r|\n|$)')
    with path.open(encoding=encoding, newline="") as file:
        lines = (padding.sub("", line) if '" ' in line else line for line in file)
        reader = csv.reader(
            (line.lstrip("\ufeff").rstrip("\x1a") for line in lines),
            delimiter=delimiter,
            skipinitialspace=True,
            strict=strict,
        )
        try:
            yield from reader
        except csv.Error as error:
            if strict:
                raise TableError(
                    f"Line {reader.line_num:,} cannot be read ({error}). Look for an unclosed quote."
                ) from None


def sheet_rows(path: Path, sheet: str | None, wanted: Sequence[str]) -> Generator[list[str], None, None]:
    """The rows of the named sheet, or of the only one that has the columns."""
    openpyxl = optional_module("openpyxl", "files")
    with path.open("rb") as file:
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
            raise TableError(f"{path.name} is not a readable .xlsx workbook ({error}). Save it again.") from None
        sheets = [one for one in book.worksheets if sheet is None or folded(one.title) == folded(sheet)]
        if not sheets:
            raise TableError(f"There is no sheet {sheet!r}. The sheets are: {', '.join(map(repr, book.sheetnames))}.")
        matches = [_matches(one, wanted) for one in sheets]
        best = [one for one, count in zip(sheets, matches, strict=True) if count == max(matches)]
        if len(best) > 1 and max(matches) == len(wanted):
            raise TableError(
                f"Sheets {' and '.join(repr(one.title) for one in best)} all have the columns. Choose with --sheet."
            )
        yield from _cells(best[0])


def _matches(sheet: Any, wanted: Sequence[str]) -> int:
    try:
        return find_header(_cells(sheet), wanted).matches
    except TableError:
        return -1


def _cells(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some writers state too small a range, and the rows beyond it would be lost.
    for row in sheet.iter_rows(values_only=True):
        yield ["" if cell is None else str(cell) for cell in row]


def write_clean(
    rows: Iterable[list[str]],
    header: Header,
    wanted: Sequence[str],
    target: Path,
    progress: Progress | None,
    *,
    ragged: bool,
) -> None:
    """Write the wanted columns of every row that is not blank. Only a spreadsheet's rows may be `ragged`."""
    positions, short, repeated = find_columns(wanted, header.titles), 0, 0
    width = max(index + 1 for index, title in enumerate(header.titles) if title.strip())
    with target.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        for number, row in enumerate(islice(rows, header.row + 1, None), header.row + 2):
            if progress and number % 500_000 == 0:
                progress(f"Reading: {number:,} rows")
            if not "".join(row).strip():
                continue
            if row == header.titles:
                repeated += 1
                continue
            if not ragged and "".join(row[len(header.titles) :]).strip():
                raise TableError(
                    f"Row {number:,} has {len(row)} cells, and the header {len(header.titles)}. Put quotes around "
                    "values that hold the delimiter, such as decimal commas."
                )
            short += len(row) < width and not ragged
            writer.writerow([row[position].strip() if position < len(row) else "" for position in positions])
    if short:
        note(f"{short:,} rows have fewer cells than the header; the last ones were read as empty.")
    if repeated:
        note(f"The header is repeated in {repeated:,} rows, which were not counted.")
