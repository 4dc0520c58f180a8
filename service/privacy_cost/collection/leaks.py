"""What the columns that stay as they are say of the group that is replaced."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from ..definitions.titles import names_a_head_count, names_an_identifier
from ..schemas.common import Notice, notice
from .domains import key_of

# So many cells are looked at first, and then a few rows of each batch, so that time and memory stay flat.
_FIRST_CELLS = 200_000
_MOST_CELLS = 600_000
_ROWS_PER_BATCH = 8
_NEARLY_ALL = 0.95
_LEAST_EVIDENCE = math.log(10_000)
_COST_OF_AN_EXCEPTION = 4.0


class LeakFinder:
    """For each of the other columns and each of its values, it counts the true groups of a sample of the rows."""

    def __init__(self, columns: Sequence[str], person: str | None, is_group: Callable[[Sequence[str]], bool]) -> None:
        self._columns = columns
        self._person = person
        self._is_group = is_group
        self._groups = defaultdict[str, Counter[tuple[str, tuple[str, ...]]]](Counter)
        self._persons = set[str]()
        self._cells = 0

    def rows_wanted(self, width: int) -> int:
        """Of the next batch."""
        return max((_FIRST_CELLS - self._cells) // width, _ROWS_PER_BATCH) if self._cells < _MOST_CELLS else 0

    def observe(self, wanted: Sequence[str], others: Mapping[str, str]) -> None:
        """`wanted` has a row's groups, and then any person. A person is looked at once, as they are randomized once."""
        groups = wanted[: len(self._columns)]
        person = wanted[len(self._columns) :]
        self._cells += len(wanted) + len(others)
        if self._is_group(groups) and self._persons.isdisjoint(person):
            self._persons.update(person)
            for title, value in others.items():
                if value.strip():
                    self._groups[title][value.strip()[:100], key_of(groups)] += 1

    def findings(self) -> Iterator[Notice]:
        for title, counts in self._groups.items():
            values = {value for value, _ in counts}
            name = _described(title)
            if names_a_head_count(title) and all(map(_is_whole_number, values)):
                yield notice("forgotten_count.copy", column=title)
            revealed = [column for at, column in enumerate(self._columns) if _reveals(title, counts, at)]
            identifies = names_an_identifier(title) or len(values) > 10 * len({groups for _, groups in counts})
            if revealed and identifies and self._person is None:
                yield notice("repeated_people.copy", name=name, title=title, column=revealed[0])
            elif revealed:
                yield notice("twin_column", name=name, title=title, column=revealed[0])


def _is_whole_number(text: str) -> bool:
    return text.replace(",", "").removesuffix(".0").isdecimal()


def _described(title: str) -> str:
    return f"pandas' index, the column {title!r}," if title.startswith("__index_level_") else f"Column {title!r}"


def _reveals(title: str, counts: Counter[tuple[str, tuple[str, ...]]], attribute: int) -> bool:
    """Whether the column repeats the attribute, or has values that single out most of one group, beyond chance."""
    by_value = defaultdict[str, Counter[str]](Counter)
    sizes = Counter[str]()
    for (value, groups), rows in counts.items():
        by_value[value][groups[attribute]] += rows
        sizes[groups[attribute]] += rows
    if len(sizes) > 1 and all(list(key_of([value])) == list(groups) for value, groups in by_value.items()):
        return True
    # A value's first row says nothing, since any value goes with some group.
    repeats = Counter[str]()
    singled_out = Counter[str]()
    evidence = defaultdict[str, float](float)
    for sharing in (counts for counts in by_value.values() if counts.total() > 1):
        ((commonest, rows),) = sharing.most_common(1)
        repeats.update(sharing)
        if rows >= _NEARLY_ALL * sharing.total():
            singled_out[commonest] += rows
            surprise = math.log(sizes.total() / sizes[commonest])
            evidence[commonest] += (rows - 1) * surprise - (sharing.total() - rows) * _COST_OF_AN_EXCEPTION
    if names_an_identifier(title) and repeats and singled_out.total() >= _NEARLY_ALL * repeats.total():
        return True
    # A survey's weight is shared by a few people of one group, and says nothing of all the others.
    return any(
        singled_out[group] >= max(0.8 * repeats[group], 0.7 * sizes[group]) and strength > _LEAST_EVIDENCE
        for group, strength in evidence.items()
    )
