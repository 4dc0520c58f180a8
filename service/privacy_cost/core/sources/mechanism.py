"""What the one formula needs from a mechanism."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from ..numerics.arrays import Array, all_but, combine, identity, sum_of_others

MIN_EPSILON = 1e-12

Uniform: TypeAlias = Callable[[tuple[int, ...]], Array]
"""Draws an array of the given shape from the uniform law on [0, 1)."""


class Mechanism(ABC):
    """A channel from true groups to reports, with weights Ŵ_a(report) for which E[Ŵ_a | A=b] = (a = b).

    Where several sets of weights are unbiased, the best for the groups' `mass` or `spread` is taken. Each kind is
    a frozen dataclass, equal by value.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    group_count: int
    epsilon: float | Array
    """The privacy guarantee; infinite where there is none."""

    @abstractmethod
    def noise(self, spread: Array) -> Array:
        """Σ_c spread_c Cov(Ŵ | A=c), a matrix over groups."""

    @abstractmethod
    def pair_noise(self, first: Array, second: Array, mass: Array) -> Array:
        """Cov(Ŵ_first[i], Ŵ_second[i] | A=c), indexed [i, c]."""

    @abstractmethod
    def weights(self, mass: Array, patterns: Array | None) -> Array:
        """Ŵ, indexed [report, group]. Set-valued mechanisms need the reports' 0/1 `patterns`."""

    @abstractmethod
    def sample(self, groups: Array, uniform: Uniform) -> Array:
        """A report for each true group: an index, or a row of booleans for set-valued mechanisms."""

    @abstractmethod
    def reordered(self, groups: Sequence[int], reports: Sequence[int]) -> Self:
        """The same mechanism with these groups and reports, in this order."""

    @property
    def set_valued(self) -> bool:
        return False

    @cached_property
    def noiseless(self) -> bool:
        """Whether every report is the true group."""
        matrix = self.square_matrix()
        return matrix is not None and bool((matrix == identity(self.group_count)).all())

    @property
    def report_count(self) -> int:
        """How many reports there are, or how many digits a pattern has."""
        return self.group_count

    @property
    def count_noise(self) -> Array | None:
        """Per row, the variance of any noise that is added to each count."""
        return None

    def for_rows(self, rows: float | None) -> Self:
        """The mechanism in a study of this size."""
        return self

    def with_tail(self, z: float) -> Self:
        """With its noise as an interval at this z takes it."""
        return self

    def greatest_chances(self, shares: Array) -> Array:
        """Each group's greatest chance of being the truth, given one report. This is the bound that ε sets, which
        is reached where some report favours that group alone."""
        chances: Array = shares / (shares + np.exp(np.negative(self.epsilon))[..., None] * sum_of_others(shares))
        return chances

    def why_impossible(self, reports: Array) -> tuple[int, str] | None:
        """The first of these reports, as `sample` gives them, that nobody can give, and the reason."""
        return None

    def square_matrix(self) -> Array | None:
        """Q[a, z] where there is one report for each group."""
        return None

    def attenuation(self, mass: Array, reference: int) -> Array | None:
        """Ψ, for which reported gaps = Ψ × true gaps."""
        matrix = self.square_matrix()
        if matrix is None:
            return None
        composition = matrix.mT * mass[..., None, :] / combine(mass, matrix)[..., None]
        others = all_but(self.group_count, reference)
        columns = composition[..., others]
        psi: Array = columns[..., others, :] - columns[..., reference, None, :]
        return psi

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mechanism) and self._value() == other._value()

    def __hash__(self) -> int:
        return hash(self._value())

    def _value(self) -> Hashable:
        values = (getattr(self, name) for name, field in self.__dataclass_fields__.items() if field.compare)
        return type(self), *(_hashable(value) for value in values)


def _hashable(value: Any) -> Hashable:
    if not isinstance(value, np.ndarray):
        return value  # type: ignore[no-any-return]
    return (value.shape, value.astype(float).tobytes()) if value.ndim else float(value)
