"""From a batch of cells to the cells that take their place."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np

from .. import core
from ..core.numerics.arrays import Array
from ..core.sources.sampling import as_patterns, system_uniform
from ..definitions.errors import QuestionError
from ..definitions.missing import is_non_answer
from ..definitions.names import NAME_SEPARATOR, folded
from ..tables.rewriting import Coded
from .domains import Domain, key_of

_NO_GROUP = -1
_CELLS_AT_ONCE = 2_000_000


class Randomizer:
    def __init__(self, source: core.Reporting, columns: Sequence[str], missing: Sequence[str]) -> None:
        self._mechanism = source.mechanism
        self._domain = Domain(source.groups, columns)
        self._missing = {"", *key_of(missing)}
        self._width = len(columns)
        self._domain_values = {key for values in self._domain.values for key in key_of(values)}
        self.non_answers: dict[str, None] = {}
        """Those that were met, in that order."""
        clashes = [
            name for name, values in zip(source.groups, self._domain.values, strict=True) if self._is_missing(values)
        ]
        if clashes:
            raise QuestionError("{name!r} is both a group of the mechanism and `missing`. Choose one.", name=clashes[0])
        self._reports = list(source.reports or source.groups)
        parts = {len(report.split(NAME_SEPARATOR)) for report in self._reports}
        self.splits = parts == {self._width} and self._width > 1 and not self._mechanism.set_valued
        """Whether each column takes its own attribute of the report. Otherwise the first takes it all."""
        self._first: dict[str, tuple[int, str]] = {}
        """Each person's true group, and the report that was drawn for their first row."""
        self.rows = self.nonrespondent = self.incomplete_rows = 0
        self._members = np.zeros(len(source.groups))
        self._changes = 0

    def __call__(self, cells: Coded, persons: Sequence[str] | None) -> Coded:
        group_of_code = np.array(list(map(self._position, cells.values)), int)
        codes = np.array(cells.codes, int)
        truth = group_of_code[codes]
        answered = np.flatnonzero(truth != _NO_GROUP)
        names, drawn = self._draw(truth[answered])
        newcomers = truth[answered]
        if persons is not None:
            present = [persons[row] for row in answered.tolist()]
            met_before = len(self._first)
            names, drawn = self._once_each(present, truth[answered], names, drawn)
            newcomers = self._latest_groups(len(self._first) - met_before)
        kept = [
            self._missing_cells(values) if group == _NO_GROUP else ("",) * self._width
            for values, group in zip(cells.values, group_of_code, strict=True)
        ]
        is_changed = np.array([new != old for new, old in zip(kept, cells.values, strict=True)], bool)
        is_partial_answer = is_changed & (group_of_code == _NO_GROUP)
        self._count(newcomers, len(truth), len(answered), int(is_partial_answer[codes].sum()))
        codes[answered] = drawn + len(kept)
        return Coded([*kept, *map(self._cells_of, names)], codes)

    def is_group(self, values: Sequence[str]) -> bool:
        return values in self._domain

    def mentions_a_group(self, text: str) -> bool:
        """As a word of its own."""
        values = {re.escape(folded(value)) for values in self._domain.values for value in values}
        return re.search(rf"(?<![^\W_])({'|'.join(values)})(?![^\W_])", folded(text)) is not None

    @property
    def follows_the_order(self) -> bool:
        """Whether neighbouring people share their group far more often than they would if shuffled."""
        people = self._members.sum()
        expected = people - self._members @ self._members / max(people, 1)
        return bool(expected > 20 and self._changes < expected / 2)

    def _draw(self, truth: Array) -> tuple[list[str], Array]:
        """The reports that there are, and which of them each person gives."""
        if not self._mechanism.set_valued:
            return self._reports, self._mechanism.sample(truth, system_uniform)
        parts = np.array_split(truth, 1 + len(truth) * len(self._reports) // _CELLS_AT_ONCE)
        bits = np.concatenate([self._mechanism.sample(part, system_uniform) for part in parts])
        packed = np.packbits(bits, axis=1)
        keys = packed[:, 0] if packed.shape[1] == 1 else packed.view(f"V{packed.shape[1]}")[:, 0]
        _, first, drawn = np.unique(keys, return_index=True, return_inverse=True)
        return as_patterns(bits[first]).tolist(), drawn

    def _once_each(self, persons: list[str], truth: Array, names: list[str], drawn: Array) -> tuple[list[str], Array]:
        position: dict[str, int] = {}
        for row, (person, group, report) in enumerate(zip(persons, truth.tolist(), drawn.tolist(), strict=True)):
            person = person.strip()
            if not person:
                raise QuestionError("`person` is empty in a row that has a group. Give each row its person.")
            first_group, name = self._first.setdefault(person, (group, names[report]))
            if first_group != group:
                raise QuestionError(
                    "The person {person!r} has two different groups. Mend their rows.", person=person[:60]
                )
            drawn[row] = position.setdefault(name, len(position))
        return list(position), drawn

    def _latest_groups(self, people: int) -> Array:
        """The true groups of so many people who were met last."""
        latest = islice(reversed(self._first.values()), people)
        return np.array([group for group, _ in latest], int)

    def _position(self, values: Sequence[str]) -> int:
        return _NO_GROUP if self._is_missing(values) else self._domain.position(values)

    def _is_missing(self, values: Sequence[str]) -> bool:
        for value, key in zip(values, key_of(values), strict=True):
            if key not in self._missing and key not in self._domain_values and is_non_answer(value):
                self._missing.add(key)
                self.non_answers[value.strip()] = None
        return not self._missing.isdisjoint(key_of(values))

    def _missing_cells(self, values: Sequence[str]) -> tuple[str, ...]:
        """Half an intersection has no report, and the half that is known must not stay in the clear."""
        return tuple(value if self._is_missing([value]) else "" for value in values)

    def _cells_of(self, report: str) -> tuple[str, ...]:
        return tuple(report.split(NAME_SEPARATOR)) if self.splits else (report, *[""] * (self._width - 1))

    def _count(self, truth: Array, rows: int, answered: int, incomplete_rows: int) -> None:
        """`truth` has the group of each person who is new in this batch."""
        self.rows += rows
        self.nonrespondent += rows - answered
        self.incomplete_rows += incomplete_rows
        self._members += np.bincount(truth, minlength=len(self._members))
        self._changes += int(np.count_nonzero(np.diff(truth)))
