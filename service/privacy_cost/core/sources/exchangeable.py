"""Mechanisms that treat all groups alike: each names the true group with chance p and any other with q.

Their weights are Ŵ_a = ((a in report) − q) / (p − q), and four numbers give all their second moments.
"""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..errors import InputError
from ..numerics.arrays import Array, diagonal_matrix, identity, off_diagonal, read_only, sum_of_others, total
from .mechanism import MIN_EPSILON, Mechanism


class Chances(NamedTuple):
    """Each is computed on its own, since subtracting would lose a tiny ε or a huge one."""

    p: Array
    not_p: Array
    q: Array
    not_q: Array
    p_minus_q: Array

    def weight_variances(self) -> tuple[Array, Array]:
        """Var(Ŵ_a) for a member of group a, and for anyone else."""
        scale = self.p_minus_q * self.p_minus_q
        return self.p * self.not_p / scale, self.q * self.not_q / scale


class WeightMoments(NamedTuple):
    own_variance: Array
    other_variance: Array
    own_covariance: Array
    """Cov(Ŵ_a, Ŵ_b) for a member of a or of b."""
    other_covariance: Array

    @classmethod
    def summing_to_one(cls, own: Array, other: Array, group_count: int) -> "WeightMoments":
        """Weights with a constant sum have covariances that cancel their variances."""
        own_covariance = own / (1 - group_count)
        return cls(own, other, own_covariance, (own_covariance + other) / -max(group_count - 2, 1))

    def noise(self, spread: Array) -> Array:
        own, other, own_covariance, other_covariance = (value[..., None] for value in self)
        half = (own_covariance - other_covariance) * spread + other_covariance * (0.5 * total(spread))
        between = (half[..., :, None] + half[..., None, :]) * off_diagonal(spread.shape[-1])
        noise: Array = between + diagonal_matrix(own * spread + other * sum_of_others(spread))
        return noise


@dataclass(frozen=True, eq=False)
class Exchangeable(Mechanism):
    epsilon: float | Array
    group_count: int

    def __post_init__(self) -> None:
        if self.group_count < 2:
            raise InputError("too_few_groups", "A mechanism needs at least two groups.")
        least = self.epsilon
        if not isinstance(least, float):
            epsilon = np.array(self.epsilon, float)
            object.__setattr__(self, "epsilon", read_only(epsilon) if epsilon.ndim else float(epsilon))
            least = epsilon.min()
        if not least >= MIN_EPSILON:
            raise InputError("no_information", "ε must be at least {least:g}.", least=MIN_EPSILON)

    @abstractmethod
    def chances(self) -> Chances: ...

    @cached_property
    def _moments(self) -> WeightMoments:
        return WeightMoments.summing_to_one(*self.chances().weight_variances(), self.group_count)

    @property
    def set_valued(self) -> bool:
        return True

    def reordered(self, groups: Sequence[int], reports: Sequence[int]) -> Self:
        return self

    def apart_from_epsilon(self) -> Hashable:
        """Equal for mechanisms that differ in nothing else."""
        return type(self), *(getattr(self, name) for name in self.__dataclass_fields__ if name != "epsilon")

    def noise(self, spread: Array) -> Array:
        return self._moments.noise(spread)

    def pair_noise(self, first: Array, second: Array, mass: Array) -> Array:
        own, other, own_covariance, other_covariance = (value[..., None, None] for value in self._moments)
        member = (identity(self.group_count)[first] + identity(self.group_count)[second]) > 0
        return np.where(
            (first == second)[:, None], np.where(member, own, other), np.where(member, own_covariance, other_covariance)
        )

    def weights(self, mass: Array, patterns: Array | None) -> Array:
        if patterns is None:
            if self.set_valued:
                raise InputError("patterns_required", "A set-valued mechanism's reports need their patterns.")
            patterns = identity(self.group_count)
        chances = self.chances()
        named = chances.not_q / chances.p_minus_q
        unnamed = -chances.q / chances.p_minus_q
        return np.where(patterns, named[..., None, None], unnamed[..., None, None])
