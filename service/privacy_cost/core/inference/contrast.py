"""Which groups are compared with which."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from ..data.population import Reference, check_reference, compared_groups
from ..errors import InputError
from ..numerics.arrays import Array

Against: TypeAlias = Reference | Literal["highest"]


@dataclass(frozen=True, eq=False)
class Contrast:
    """A group that is not `included` is still shown, but counts neither in the verdict nor as the highest.

    Everyone's index follows the last group's.
    """

    against: Against
    included: Array
    present: Array | None = None
    """The groups that there are so far, if that is not all."""
    only_reference: bool = False
    """Whether the verdict is about each group against the reference, and no other pair."""

    def __post_init__(self) -> None:
        if self.against != "highest":
            check_reference(self.against, len(self.included))
        fewest = 1 if self.against == "overall" else 2
        if self.included.sum() < fewest:
            raise InputError("too_few_included", "Too few groups are left to compare. Exclude fewer.")

    @cached_property
    def compared(self) -> Array:
        """The group of each gap that is shown."""
        return compared_groups(len(self.included), "overall" if self.against == "highest" else self.against)

    @property
    def statements(self) -> int:
        """How many gaps are shown."""
        return len(self.compared) if self.present is None else max(int(self.present[self.compared].sum()), 1)

    @cached_property
    def listed(self) -> tuple[Array, Array]:
        """The pairs behind those gaps. The highest is itself estimated, so each group meets every candidate."""
        if self.against == "highest":
            candidates = np.flatnonzero(self.included)
            return np.repeat(self.compared, len(candidates)), np.tile(candidates, len(self.compared))
        base = len(self.included) if self.against == "overall" else self.against
        return self.compared, np.full_like(self.compared, base)

    @cached_property
    def judged(self) -> tuple[Array, Array]:
        """The pairs that the verdict is about."""
        groups = np.flatnonzero(self.included)
        if self.against == "overall":
            return groups, np.full_like(groups, len(self.included))
        if self.only_reference:
            others = groups[groups != self.against]
            return others, np.full_like(others, self.against)
        first, second = np.nonzero(groups[:, None] < groups)
        return groups[first], groups[second]

    @property
    def counted(self) -> Array:
        """Which of the gaps that are shown are between included groups."""
        base = self.included[self.against] if isinstance(self.against, int | np.integer) else True
        counted: Array = self.included[self.compared] & base
        return counted

    @property
    def rivals(self) -> int:
        """How many pairs an upper limit is the least of, and so must be corrected for."""
        return max(int(self.included.sum()) - 1, 1) if self.against == "highest" else 1

    def least(self, values: Array, own: float) -> Array:
        """Each gap's figure from its pairs'. Against itself a group has the figure `own`."""
        if self.against != "highest":
            return values
        least: Array = self._by_group(values, own).min(axis=-1)
        return least

    def at_least(self, values: Array, keys: Array) -> Array:
        """Each gap's figure from the pair whose key is least. Against itself a group has 0 for both."""
        if self.against != "highest":
            return values
        chosen = self._by_group(keys, 0).argmin(axis=-1)[..., None]
        return np.take_along_axis(self._by_group(values, 0), chosen, -1)[..., 0]

    def _by_group(self, values: Array, own: float) -> Array:
        first, second = self.listed
        return np.where(first == second, own, values).reshape(*values.shape[:-1], len(self.compared), -1)
