"""Gaps over a window of periods, which hold up when the mix of groups drifts or the periods vary beyond sampling.

Two groups are compared within each period, with Mantel and Haenszel's weights, as in `segments`. A monitor has
thousands of windows, so the variance is that of the window's pooled rates, scaled by the design effect of those
weights and by the overdispersion. All of these come from cumulative sums.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import safeguards
from ..data.outcome import Outcome
from ..numerics.arrays import Array, combine, diagonal, divide, gram, outer, sums_before, total
from ..sources.weighted import Weighted
from .rates import GroupRates, RatePairs, Rates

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


class Periods:
    """`weighted` has a first axis over single periods. Each matrix here is indexed [period, group, other group]."""

    def __init__(self, weighted: Weighted) -> None:
        self._weighted = weighted

    @cached_property
    def before(self) -> tuple[Array, ...]:
        """Over the periods before each: the two Mantel–Haenszel sums, and the weights' part of a gap's variance."""
        events, weight = _cross_products(self._weighted)
        people = divide(combine(self._weighted.sums.h, self._weighted.weights), _rows(self._weighted), 0.0).clip(0, 1)
        return tuple(map(sums_before, (events, weight, weight * (people[:, :, None] + people[:, None, :]))))

    @cached_property
    def dispersion(self) -> Array:
        """How many times its sampling variance each gap's successive differences show, up to each period.

        A real change makes one large difference, which must not hide the change itself. So the largest is left out.
        """
        gaps, variances, seen = self._own_gaps()
        rows = _rows(self._weighted)
        # A difference counts as far as its periods are precise, and only once both groups have been seen.
        precision = outer(1.0 * seen[:-1]) * divide(rows[1:] * rows[:-1], rows[1:] + rows[:-1], 0.0)[:, :, None]
        squares, expected = precision * np.diff(gaps, axis=0) ** 2, precision * (variances[1:] + variances[:-1])
        count = (expected > 0).cumsum(axis=0)
        trimmed = squares.cumsum(axis=0) - np.maximum.accumulate(squares, axis=0)
        kept = (count > 1) * (1 - divide(_mean_largest_square(count), count, 1.0))
        ratio = safeguards.overdispersion(trimmed, expected.cumsum(axis=0) * kept)
        return np.concatenate([np.ones((1, *gaps.shape[1:])), ratio])

    def _own_gaps(self) -> tuple[Array, Array, Array]:
        """Each period's gaps, their variances, and the groups that have been seen by then."""
        sums, weights, noise = self._weighted.sums, self._weighted.weights, self._weighted.extra_variance
        rows, people, rate = _rows(self._weighted), combine(sums.h, weights), sums.pooled_rate()
        # Where a period hardly tells a group's size, its usual share stands in, so that no gap goes wild.
        usual = rows * divide(people.cumsum(axis=0), rows.cumsum(axis=0), 0.0).clip(0)
        trust = divide(usual**2, usual**2 + _CLEAR_SIZE**2 * combine(sums.hh + 2 * noise, weights**2), 0.0)
        scale = divide(np.ones(1), trust * people.clip(0) + (1 - trust) * usual, 0.0)
        influence = (weights - divide(people, rows, 0.0)[:, None, :]) * scale[:, None, :]
        scores = combine(sums.g - rate * sums.h, influence)
        squares = sums.squares_around(rate).clip(0) * divide(total(sums.count), total(sums.count) - 1, 0.0)
        covariance = gram(influence, squares + noise * ((1 - rate) ** 2 + rate**2))
        variances = diagonal(covariance)[:, :, None] + diagonal(covariance)[:, None, :] - 2 * covariance
        return scores[:, :, None] - scores[:, None, :], variances, usual > 0


class Windows(NamedTuple):
    """Each runs from one of `starts` to one of `ends`, which is included."""

    periods: Periods
    starts: Array
    ends: Array
    for_an_alarm: bool = False


class WindowRates(GroupRates):
    """`weighted` has the pooled sums of each window."""

    def __init__(self, weighted: Weighted, windows: Windows, overlapping: bool) -> None:
        super().__init__(weighted)
        self._weighted, self._windows, self._overlapping = weighted, windows, overlapping

    def pairs(self, first: Array, second: Array) -> RatePairs:
        # Each pair has weights of its own over the periods, so each group has an entry beside each other.
        if self._overlapping:
            rates, scale = self._beside(np.concatenate([first, second]), np.concatenate([second, first]))
            left, right = np.arange(2 * len(first)).reshape(2, -1)
        else:
            (rates, scale), size = self._beside_all, len(self._weighted.groups)
            left, right = first * size + second, second * size + first
        return RatePairs(rates, left, right, super().pairs(first, second).covariance * scale[..., left])

    @cached_property
    def _beside_all(self) -> tuple[Rates, Array]:
        size = len(self._weighted.groups)
        return self._beside(*np.indices((size, size)).reshape(2, -1))

    def _beside(self, groups: Array, others: Array) -> tuple[Rates, Array]:
        """Each group's rate beside the other, and the factor on its variance."""
        periods, starts, ends = self._windows.periods, self._windows.starts[:, None], self._windows.ends[:, None]
        events, weight, spread = (
            sums[ends + 1, groups, others] - sums[starts, groups, others] for sums in periods.before
        )
        pooled_events, pooled_weight = (sums[..., groups, others] for sums in _cross_products(self._weighted))
        rates, several = self.rates.take(groups), ends > starts
        compared = (weight > 1e-9 * np.abs(pooled_weight)) & (pooled_weight > 0)
        shift = several * compared * (divide(events, weight, 0.0) - divide(pooled_events, pooled_weight, 0.0))
        scale = periods.dispersion[ends, groups, others]
        if self._windows.for_an_alarm:
            scale = safeguards.uncertain_dispersion(scale, ends)
        if not self._overlapping:  # Against everyone, comparing within periods costs no precision.
            sizes = combine(self._weighted.sums.h, self._weighted.weights)
            pooled_spread = pooled_weight * divide(sizes[..., groups] + sizes[..., others], _rows(self._weighted), 0.0)
            design_effect = divide(spread * pooled_weight**2, pooled_spread * weight**2, 1.0)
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


def _rows(weighted: Weighted) -> Array:
    """Each table's Σh, kept above any noise on it."""
    return np.asarray(np.maximum(total(weighted.sums.h), np.sqrt(2 * total(weighted.extra_variance))))


def _cross_products(weighted: Weighted) -> tuple[Array, Array]:
    """G_a H_b / n and H_a H_b / n, without the terms that pair a row, or a count's noise, with itself."""
    sums, weights, noise = weighted.sums, weighted.weights, weighted.extra_variance
    events, people, rows = combine(sums.g, weights), combine(sums.h, weights), _rows(weighted)[..., None]
    return (
        divide(events[..., None] * people[..., None, :] - gram(weights, sums.gh + noise), rows, 0.0),
        divide(outer(people) - gram(weights, sums.hh + 2 * noise), rows, 0.0),
    )


def _mean_largest_square(count: Array) -> Array:
    """Of so many squared normal draws, to within about 5%."""
    return np.asarray(2 * np.log(count + 1) - np.log(np.log(count + 2)) - 0.3)
