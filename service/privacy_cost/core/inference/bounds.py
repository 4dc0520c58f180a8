"""One rate's interval."""

from typing import NamedTuple

import numpy as np

from .. import safeguards
from ..data.moments import Outcome
from ..estimators.rates import Rates
from ..numerics.arrays import Array, divide


class Bounds(NamedTuple):
    """Estimates and their limits. Where `known` is false the three numbers mean nothing."""

    estimate: Array
    low: Array
    high: Array
    known: Array

    def take(self, entries: Array) -> "Bounds":
        return Bounds(*[values.take(entries, -1) for values in self])


def score_bounds(rates: Rates, z: float | Array) -> Bounds:
    """The R with T² ≤ z²V (Fieller, 1954). Where that set is unbounded, the data can't tell the rate."""
    if not isinstance(z, float):
        return _score_bounds(rates, z)
    if z not in rates.known_bounds:
        rates.known_bounds[z] = _score_bounds(rates, z)
    bounds: Bounds = rates.known_bounds[z]
    return bounds


def _score_bounds(rates: Rates, z: float | Array) -> Bounds:
    rate = rates.unclipped
    slope = rates.slope
    curvature = rates.curvature
    if rates.kind is Outcome.BINARY:
        slope, curvature = safeguards.member_variance(
            slope, curvature, rate, rates.member * rates.dispersion, rates.other_member * rates.dispersion
        )
    variance = rates.variance
    if np.count_nonzero(rates.extra_variance):
        more = rates.extra_variance * (safeguards.laplace_tail(z) - 1)
        variance = variance + more * ((1 - rate) ** 2 + rate**2)
        slope = slope + more * (4 * rate - 2)
        curvature = curvature + 2 * more
    known = (z * z * curvature < 1) & (rates.denominator > 0)
    low, high = _roots(rate, variance, slope, curvature, z, known)
    if rates.kind is Outcome.BINARY:
        low, high = _with_few_events(rates, low, high, z)
    elif rates.kind is Outcome.NONNEGATIVE:
        more, growth = safeguards.growing_variance(rate, rates.own_variance, rates.member * rates.dispersion)
        high = np.maximum(high, _roots(rate, rates.variance + more, slope + growth, curvature, z, known)[1])
    lowest, highest = rates.kind.value
    estimate = np.broadcast_to(rate, low.shape)
    estimate, low, high = [np.minimum(np.maximum(values, lowest), highest) for values in (estimate, low, high)]
    return Bounds(estimate, low, high, known)


def passing_bounds(rates: Rates, bounds: Bounds, z: float | Array) -> Bounds:
    """The interval that a pass must fit inside the tolerance. It is wider only where events or large values are few."""
    estimate, low, high, known = bounds
    if rates.kind is Outcome.BINARY:
        margin = safeguards.continuity_margin(estimate, rates.event_size)
        if not np.count_nonzero(margin):
            return bounds
        return Bounds(estimate, (low - margin).clip(0), (high + margin).clip(None, 1), known)
    if rates.kind is Outcome.REAL:
        return bounds
    own = divide(rates.own_variance, estimate**2, 0.0)
    pooled = divide(rates.member * rates.dispersion, rates.pooled, 1.0)
    highest = safeguards.unseen_tail(estimate, np.maximum(own, pooled), z)
    bounded = np.isfinite(highest)
    return Bounds(estimate, low, np.where(bounded, np.maximum(high, highest), high), known & bounded)


def _roots(
    rate: Array, variance: Array, slope: Array, curvature: Array, z: float | Array, known: Array
) -> tuple[Array, Array]:
    """The two R = rate + δ at which δ² = z² (variance + slope·δ + curvature·δ²)."""
    square = z * z
    leading = np.where(known, 1 - square * curvature, 1.0)
    centre = square * slope / (2 * leading)
    radius = np.sqrt(centre * centre + square * variance / leading)
    return rate + (centre - radius), rate + (centre + radius)


def _with_few_events(rates: Rates, low: Array, high: Array, z: float | Array) -> tuple[Array, Array]:
    size = rates.event_size
    rate = rates.unclipped
    pooled = rates.pooled
    if not np.count_nonzero(np.minimum(pooled, 1 - pooled) < safeguards.HARDLY_AN_EVENT * size):
        return low, high
    least = safeguards.poisson_limit(low, rate, pooled, size, z)
    most = safeguards.poisson_limit(1 - high, 1 - rate, 1 - pooled, size, z)
    return least, np.where(most < 1 - high, 1 - most, high)
