"""Levels for confidence sequences, which hold however often one looks. Each is a choice of z."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import ndtr, owens_t

from ..numerics.arrays import Array
from ..numerics.search import threshold
from .level import Level


def window_lengths(periods: int) -> list[int]:
    return [2**power for power in range(periods.bit_length())]


@dataclass(frozen=True)
class _Sequential(Level):
    @property
    def alpha(self) -> Any:
        return np.squeeze(2 * ndtr(-self._critical(self.joint)))


@dataclass(frozen=True, eq=False)
class RunningLevel(_Sequential):
    """For all the rows so far: z² = (1 + 1/(nρ²)) log((nρ² + 1)/α²) (Waudby-Smith et al., 2024)."""

    progress: Array = field(kw_only=True)
    """At each look, nρ²: the rows so far, on a scale that was fixed in advance. It is tightest near 8."""

    def _critical(self, comparisons: int) -> Any:
        alpha = (1 - self.confidence) / comparisons
        return np.sqrt((1 + 1 / self.progress) * np.log((self.progress + 1) / alpha**2))[:, None]


@dataclass(frozen=True)
class WindowLevel(_Sequential):
    """For the last 1, 2, 4, … periods, at every look up to the horizon."""

    horizon: int = field(kw_only=True)

    def _critical(self, comparisons: int) -> float:
        return _window_z((1 - self.confidence) / comparisons, self.horizon)


@dataclass(frozen=True)
class EachPeriodLevel(_Sequential):
    """For each period alone. Bonferroni's correction over the horizon holds however the periods depend."""

    horizon: int = field(kw_only=True)

    def _critical(self, comparisons: int) -> float:
        return super()._critical(comparisons * self.horizon)


@lru_cache(maxsize=256)
def _window_z(alpha: float, horizon: int) -> float:
    """A window that is beyond z at some look is so at its first, or has crossed z since the look before (Hunter, 1976).

    Successive windows of w like periods have a correlation of 1 − 1/w, which gives a crossing's chance by Owen's T.
    """
    lengths = np.array(window_lengths(horizon))

    def rare_enough(z: Array) -> Array:
        crossings = 2 * owens_t(z[:, None], 1 / np.sqrt(2 * lengths - 1)) @ (horizon - lengths)
        return np.asarray(2 * (len(lengths) * ndtr(-z) + crossings) <= alpha)

    return float(threshold(rare_enough, np.zeros(()), np.full((), 20.0), precision=1e-7))
