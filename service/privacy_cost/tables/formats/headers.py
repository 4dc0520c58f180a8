"""Finding the header, below any title, and the columns that were asked for."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import NamedTuple, TypeAlias

from ...definitions.messages import Message
from ...definitions.names import folded, listed_titles
from ..errors import TableError

Record: TypeAlias = tuple[int, list[str], list[str]]
"""A row's first line number, its cells, and the lines of text that it was made from."""
Fit: TypeAlias = Callable[[Sequence[str]], float]
"""The share of the wanted columns that some titles have."""
HEADER_SEARCH_ROWS = 100


class Header(NamedTuple):
    row: int
    """How many rows stand above it; -1 where there is none."""
    titles: list[str]
    fit: float

    @property
    def advice(self) -> Message:
        """For a column that is not found."""
        if self.row < 0:
            return Message(" With `no_header=True` they are called by their numbers.")
        numbers = any(title.strip().lstrip("-").replace(".", "", 1).isdecimal() for title in self.titles)
        advice = " If that row is data, give `no_header=True` and call the columns 1, 2, 3 and so on."
        return Message(advice if numbers or not self.fit else "")

    @property
    def width(self) -> int:
        return max(index + 1 for index, title in enumerate(self.titles) if title.strip())

    def is_repeated_in(self, row: list[str]) -> bool:
        return self.row >= 0 and row == self.titles

    def columns(self, wanted: Sequence[str]) -> list[list[int]]:
        return find_columns(wanted, self.titles, self.advice)


def fit_to(wanted: Sequence[str]) -> Fit:
    names = set(map(folded, wanted))
    return lambda titles: len(names.intersection(map(folded, set(titles)))) / len(names)


def find_header(records: Iterable[Record], fit: Fit, no_header: bool = False) -> Header:
    """The first row that fits best or, if none fits at all, the widest."""
    rows = ((index, row) for index, (_, row, _) in enumerate(islice(records, HEADER_SEARCH_ROWS)) if any(row))
    if no_header:
        widths = Counter(len(row) for _, row in rows).most_common(1)
        rows = ((-1, [str(number + 1) for number in range(width)]) for width, _ in widths)
    headers = (Header(index, row, fit(row)) for index, row in rows)
    best = max(headers, key=lambda header: (header.fit, 0 if header.fit else len(header.titles)), default=None)
    if best:
        return best
    raise TableError("The table is empty.")


def find_columns(wanted: Sequence[str], header: Sequence[str], advice: Message | None = None) -> list[list[int]]:
    """The positions of each column, and of any twins: by its exact name, or else ignoring case and spaces."""
    positions = []
    for name in wanted:
        found = [index for index, title in enumerate(header) if title == name]
        found = found or [index for index, title in enumerate(header) if folded(title) == folded(name)]
        if not found:
            close = get_close_matches(name, header, 1)
            hint = (
                f"Did you mean {close[0]!r}?"
                if close and not (advice and advice.template)
                else f"The columns are: {listed_titles(header)}."
            )
            raise TableError("There is no column {name!r}. {hint}{advice}", name=name, hint=hint, advice=advice or "")
        positions.append(found)
    return positions


def unlike_twins(name: str, count: int) -> TableError:
    return TableError(
        "{count} columns are called {name!r}, and they differ. Rename all but one.", count=count, name=name
    )
