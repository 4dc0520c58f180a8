"""Gaps where each group has one rate, whichever group it is compared with."""

from functools import cached_property
from typing import TypeVar

import numpy as np

from ..estimators.rates import GroupRates, Rates
from ..estimators.scores import AucRates
from ..inference.bounds import score_bounds
from ..numerics.arrays import Array
from .estimates import Estimates, masked
from .gaps import Gaps

Whole = TypeVar("Whole", GroupRates, AucRates)


class GroupGaps(Gaps[Whole]):
    """It gives those rates too."""

    @cached_property
    def rates(self) -> Estimates:
        bounds = score_bounds(self._rates, self.level.z(len(self.weighted.groups)))
        lowest, highest = self._rates.kind.value
        low = np.where(bounds.known, bounds.low, lowest)
        high = np.where(bounds.known, bounds.high, highest)
        other = self._alternative
        if other:
            low = np.minimum(low, other.rates.low)
            high = np.maximum(high, other.rates.high)
        return Estimates(masked(bounds.estimate, bounds.known), low, high)

    @property
    def rate_standard_errors(self) -> Array:
        errors: Array = np.sqrt(self._rates.variance)
        return errors

    @property
    def naive_rates(self) -> Array:
        """Each group's rate among the reports that name it; masked where there are none."""
        rates, seen = (values[..., : len(self.weighted.groups)] for values in self._naive_rates)
        return masked(rates, seen)

    @property
    def clipped(self) -> Array:
        """Which groups' rates fell outside [0, 1] and were moved to its edge."""
        moved: Array = self.rates.known & (np.abs(np.asarray(self.rates.estimate) - self._rates.unclipped) > 1e-12)
        return moved

    @cached_property
    def _rates(self) -> Rates:
        rates = self._corrected.rates
        return rates if self.columns is self.weighted else rates.take(np.arange(len(self.weighted.groups)))

    def _naive_sides(self, first: Array, second: Array) -> tuple[Array, Array, Array]:
        rates, seen = self._naive_rates
        return rates[..., first], rates[..., second], seen[..., first] & seen[..., second]

    @cached_property
    def _naive_rates(self) -> tuple[Array, Array]:
        return self._naive.rates.unclipped, self._naive.rates.denominator > 0
