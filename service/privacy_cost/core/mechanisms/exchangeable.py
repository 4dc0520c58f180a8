"""Mechanisms that treat all groups alike: each names the true group with chance p and any other with q.

Their weights are Ŵ_a = ((a in report) − q) / (p − q), and four numbers give all their second moments.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ..arrays import Array, all_but, diagonal_matrix, identity, off_diagonal, sum_of_others, total
from ..errors import InputError
from .base import MIN_EPSILON, Mechanism, Uniform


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
class _Exchangeable(Mechanism):
    epsilon: float | Array
    group_count: int

    def __post_init__(self) -> None:
        if self.group_count < 2:
            raise InputError("too_few_groups", "A mechanism needs at least two groups.")
        if not np.asarray(self.epsilon).min() >= MIN_EPSILON:
            raise InputError("no_information", f"ε must be at least {MIN_EPSILON:g}.")

    @abstractmethod
    def chances(self) -> Chances: ...

    @cached_property
    def _moments(self) -> WeightMoments:
        return WeightMoments.summing_to_one(*self.chances().weight_variances(), self.group_count)

    @property
    def set_valued(self) -> bool:
        return True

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
        return np.where(patterns, chances.not_q / chances.p_minus_q, -chances.q / chances.p_minus_q)


@dataclass(frozen=True, eq=False)
class RandomizedResponse(_Exchangeable):
    """Reports each wrong group with chance γ = 1 / (k − 1 + e^ε). An infinite ε means no noise."""

    def chances(self) -> Chances:
        return self._chances

    @cached_property
    def _chances(self) -> Chances:
        exponent = np.negative(self.epsilon)
        odds = np.exp(exponent)
        wrong = (self.group_count - 1) * odds
        keep = 1 / (1 + wrong)
        gamma = odds * keep
        return Chances(keep, wrong * keep, gamma, 1 - gamma, np.expm1(exponent) * -keep)

    @property
    def set_valued(self) -> bool:
        return False

    def square_matrix(self) -> Array:
        chances = self._chances
        return np.where(identity(self.group_count), chances.p[..., None, None], chances.q[..., None, None])

    def attenuation(self, mass: Array, reference: int) -> Array:
        # The general form with its differences taken by hand: at ε = 1e-8 they would lose half the digits.
        gamma, signal = self._chances.q[..., None], self._chances.p_minus_q[..., None]
        others = all_but(self.group_count, reference)
        reported = gamma * total(mass) + signal * mass
        own, base = mass.take(others, -1), mass[..., reference, None]
        scale = signal / (reported.take(others, -1) * reported[..., reference, None])
        on = (gamma * (sum_of_others(mass).take(others, -1) + base) + signal * base)[..., None]
        off = (gamma * (base - own))[..., None]
        psi: Array = np.where(identity(len(others)), on, off) * (scale[..., None] * own[..., None, :])
        return psi

    def sample(self, groups: Array, uniform: Uniform) -> Array:
        shift = 1 + (uniform(groups.shape) * (self.group_count - 1)).astype(int)
        lies = uniform(groups.shape) < self._chances.not_p
        return np.where(lies, (groups + shift) % self.group_count, groups)


@dataclass(frozen=True, eq=False)
class UnaryEncoding(_Exchangeable):
    """Reports one independently noised bit for each group."""

    variant: Literal["optimized", "symmetric"] = "optimized"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.variant not in ("optimized", "symmetric"):
            raise InputError("unknown_variant", "The variant must be 'optimized' or 'symmetric'.")

    def chances(self) -> Chances:
        exponent = np.negative(self.epsilon) / (2 if self.variant == "symmetric" else 1)
        not_q = 1 / (1 + np.exp(exponent))
        q, contrast = np.exp(exponent) * not_q, -np.expm1(exponent) * not_q
        if self.variant == "symmetric":
            return Chances(not_q, q, q, not_q, contrast)
        half = np.full_like(q, 0.5)
        return Chances(half, half, q, not_q, contrast / 2)

    @cached_property
    def _moments(self) -> WeightMoments:
        own, other = self.chances().weight_variances()
        return WeightMoments(own, other, np.zeros_like(own), np.zeros_like(own))

    def sample(self, groups: Array, uniform: Uniform) -> Array:
        chances = self.chances()
        member = groups[:, None] == np.arange(self.group_count)
        bits: Array = uniform(member.shape) < np.where(member, chances.p, chances.q)
        return bits


@dataclass(frozen=True, eq=False)
class SubsetSelection(_Exchangeable):
    """Reports a set of `subset_size` groups; a set with the true group is e^ε times as likely as another."""

    subset_size: int | Array

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.min(self.subset_size) < 1 or np.max(self.subset_size) >= self.group_count:
            raise InputError(
                "no_information",
                f"With {self.group_count} groups the subset size must be from 1 to {self.group_count - 1}: "
                "a report that names every group says nothing.",
            )

    def chances(self) -> Chances:
        size, others, exponent = self.subset_size, self.group_count - 1, np.negative(self.epsilon)
        left_out = self.group_count - size
        p = size / (size + left_out * np.exp(exponent))
        not_p = p * left_out * np.exp(exponent) / size
        contrast = -np.expm1(exponent) * p * left_out / others
        return Chances(p, not_p, (size - 1 + not_p) / others, (left_out - 1 + p) / others, contrast)

    def sample(self, groups: Array, uniform: Uniform) -> Array:
        # The report is the groups with the lowest keys; the true group's key puts it first or last.
        keys = uniform((len(groups), self.group_count))
        keys[np.arange(len(groups)), groups] = np.where(uniform(groups.shape) < self.chances().not_p, 2, -1)
        bits: Array = keys.argsort(axis=1).argsort(axis=1) < self.subset_size
        return bits
