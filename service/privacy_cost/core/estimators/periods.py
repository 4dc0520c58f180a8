"""Gaps over a window of periods, which hold up when the mix of groups drifts or the periods vary beyond sampling.

Two groups are compared within each period, and within any strata, with Mantel and Haenszel's weights, as in `segments`.
A monitor has thousands of windows, so the variance is that of the window's periods added up, scaled by the design
effect of those weights and by the overdispersion. All of these come from cumulative sums.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import safeguards
from ..data.moments import Outcome
from ..numerics.arrays import Array, combine, diagonal, divide, gram, outer, reciprocal, sums_before, total
from ..sources.weighted import Weighted
from .rates import GroupRates, RatePairs, Rates
from .segments import AdjustedRates, stratum_terms

_VARIANCES = (
    "variance",
    "slope",
    "curvature",
    "event_size",
    "member",
    "other_member",
    "own_variance",
    "extra_variance",
)
# In standard errors.
_CLEAR_SIZE = 5


class _PairSums(NamedTuple):
    """Each is indexed [group, other group], and adds up over periods."""

    events: Array
    weight: Array
    """The two Mantel–Haenszel sums."""
    spread: Array
    """The variance of the gap times `weight`, for an outcome of unit variance."""


def _pair_sums(weighted: Weighted, stratified: bool) -> _PairSums:
    events, weight, size = stratum_terms(weighted)
    shares = divide(combine(weighted.sums.h, weighted.weights), size, 0.0)
    squares = gram(weighted.weights, weighted.sums.hh + 2 * weighted.extra_variance)
    own = diagonal(squares)[..., None] * shares[..., None, :] ** 2
    sums = events, weight, own + own.mT - 2 * squares * outer(shares)
    return _PairSums(*(part.sum(axis=-3) if stratified else part for part in sums))


class Periods:
    """`weighted` has a first axis over single periods, and if `stratified` a second over strata. Each matrix here is
    indexed [period, group, other group]."""

    def __init__(self, weighted: Weighted, stratified: bool) -> None:
        self._weighted = weighted
        self.stratified = stratified

    @cached_property
    def before(self) -> _PairSums:
        """Over the periods before each."""
        return _PairSums(*map(sums_before, _pair_sums(self._weighted, self.stratified)))

    @cached_property
    def differences(self) -> Array:
        """Up to each period, how many successive differences there have been to estimate the dispersion from."""
        return np.asarray(((self._over_strata(self._rows)[:, 0] > 0).cumsum() - 1).clip(0))

    @cached_property
    def dispersion(self) -> Array:
        """How many times its sampling variance each gap's successive differences show, up to each period.

        A real change makes one large difference, which must not hide the change itself. So the largest is left out.
        """
        gaps, variances, seen = self._own_gaps()
        rows = self._over_strata(self._rows)
        # A difference counts as far as its periods are precise, and only once both groups have been seen.
        precision = outer(1.0 * seen[:-1]) * divide(rows[1:] * rows[:-1], rows[1:] + rows[:-1], 0.0)[:, :, None]
        squares = precision * np.diff(gaps, axis=0) ** 2
        expected = precision * (variances[1:] + variances[:-1])
        count = (expected > 0).cumsum(axis=0)
        trimmed = squares.cumsum(axis=0) - np.maximum.accumulate(squares, axis=0)
        kept = (count > 1) * (1 - divide(_mean_largest_square(count), count, 1.0))
        ratio = safeguards.overdispersion(trimmed, expected.cumsum(axis=0) * kept)
        return np.concatenate([np.ones((1, *gaps.shape[1:])), ratio])

    def _own_gaps(self) -> tuple[Array, Array, Array]:
        """Each period's gaps, their variances, and the groups that have been seen by then."""
        sums = self._weighted.sums
        weights = self._weighted.weights
        noise = self._weighted.extra_variance
        rows = self._over_strata(self._rows)
        people = combine(sums.h, weights)
        rate = divide(total(sums.g), self._rows, 0.0)
        centred = weights - divide(people, self._rows, 0.0)[..., None, :]
        people = self._over_strata(people)
        # Where a period hardly tells a group's size, its usual share stands in, so that no gap goes wild.
        usual = rows * divide(people.cumsum(axis=0), rows.cumsum(axis=0), 0.0).clip(0)
        size_variance = self._over_strata(combine(sums.hh + 2 * noise, weights**2))
        trust = divide(usual**2, usual**2 + _CLEAR_SIZE**2 * size_variance, 0.0)
        scale = reciprocal(trust * people.clip(0) + (1 - trust) * usual, 0.0)
        scores = self._over_strata(combine(sums.g - rate * sums.h, centred)) * scale
        squares = sums.squares_around(rate).clip(0) * divide(total(sums.count), total(sums.count) - 1, 0.0)
        covariance = self._over_strata(gram(centred, squares + noise * ((1 - rate) ** 2 + rate**2))) * outer(scale)
        variances = diagonal(covariance)[:, :, None] + diagonal(covariance)[:, None, :] - 2 * covariance
        return scores[:, :, None] - scores[:, None, :], variances, usual > 0

    @cached_property
    def _rows(self) -> Array:
        """Each table's Σh, kept above any noise on it."""
        return np.asarray(np.maximum(total(self._weighted.sums.h), np.sqrt(2 * total(self._weighted.extra_variance))))

    def _over_strata(self, values: Array) -> Array:
        return np.asarray(values.sum(axis=1)) if self.stratified else values


