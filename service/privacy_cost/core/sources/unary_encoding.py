"""Unary encoding (Wang, Blocki, Li and Jha, 2017)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ..errors import InputError
from ..numerics.arrays import Array
from .exchangeable import Chances, Exchangeable, WeightMoments
from .mechanism import Uniform


@dataclass(frozen=True, eq=False)
class UnaryEncoding(Exchangeable):
    """Reports one independently noised bit for each group."""

    variant: Literal["optimized", "symmetric"] = "optimized"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.variant not in ("optimized", "symmetric"):
            raise InputError("unknown_variant", "The variant must be 'optimized' or 'symmetric'.")

    def chances(self) -> Chances:
        exponent = np.negative(self.epsilon) / (2 if self.variant == "symmetric" else 1)
        not_q = 1 / (1 + np.exp(exponent))
        q = np.exp(exponent) * not_q
        contrast = -np.expm1(exponent) * not_q
        if self.variant == "symmetric":
            return Chances(p=not_q, not_p=q, q=q, not_q=not_q, p_minus_q=contrast)
        half = np.full_like(q, 0.5)
        return Chances(p=half, not_p=half, q=q, not_q=not_q, p_minus_q=contrast / 2)

    @cached_property
    def _moments(self) -> WeightMoments:
        own, other = self.chances().weight_variances()
        return WeightMoments(own, other, np.zeros_like(own), np.zeros_like(own))

    def sample(self, groups: Array, uniform: Uniform) -> Array:
        chances = self.chances()
        member = groups[:, None] == np.arange(self.group_count)
        bits: Array = uniform(member.shape) < np.where(member, chances.p, chances.q)
        return bits
