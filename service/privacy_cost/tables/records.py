"""A table of people row by row, forgivingly, into one clean CSV file."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from ..definitions.metrics import NO, YES
from ..definitions.numbers import canonical
from ..schemas.common import Notice, notice
from .aggregation import Aggregation
from .engine import Progress
from .errors import TableError
from .formats.headers import Header, Record, unlike_twins

_MOST_LINES_NAMED = 5
_MOST_CLASSES = 1000
_NUMBER = re.compile(r"[+-]?[\d.,]+(e[+-]?\d+)?%?")


def data_rows(records: Iterable[Record], header: Header) -> Iterator[tuple[int, list[str]]]:
    """The rows below the header with their line numbers, without blank rows and repeats of the header."""
    for number, row, _ in islice(records, header.row + 1, None):
        if "".join(row).strip() and not header.is_repeated_in(row):
            yield number, row


def write_clean(
    records: Iterable[Record],
    header: Header,
    wanted: Sequence[str],
    watched: Sequence[int],
    target: Path,
    progress: Progress | None,
    ragged: bool,
) -> list[Notice]:
    """Writes the wanted columns of the `data_rows`, and then the `watched` positions. Only a spreadsheet's rows may
    be `ragged`."""
    found = header.columns(wanted)
    width = header.width
    short_rows = 0
    short_lines = []
    repeated_headers = 0
    if header.row >= 0 and all(name.isdecimal() for name in wanted) and _reads_like_data(header):
        raise TableError("Row {number} is no header.{advice}", number=header.row + 1, advice=header.advice)
    positions = [*(first for first, *_ in found), *watched]
    twins = [(name, columns) for name, columns in zip(wanted, found, strict=True) if len(columns) > 1]
    with target.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        for number, row, _ in islice(records, header.row + 1, None):
            if header.is_repeated_in(row):
                repeated_headers += 1
                continue
            if not "".join(row).strip():
                continue
            if progress and number % 500_000 == 0:
                progress(f"Reading: {number:,} rows")
            if not ragged and "".join(row[len(header.titles) :]).strip():
                raise TableError(
                    "Row {number:,} has {length} cells, and the {usual} {count}. Put quotes around values that hold "
                    "the delimiter, such as decimal commas.",
                    number=number,
                    length=len(row),
                    usual="others" if header.row < 0 else "header",
                    count=len(header.titles),
                )
            if len(row) < width and not ragged:
                short_rows += 1
                if short_rows <= _MOST_LINES_NAMED:
                    short_lines.append(str(number))
            row += [""] * (width - len(row))
            for name, columns in twins:
                if len({row[at].strip() for at in columns}) > 1:
                    raise unlike_twins(name, len(columns))
            writer.writerow([row[position].strip() for position in positions])
    warnings = [notice("repeated_header", rows=repeated_headers)] if repeated_headers else []
    if short_rows:
        lines = ("lines " if short_rows > 1 else "line ") + ", ".join(short_lines)
        more = " and more" if short_rows > len(short_lines) else ""
        warnings.append(notice("short_rows", rows=short_rows, lines=lines + more))
    return warnings


def without_swallowed_rows(
    records: Iterable[Record], delimiter: str, header: Header, aggregation: Aggregation
) -> Iterator[Record]:
    """Two stray quotes make one cell of all the rows between them, and that is valid CSV. So of a row's lines only
    one may look like a row: of full width, with an outcome where the outcome goes."""
    outcome = aggregation.prediction or (*aggregation.numeric_outcomes, *aggregation.models)[0]
    ((position, *_),) = header.columns([outcome])
    width = header.width
    classes = {*YES, *NO}
    suspects = dict[tuple[str, ...], int]()
    for record in records:
        number, row, lines = record
        if len(lines) > 1 and len(suspects) < _MOST_CLASSES:
            split = (line.split(None if delimiter == " " else delimiter) for line in lines)
            values = [canonical(cells[position].strip().strip('"')) for cells in split if len(cells) >= width]
            if len(values) > 1:
                suspects.setdefault(tuple(values[:_MOST_CLASSES]), number)
        if len(classes) < _MOST_CLASSES and position < len(row) and row[position] not in classes:
            classes |= {row[position], canonical(row[position])}
        yield record
    numeric = outcome in aggregation.numeric_outcomes
    for outcomes, number in suspects.items():
        if sum(value in classes or bool(numeric and _NUMBER.fullmatch(value)) for value in outcomes) > 1:
            raise TableError(
                "A quote opens in line {number:,} and closes in a later one, so the rows between are read as one cell."
                " Remove the stray quotes or, if the cell really holds those lines, its line breaks.",
                number=number,
            )


def _reads_like_data(header: Header) -> bool:
    """Columns that are really called by numbers count up, as pandas writes them."""
    numbers = [int(title) for title in header.titles if title.strip().isdecimal()]
    return header.row > 0 or numbers != sorted(set(numbers))
