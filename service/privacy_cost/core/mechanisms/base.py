"""What the one formula needs from a mechanism."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

from ..arrays import Array, all_but, combine

MIN_EPSILON = 1e-12

Uniform: TypeAlias = Callable[[tuple[int, ...]], Array]
"""Draws an array of the given shape from the uniform law on [0, 1)."""


class Mechanism(ABC):
    """A channel from true groups to reports, with weights Ŵ_a(report) for which E[Ŵ_a | A=b] = (a = b).

    Where several sets of weights are unbiased, the best for the groups' `mass` or `spread` is taken.
    """

    group_count: int
    epsilon: float | Array
    """The local privacy guarantee; infinite where there is none."""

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

    @property
    def set_valued(self) -> bool:
        return False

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
