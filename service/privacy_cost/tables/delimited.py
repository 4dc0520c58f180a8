"""Delimited text, row by row."""

import csv
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from .aggregation import Aggregation
from .columns import find_columns
from .errors import TableError
from .records import Header, find_header
from .sql.classes import NO, YES
from .sql.phrases import canonical

_DELIMITERS = ",;\t|"
_MOST_CLASSES = 1000
_NUMBER = re.compile(r"[+-]?[\d.,]+(e[+-]?\d+)?")


def text_header(path: Path, encoding: str, wanted: Sequence[str], no_header: bool) -> tuple[str, Header]:
    """The delimiter, and the header. Spaces delimit only where nothing else does."""

    def header_by(delimiter: str) -> Header:
        with closing(text_rows(path, encoding, delimiter, strict=False)) as rows:
            return find_header(rows, wanted, no_header)

    found = {delimiter: header_by(delimiter) for delimiter in _DELIMITERS}
    if all(len(header.titles) == 1 for header in found.values()):
        found[" "] = header_by(" ")
    delimiter = max(found, key=lambda one: (found[one].matches, len(found[one].titles)))
    return delimiter, found[delimiter]


def text_rows(path: Path, encoding: str, delimiter: str, strict: bool = True) -> Generator[list[str], None, None]:
    return (row for row, _ in _records(path, encoding, delimiter, strict))


def checked_rows(
    path: Path, encoding: str, delimiter: str, header: Header, aggregation: Aggregation
) -> Generator[list[str], None, None]:
    """Two stray quotes make one cell of all the rows between them, and that is valid CSV. So of a row's lines only
    one may look like a row: of full width, with an outcome where the outcome goes."""
    outcome = aggregation.prediction or aggregation.value or ""
    ((position, *_),) = find_columns([outcome], header.titles, header.advice)
    width = max(index + 1 for index, title in enumerate(header.titles) if title.strip())
    classes, suspects, line_number = {*YES, *NO}, dict[tuple[str, ...], int](), 1
    for row, lines in _records(path, encoding, delimiter, strict=True):
        if len(lines) > 1 and len(suspects) < _MOST_CLASSES:
            split = (line.split(None if delimiter == " " else delimiter) for line in lines)
            if (
                len(values := [canonical(cells[position].strip().strip('"')) for cells in split if len(cells) >= width])
                > 1
            ):
                suspects.setdefault(tuple(values[:_MOST_CLASSES]), line_number)
        if len(classes) < _MOST_CLASSES and position < len(row) and row[position] not in classes:
            classes |= {row[position], canonical(row[position])}
        line_number += len(lines)
        yield row
    numeric = outcome in aggregation.numeric_outcomes
    for outcomes, number in suspects.items():
        if sum(value in classes or bool(numeric and _NUMBER.fullmatch(value)) for value in outcomes) > 1:
            raise TableError(
                "A quote opens in line {number:,} and closes in a later one, so the rows between are read as one cell."
                " Remove the stray quotes or, if the cell really holds those lines, its line breaks.",
                number=number,
            )


def _records(path: Path, encoding: str, delimiter: str, strict: bool) -> Iterator[tuple[list[str], list[str]]]:
    """Each row, with the lines that it was made from."""
    csv.field_size_limit(max(csv.field_size_limit(), 2**24))
    # Spaces after a closing quote are harmless, but the strict reader, which catches unclosed ones, refuses them.
    mark = re.escape(delimiter)
    padding = re.compile(rf'(?<=[^{mark}]") +(?={mark}|\r|\n|$)')
    used: list[str] = []

    def lines() -> Iterator[str]:
        for line in file:
            line = line.strip() + "\n" if delimiter == " " else padding.sub("", line) if '" ' in line else line
            used.append(line)
            yield line.lstrip("\ufeff").rstrip("\x1a")

    with path.open(encoding=encoding, newline="") as file:
        reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True, strict=strict)
        try:
            for row in reader:
                yield row, used
                used = []
        except csv.Error as error:
            if strict:
                first = reader.line_num - len(used) + 1
                raise TableError(
                    "Line {first:,} cannot be read ({cause}). Look for an unclosed quote.", first=first, cause=error
                ) from None