class Windows(NamedTuple):
    """Each runs from one of `starts` to one of `ends`, which is included."""

    periods: Periods
    starts: Array
    ends: Array
    for_an_alarm: bool = False

    def within_periods(self, rates: Rates, pooled: Weighted, groups: Array, others: Array) -> tuple[Rates, Array]:
        """From each group's rate beside the other over a window's `pooled` sums: the same within periods, and the
        factor on its variance."""
        periods = self.periods
        starts = self.starts[:, None]
        ends = self.ends[:, None]
        own = _PairSums(*(sums[ends + 1, groups, others] - sums[starts, groups, others] for sums in periods.before))
        whole = _PairSums(*(sums[..., groups, others] for sums in _pair_sums(pooled, periods.stratified)))
        several = ends > starts
        compared = (own.weight > 1e-9 * np.abs(whole.weight)) & (whole.weight > 0)
        shift = several * compared * (divide(own.events, own.weight, 0.0) - divide(whole.events, whole.weight, 0.0))
        scale = periods.dispersion[ends, groups, others]
        if self.for_an_alarm:
            scale = safeguards.uncertain_dispersion(scale, periods.differences[ends])
        design_effect = divide(own.spread * whole.weight**2, whole.spread * own.weight**2, 1.0)
        scale = scale * np.where(several, np.maximum(design_effect, 1), 1)

        moved = rates.unclipped + shift
        if rates.kind is Outcome.BINARY:
            before, after = (rate.clip(0, 1) * (1 - rate.clip(0, 1)) for rate in (rates.unclipped, moved))
            rates = replace(rates, variance=rates.variance + rates.member * rates.dispersion * (after - before).clip(0))
        rates = replace(
            rates,
            unclipped=moved,
            denominator=rates.denominator * (compared | ~several),
            **{name: getattr(rates, name) * scale for name in _VARIANCES},
        )
        return rates, scale


class WindowRates(GroupRates):
    """`weighted` has the pooled sums of each window."""

    def __init__(self, weighted: Weighted, windows: Windows, overlapping: bool) -> None:
        super().__init__(weighted)
        self._weighted = weighted
        self._windows = windows
        self._overlapping = overlapping

    def pairs(self, first: Array, second: Array) -> RatePairs:
        # Each pair has weights of its own over the periods, so each group has an entry beside each other.
        if self._overlapping:
            rates, scale = self._beside(np.concatenate([first, second]), np.concatenate([second, first]))
            left, right = np.arange(2 * len(first)).reshape(2, -1)
        else:
            rates, scale = self._beside_all
            size = len(self._weighted.groups)
            left = first * size + second
            right = second * size + first
        return RatePairs(rates, left, right, super().pairs(first, second).covariance * scale[..., left])

    @cached_property
    def _beside_all(self) -> tuple[Rates, Array]:
        size = len(self._weighted.groups)
        return self._beside(*np.indices((size, size)).reshape(2, -1))

    def _beside(self, groups: Array, others: Array) -> tuple[Rates, Array]:
        return self._windows.within_periods(self.rates.take(groups), self._weighted, groups, others)


class AdjustedWindowRates(AdjustedRates):
    """`weighted` has the sums of each window, by stratum."""

    def __init__(self, weighted: Weighted, windows: Windows) -> None:
        super().__init__(weighted)
        self._windows = windows

    def pairs(self, first: Array, second: Array) -> RatePairs:
        rates, left, right, covariance = super().pairs(first, second)
        groups = np.concatenate([first, second])
        others = np.concatenate([second, first])
        rates, scale = self._windows.within_periods(rates, self._weighted, groups, others)
        return RatePairs(rates, left, right, covariance * scale[..., left])


def _mean_largest_square(count: Array) -> Array:
    """Of so many squared normal draws, to within about 5%."""
    return np.asarray(2 * np.log(count + 1) - np.log(np.log(count + 2)) - 0.3)
