"""Noise on the counts: one party sees the true groups, and releases each one's events and non-events with noise."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .. import safeguards
from ..errors import InputError
from ..numerics.arrays import Array
from .exchangeable import Chances, Exchangeable
from .mechanism import Uniform

SENSITIVITY = 2
"""Changing one person's group moves two counts, by one each."""


@dataclass(frozen=True, eq=False)
class CentralNoise(Exchangeable):
    """Discrete Laplace noise of scale 2/ε. It does not grow with the study, so its cost depends on the `rows`."""

    rows: float | None = None

    @property
    def variance(self) -> Array:
        """τ² = 2q / (1 − q)², with q = e^(−ε/2)."""
        exponent = np.negative(self.epsilon) / SENSITIVITY
        return np.asarray(2 * np.exp(exponent) / np.expm1(exponent) ** 2)

    @property
    def count_noise(self) -> Array:
        if self.rows is None:
            message = "Noise on counts costs less the more people there are. Add `sample_size`."
            raise InputError("sample_size_required", message)
        return self.variance / self.rows

    def for_rows(self, rows: float | None) -> Self:
        return replace(self, rows=rows)

    def with_tail(self, z: float) -> Self:
        if not self.rows:
            return self
        return self.for_rows(self.rows / float(safeguards.laplace_tail(z)))

    def chances(self) -> Chances:
        never = np.zeros(np.shape(self.epsilon))
        always = np.ones_like(never)
        return Chances(p=always, not_p=never, q=never, not_q=always, p_minus_q=always)

    @property
    def set_valued(self) -> bool:
        return False

    def sample(self, groups: Array, uniform: Uniform) -> Array:
        raise InputError("not_local", "This noise is added to counts, so it gives no report for a person.")
