"""The people whom a fairness metric R_a = E[g | a] / E[h | a] is about."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ...definitions.names import listing
from ..errors import InputError
from ..numerics.arrays import Array, all_but, total

Reference: TypeAlias = int | Literal["overall"]
"""The index of the group that the others are compared with, or "overall" for everyone."""


@dataclass(frozen=True, init=False, eq=False)
class Population:
    """Per group: the share π, v = Var[g − κh] over all its rows, m = E[h] and the response rate ω.

    Shares are rescaled to sum to 1. Axes before the last are a batch of populations.
    """

    shares: Array
    variances: Array
    mean_h: Array
    response_rates: Array | None
    names: Sequence[str] | None
    metric: str | None
    kappa: float | Array | None
    """The metric's pooled value, where it is known."""
    binary: bool
    mean_hh: Array | None
    """E[h²], where sample weights make it differ from E[h]. For a 0/1 metric, it is what multiplies κ(1 − κ)."""

    def __init__(
        self,
        shares: ArrayLike,
        variances: ArrayLike,
        mean_h: ArrayLike = 1.0,
        response_rates: ArrayLike | None = None,
        *,
        names: Sequence[str] | None = None,
        metric: str | None = None,
        kappa: float | Array | None = None,
        binary: bool = False,
        mean_hh: Array | None = None,
    ) -> None:
        shares = np.asarray(shares, float)
        if shares.ndim == 0 or shares.shape[-1] < 2:
            raise InputError("too_few_groups", "A gap needs at least two groups.")
        variances = _per_group(variances, shares)
        mean_h = _per_group(mean_h, shares)
        # On plain numbers, since numpy's reductions take longer than all the rest for a few groups.
        sizes = shares.ravel().tolist() + mean_h.ravel().tolist()
        spreads = variances.ravel().tolist()
        if not (min(sizes) > 0 and min(spreads) >= 0):
            raise InputError("out_of_range", "Shares and mean_h must be positive, and variances at least 0.")
        if not sum(sizes) + sum(spreads) < np.inf:
            raise InputError("out_of_range", "Shares, variances and mean_h must be finite.")
        if response_rates is not None:
            response_rates = _per_group(response_rates, shares)
            check_response_rates(response_rates)
        if names is not None and len(names) != shares.shape[-1]:
            raise InputError("size_mismatch", "Expected {count} names, one for each share.", count=shares.shape[-1])
        vars(self).update(
            shares=shares / total(shares),
            variances=variances,
            mean_h=mean_h,
            response_rates=response_rates,
            names=names,
            metric=metric,
            kappa=kappa,
            binary=binary,
            mean_hh=mean_hh,
        )

    @classmethod
    def from_rate(
        cls,
        shares: ArrayLike,
        rate: float | Array,
        mean_h: ArrayLike = 1.0,
        response_rates: ArrayLike | None = None,
        *,
        names: Sequence[str] | None = None,
    ) -> Self:
        """A 0/1 metric with the same rate κ in every group, for which v = mκ(1 − κ)."""
        kappa = np.asarray(rate, float)[..., None]
        shares = np.asarray(shares, float)
        if not ((kappa > 0) & (kappa < 1)).all():
            raise InputError("out_of_range", "The rate must be above 0 and below 1.")
        variances = _per_group(mean_h, np.atleast_1d(shares)) * kappa * (1 - kappa)
        return cls(shares, variances, mean_h, response_rates, names=names, kappa=rate, binary=True)

    def with_fields(self, **fields: Any) -> Self:
        """A copy with other values, which the caller has checked."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **fields)
        return copy

    @property
    def group_count(self) -> int:
        return int(self.shares.shape[-1])

    @property
    def groups(self) -> Sequence[str]:
        """The names, or else the positions."""
        return self.names or [str(group) for group in range(self.group_count)]

    @property
    def mass(self) -> Array:
        """w = πm, the group's part of the metric's denominator."""
        mass: Array = self.shares * self.mean_h
        return mass

    @property
    def spread(self) -> Array:
        """s = πv, the group's part of the variance."""
        spread: Array = self.shares * self.variances
        return spread

    @property
    def rate(self) -> float | Array | None:
        """κ, for a 0/1 metric."""
        return self.kappa if self.binary else None

    @property
    def is_ratio_of_counts(self) -> bool:
        """Whether the metric is 0/1, and has no sample weights."""
        is_unweighted = self.mean_hh is None or np.allclose(self.mean_hh, self.mean_h, rtol=1e-9, atol=0)
        return self.binary and bool(is_unweighted)

    def responding(self, values: Array) -> Array:
        """The part of a per-group total that belongs to the people who answer."""
        return values if self.response_rates is None else values * self.response_rates


Populations: TypeAlias = Population | Sequence[Population]
"""A sequence holds the same people under several metrics that share no row, as in equalized odds."""


def each_metric(populations: Populations) -> Sequence[Population]:
    return (populations,) if isinstance(populations, Population) else populations


def check_response_rates(rates: Array) -> None:
    if not (rates.min() > 0 and rates.max() <= 1):
        raise InputError("out_of_range", "Response rates must be above 0 and at most 1.")


def check_reference(reference: Reference, group_count: int) -> None:
    if reference != "overall" and reference not in range(group_count):
        raise InputError(
            "unknown_reference", "The reference must be 'overall' or an index from 0 to {last}.", last=group_count - 1
        )


def compared_groups(group_count: int, reference: Reference) -> Array:
    """The group of each gap."""
    return np.arange(group_count) if reference == "overall" else all_but(group_count, reference)


def group_index(name: str, groups: Sequence[str]) -> int:
    if name not in groups:
        raise InputError(
            "unknown_group", "'{group}' is not a group. The groups are {names}.", group=name, names=listing(groups, 10)
        )
    return groups.index(name)


def largest_group(names: Sequence[str], sizes: Sequence[float]) -> int:
    """Ties, up to rounding, go to the first name in code-point order."""
    least = max(sizes) - 1e-13 * abs(max(sizes))
    return min((index for index, size in enumerate(sizes) if size >= least), key=names.__getitem__)


def _per_group(values: ArrayLike, shares: Array) -> Array:
    array = np.asarray(values, float)
    if array.ndim == 0:
        return np.full(shares.shape, array)
    if array.shape[-1] != shares.shape[-1]:
        raise InputError("size_mismatch", "Expected {count} values, one for each share.", count=shares.shape[-1])
    return array
