"""The people whom a fairness metric R_a = E[g | a] / E[h | a] is about."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, total
from .errors import InputError


@dataclass(frozen=True, init=False, eq=False)
class Population:
    """Per group: the share π, v = Var[g − κh] over all its rows, m = E[h] and the response rate ω.

    Shares are rescaled to sum to 1. Axes before the last are a batch of populations.
    """

    shares: Array
    variances: Array
    mean_h: Array
    response_rates: Array | None
    mass: Array
    """w = πm, the group's part of the metric's denominator."""
    spread: Array
    """s = πv, the group's part of the variance."""

    def __init__(
        self, shares: ArrayLike, variances: ArrayLike, mean_h: ArrayLike = 1.0, response_rates: ArrayLike | None = None
    ) -> None:
        shares = np.asarray(shares, float)
        if shares.ndim == 0 or shares.shape[-1] < 2:
            raise InputError("too_few_groups", "A gap needs at least two groups.")
        variances, mean_h = _per_group(variances, shares), _per_group(mean_h, shares)
        if not (np.minimum(shares, mean_h).min() > 0 and variances.min() >= 0):
            raise InputError("out_of_range", "Shares and mean_h must be positive, and variances at least 0.")
        if not (shares + variances + mean_h).max() < np.inf:
            raise InputError("out_of_range", "Shares, variances and mean_h must be finite.")
        if response_rates is not None:
            response_rates = _per_group(response_rates, shares)
            if not (response_rates.min() > 0 and response_rates.max() <= 1):
                raise InputError("out_of_range", "Response rates must be above 0 and at most 1.")
        shares = shares / total(shares)
        vars(self).update(
            shares=shares,
            variances=variances,
            mean_h=mean_h,
            response_rates=response_rates,
            mass=shares * mean_h,
            spread=shares * variances,
        )

    @classmethod
    def from_rate(
        cls, shares: ArrayLike, rate: float, mean_h: ArrayLike = 1.0, response_rates: ArrayLike | None = None
    ) -> Self:
        """A 0/1 metric with the same rate κ in every group, for which v = mκ(1 − κ)."""
        if not 0 < rate < 1:
            raise InputError("out_of_range", "The rate must be above 0 and below 1.")
        return cls(shares, np.asarray(mean_h, float) * rate * (1 - rate), mean_h, response_rates)

    @property
    def group_count(self) -> int:
        return int(self.shares.shape[-1])

    def responding(self, values: Array) -> Array:
        """The part of a per-group total that belongs to the people who answer."""
        return values if self.response_rates is None else values * self.response_rates


def _per_group(values: ArrayLike, shares: Array) -> Array:
    array = np.asarray(values, float)
    if array.ndim == 0:
        return np.full(shares.shape, array)
    if array.shape[-1] != shares.shape[-1]:
        raise InputError("size_mismatch", f"Expected {shares.shape[-1]} values, one for each share.")
    return array
