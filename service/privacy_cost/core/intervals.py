"""Intervals for the gap and the ratio of two rates, from each rate's own interval (MOVER)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from .arrays import Array, divide
from .rates import Bounds, Rates
from .search import threshold

# Twice the normal tail is 1e-299 here, near the smallest double.
_LARGEST_Z = 37.0


class Interval(NamedTuple):
    """An end is infinite where the data do not bound it."""

    low: Array
    high: Array


def critical_value(confidence: float, comparisons: int = 1) -> float:
    """Two-sided, with Bonferroni's correction."""
    return float(-ndtri((1 - confidence) / (2 * comparisons)))


@dataclass(frozen=True, eq=False)
class Pairs:
    """The comparisons of group `first[i]` with group `second[i]`."""

    rates: Rates
    first: Array
    second: Array
    response_ratio: float | Array = 1.0
    """For each group, how far the response rate may differ by outcome."""

    def known(self, z: float) -> Array:
        known = self.rates.bounds(z).known
        both: Array = known[..., self.first] & known[..., self.second]
        return both

    def gap(self, z: float | Array) -> Interval:
        widest = 1.0 if self.rates.binary else np.inf
        lows, highs = [], []
        for lowest, highest in self._extremes(z):
            lows.append(self._lowest_gap(lowest.take(self.first), highest.take(self.second), widest))
            highs.append(0.0 - self._lowest_gap(lowest.take(self.second), highest.take(self.first), widest))
        return Interval(np.minimum.reduce(lows), np.maximum.reduce(highs))

    def ratio(self, z: float) -> Interval:
        """The t for which the interval of R_first − t·R_second holds 0; unbounded if a rate may be negative."""
        lows, highs = [], []
        for lowest, highest in self._extremes(z):
            lows.append(self._lowest_ratio(lowest.take(self.first), highest.take(self.second)))
            inverse = self._lowest_ratio(lowest.take(self.second), highest.take(self.first))
            highs.append(divide(np.ones(1), inverse, np.inf))
        return Interval(np.minimum.reduce(lows), np.maximum.reduce(highs))

    def p_values(self) -> Array:
        """The level at which each gap's interval first holds 0."""
        # Each pair is searched at its own z, so its two groups get entries of their own.
        ends = np.concatenate([self.first, self.second])
        per_group = ("unclipped", "denominator", "variance", "slope", "curvature")
        apart = replace(self.rates, **{name: getattr(self.rates, name)[..., ends] for name in per_group})
        left, right = np.arange(len(ends)).reshape(2, -1)

        def holds_zero(z: Array) -> Array:
            sides = [(bounds.take(left), bounds.take(right)) for bounds in apart.candidates(np.concatenate([z, z], -1))]
            below = np.minimum.reduce([self._lowest_gap(first, second, 1) for first, second in sides])
            above = np.minimum.reduce([self._lowest_gap(second, first, 1) for first, second in sides])
            both: Array = (below <= 0) & (above <= 0)
            return both

        zero = np.zeros(self._correlation.shape)
        p_values: Array = 2 * ndtr(-threshold(holds_zero, zero, zero + _LARGEST_Z, precision=1e-11))
        return np.where(p_values > 1 - 1e-9, 1.0, p_values)

    @cached_property
    def _correlation(self) -> Array:
        return self.rates.correlation[..., self.first, self.second]

    def _extremes(self, z: float | Array) -> list[tuple[Bounds, Bounds]]:
        """The rates as observed, then as low and as high as selective answering could make them."""
        candidates, ratio = self.rates.candidates(z), self.response_ratio
        extremes = [(bounds, bounds) for bounds in candidates]
        if np.any(ratio != 1):
            extremes += [(_with_odds(bounds, 1 / ratio), _with_odds(bounds, ratio)) for bounds in candidates]
        return extremes

    def _lowest_gap(self, first: Bounds, second: Bounds, widest: float) -> Array:
        down, up = first.estimate - first.low, second.high - second.estimate
        margin = np.sqrt(np.maximum(down * down + up * up - 2 * self._correlation * down * up, 0))
        low = np.maximum(first.estimate - second.estimate - margin, -widest)
        return np.where(first.known & second.known, low, -widest)

    def _lowest_ratio(self, first: Bounds, second: Bounds) -> Array:
        down, up = first.estimate - first.low, second.high - second.estimate
        # The smaller root of a·t² − 2b·t + c, in the form that survives a ≤ 0.
        a, c = second.estimate**2 - up**2, first.estimate**2 - down**2
        b = first.estimate * second.estimate - self._correlation * down * up
        low = divide(c, b + np.sqrt(np.maximum(b * b - a * c, 0)), 0.0)
        usable = first.known & second.known & (first.low >= 0) & (second.low >= 0)
        return np.where(usable, low, 0.0 if self.rates.binary else -np.inf)


def _with_odds(bounds: Bounds, factor: float | Array) -> Bounds:
    """Answering r times as often after an event multiplies the observed odds by r; this undoes it."""
    rates = (values.clip(0, 1) for values in bounds[:3])
    estimate, low, high = (factor * rate / (factor * rate + (1 - rate)) for rate in rates)
    return Bounds(estimate, low, high, bounds.known)
