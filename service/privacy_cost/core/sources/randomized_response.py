"""Randomized response (Warner, 1965), for any number of groups."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..errors import InputError
from ..numerics.arrays import Array, all_but, identity, sum_of_others, total
from .exchangeable import Chances, Exchangeable
from .mechanism import MIN_EPSILON, Uniform


@dataclass(frozen=True, eq=False)
class RandomizedResponse(Exchangeable):
    """Reports each wrong group with chance γ = 1 / (k − 1 + e^ε). An infinite ε means no noise."""

    @classmethod
    def from_gamma(cls, gamma: float, group_count: int) -> Self:
        if not gamma:
            return cls(math.inf, group_count)
        if gamma < 1e-3:
            return cls(math.log1p((1 - group_count) * gamma) - math.log(gamma), group_count)
        rule = f"With {group_count} groups γ must be below 1/{group_count}"
        return cls(_epsilon_from((1 - group_count * gamma) / gamma, rule), group_count)

    @classmethod
    def from_keep_probability(cls, keep: float, group_count: int) -> Self:
        rule = f"With {group_count} groups the keep probability must be above 1/{group_count}"
        signal = (group_count * keep - 1) / (1 - keep) if keep < 1 else math.inf
        return cls(_epsilon_from(signal, rule), group_count)

    def chances(self) -> Chances:
        return self._chances

    @cached_property
    def _chances(self) -> Chances:
        exponent = np.negative(self.epsilon)
        odds = np.exp(exponent)
        wrong = (self.group_count - 1) * odds
        keep = 1 / (1 + wrong)
        gamma = odds * keep
        return Chances(p=keep, not_p=wrong * keep, q=gamma, not_q=1 - gamma, p_minus_q=-np.expm1(exponent) * keep)

    @property
    def set_valued(self) -> bool:
        return False

    def square_matrix(self) -> Array:
        chances = self._chances
        return np.where(identity(self.group_count), chances.p[..., None, None], chances.q[..., None, None])

    def attenuation(self, mass: Array, reference: int) -> Array:
        # The general form with its differences taken by hand: at ε = 1e-8 they would lose half the digits.
        gamma = self._chances.q[..., None]
        signal = self._chances.p_minus_q[..., None]
        others = all_but(self.group_count, reference)
        reported = gamma * total(mass) + signal * mass
        own = mass.take(others, -1)
        base = mass[..., reference, None]
        scale = signal / (reported.take(others, -1) * reported[..., reference, None])
        on = (gamma * (sum_of_others(mass).take(others, -1) + base) + signal * base)[..., None]
        off = (gamma * (base - own))[..., None]
        psi: Array = np.where(identity(len(others)), on, off) * (scale[..., None] * own[..., None, :])
        return psi

    def sample(self, groups: Array, uniform: Uniform) -> Array:
        shift = 1 + (uniform(groups.shape) * (self.group_count - 1)).astype(int)
        lies = uniform(groups.shape) < self._chances.not_p
        return np.where(lies, (groups + shift) % self.group_count, groups)


def _epsilon_from(signal: float, rule: str) -> float:
    """ε from e^ε − 1."""
    if not signal > 2 * MIN_EPSILON:
        raise InputError("no_information", "{rule}; at that value a report says nothing of the group.", rule=rule)
    return math.log1p(signal)
