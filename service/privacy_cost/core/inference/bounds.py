"""One rate's interval."""

from typing import NamedTuple

import numpy as np

from .. import safeguards
from ..estimates.rates import Rates
from ..numerics.arrays import Array


class Bounds(NamedTuple):
    """Estimates and their limits. Where `known` is false the three numbers mean nothing."""

    estimate: Array
    low: Array
    high: Array
    known: Array

    def take(self, entries: Array) -> "Bounds":
        return Bounds(*(values[..., entries] for values in self))


def score_bounds(rates: Rates, z: float | Array) -> Bounds:
    """The R with T² ≤ z²V (Fieller, 1954). Where that set is unbounded, the data can't tell the rate."""
    slope, curvature, square = rates.slope, rates.curvature, z * z
    if rates.binary:
        slope, curvature = safeguards.member_variance(slope, curvature, rates.unclipped, rates.member)
    leading = 1 - square * curvature
    known = (leading > 0) & (rates.denominator > 0)
    leading = np.where(known, leading, 1.0)
    centre = square * slope / (2 * leading)
    radius = np.sqrt(centre * centre + square * rates.variance / leading)
    estimate = np.broadcast_to(rates.unclipped, radius.shape)
    low, high = estimate + (centre - radius), estimate + (centre + radius)
    if not rates.binary:
        return Bounds(estimate, low, high, known)
    return Bounds(estimate.clip(0, 1), low.clip(0, 1), high.clip(0, 1), known)
