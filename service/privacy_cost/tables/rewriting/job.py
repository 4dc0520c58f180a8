"""What a copy of a table is asked to replace."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple, Protocol

from ...definitions.messages import Message
from ...definitions.names import folded
from ..engine import Progress
from ..errors import TableError
from ..formats.headers import find_columns


class Coded(NamedTuple):
    """Each row's cells are `values[codes[row]]`."""

    values: Sequence[tuple[str, ...]]
    codes: Any

    @classmethod
    def of(cls, columns: Sequence[Sequence[str]], read: Callable[[str], str] = str) -> "Coded":
        rows: Sequence[Any] = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
        position = dict(zip(set(rows), count()))
        values = [tuple(map(read, [row] if len(columns) == 1 else row)) for row in position]
        return cls(values, list(map(position.__getitem__, rows)))

    def column(self, at: int, written: Callable[[str], str] = str) -> Iterable[str]:
        return map([written(values[at]) for values in self.values].__getitem__, self.codes.tolist())


class Observer(Protocol):
    """Is shown some rows of each batch, as they were."""

    def rows_wanted(self, width: int) -> int: ...

    def observe(self, wanted: Sequence[str], others: Mapping[str, str]) -> None: ...


@dataclass(frozen=True)
class Job:
    columns: Sequence[str]
    person: str | None
    dropped: Sequence[str]
    replace: Callable[[Coded, Sequence[str] | None], Coded]
    """From a batch of the columns' cells, and of the person's, to the new cells."""
    is_value: Callable[[Sequence[str]], bool]
    """Whether these are cells that must not stay in the copy."""
    mentions_a_value: Callable[[str], bool]
    observer: Observer
    encoding: str | None = None
    no_header: bool = False
    progress: Progress | None = None

    @property
    def wanted(self) -> list[str]:
        return [*self.columns, *([] if self.person is None else [self.person])]

    def positions(self, titles: Sequence[str], advice: Message | None = None) -> list[int]:
        """Of the columns, and then of any person."""
        found = find_columns(self.wanted, titles, advice)
        for name, (first, *_) in zip(self.columns, found, strict=False):
            if sum(folded(title) == folded(titles[first]) for title in titles) > 1:
                raise TableError(
                    "Two columns are called {name!r}, and the other would stay as it is. Remove one.", name=name
                )
        return [first for first, *_ in found]

    def dropped_positions(self, titles: Sequence[str]) -> set[int]:
        """Of every column with such a title."""
        names = _titles_of(titles)
        find_columns(self.dropped, names)
        return {at for at, name in enumerate(names) if folded(name) in map(folded, self.dropped)}

    def show(self, titles: Sequence[str], positions: Sequence[int], rows: Iterable[Sequence[str]]) -> None:
        unseen = {*positions, *self.dropped_positions(titles)}
        others = [(at, title) for at, title in enumerate(_titles_of(titles)) if at not in unseen]
        for row in rows:
            if len(row) > max(positions):
                self.observer.observe(
                    [row[at] for at in positions], {title: row[at] for at, title in others if at < len(row)}
                )

    def report(self, before: int, after: int) -> None:
        if self.progress and after // 5_000_000 > before // 5_000_000:
            self.progress(f"Copying: {after:,} rows")


def _titles_of(titles: Sequence[str]) -> list[str]:
    """A column with no title is called by its number."""
    return [title or f"column {at + 1}" for at, title in enumerate(titles)]
