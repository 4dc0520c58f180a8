"""Reading rows one by one, forgivingly, into one clean CSV file."""

import csv
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..definitions.messages import Message
from .columns import find_columns, folded, unlike_twins
from .engine import Progress
from .errors import TableError, note

HEADER_SEARCH_ROWS = 100


class Header(NamedTuple):
    row: int
    """-1 where there is none."""
    titles: list[str]
    matches: int

    @property
    def advice(self) -> Message:
        """For a column that is not found."""
        if self.row < 0:
            return Message(" With `no_header=True` they are called by their numbers.")
        numbers = any(title.strip().lstrip("-").replace(".", "", 1).isdecimal() for title in self.titles)
        advice = " If that row is data, give `no_header=True` and call the columns 1, 2, 3 and so on."
        return Message(advice if numbers or not self.matches else "")


def find_header(rows: Iterable[list[str]], wanted: Sequence[str], no_header: bool = False) -> Header:
    """The first row that names the most of the wanted columns; any rows above it are a title."""
    names, top = set(map(folded, wanted)), list(islice(rows, HEADER_SEARCH_ROWS))
    if not any(map(any, top)):
        raise TableError("The table is empty.")
    if no_header:
        ((width, _),) = Counter(len(row) for row in top if any(row)).most_common(1)
        titles = [str(number + 1) for number in range(width)]
        return Header(-1, titles, len(names.intersection(titles)))
    headers = [Header(index, row, len(names.intersection(map(folded, row)))) for index, row in enumerate(top)]
    return max(headers, key=lambda header: (header.matches, 0 if header.matches else len(header.titles)))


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
    found, short, repeated = find_columns(wanted, header.titles, header.advice), 0, 0
    if header.row >= 0 and all(name.isdecimal() for name in wanted) and _reads_like_data(header):
        raise TableError("Row {number} is no header.{advice}", number=header.row + 1, advice=header.advice)
    positions = [first for first, *_ in found]
    twins = [(name, columns) for name, columns in zip(wanted, found, strict=True) if len(columns) > 1]
    width = max(index + 1 for index, title in enumerate(header.titles) if title.strip())
    with target.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        for number, row in enumerate(islice(rows, header.row + 1, None), header.row + 2):
            if progress and number % 500_000 == 0:
                progress(f"Reading: {number:,} rows")
            if not "".join(row).strip():
                continue
            if row == header.titles and header.row >= 0:
                repeated += 1
                continue
            if not ragged and "".join(row[len(header.titles) :]).strip():
                raise TableError(
                    "Row {number:,} has {length} cells, and the {usual} {count}. Put quotes around values that hold "
                    "the delimiter, such as decimal commas.",
                    number=number,
                    length=len(row),
                    usual="others" if header.row < 0 else "header",
                    count=len(header.titles),
                )
            short += len(row) < width and not ragged
            row += [""] * (width - len(row))
            for name, columns in twins:
                if len({row[at].strip() for at in columns}) > 1:
                    raise unlike_twins(name, len(columns))
            writer.writerow([row[position].strip() for position in positions])
    if short:
        note("{short:,} rows have fewer cells than the header; the last ones were read as empty.", short=short)
    if repeated:
        note("The header is repeated in {repeated:,} rows, which were not counted.", repeated=repeated)


def _reads_like_data(header: Header) -> bool:
    """Columns that are really called by numbers count up, as pandas writes them."""
    numbers = [int(title) for title in header.titles if title.strip().isdecimal()]
    return header.row > 0 or numbers != sorted(set(numbers))
