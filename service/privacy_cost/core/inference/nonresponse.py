"""How far the rates could be off if nonresponse depends on the outcome."""

from dataclasses import dataclass

import numpy as np

from .. import safeguards
from ..data.moments import Moments
from ..estimators.rates import Rates
from ..numerics.arrays import Array
from .bounds import Bounds


@dataclass(frozen=True, eq=False)
class NonresponseBounds:
    """For each rate, people with one outcome answer at most `ratio` times as often as people with the other."""

    ratio: Array
    nonrespondents: Moments | None
    """The totals of the people with no report, where those are known."""

    def take(self, groups: Array) -> "NonresponseBounds":
        return NonresponseBounds(self.ratio[..., groups], self.nonrespondents)

    def extremes(self, rates: Rates, bounds: Bounds, z: float | Array) -> tuple[Bounds, Bounds]:
        """The rates as low and as high as that allows."""
        lowest = _with_odds(bounds, 1 / self.ratio)
        highest = _with_odds(bounds, self.ratio)
        totals = self.nonrespondents
        if totals is None:
            return lowest, highest
        others = totals.h - totals.g, np.maximum(totals.squares_around(np.ones(1)), 0)
        floor = _diluted(bounds, rates, *others, z)
        ceiling = _mirrored(_diluted(_mirrored(bounds), rates, totals.g, totals.gg, z))
        return _tighter(lowest, floor), _mirrored(_tighter(_mirrored(highest), _mirrored(ceiling)))


def _with_odds(bounds: Bounds, factor: Array) -> Bounds:
    """Answering r times as often after an event multiplies the observed odds by r; this undoes it."""
    rates = (values.clip(0, 1) for values in bounds[:3])
    estimate, low, high = (factor * rate / (factor * rate + (1 - rate)) for rate in rates)
    return Bounds(estimate, low, high, bounds.known)


def _diluted(bounds: Bounds, rates: Rates, others: Array, squares: Array, z: float | Array) -> Bounds:
    """The rate if every nonrespondent with no event were in this group. Their number varies too."""
    whole = np.where(rates.denominator > 0, rates.denominator, 1.0) + others
    kept = 1 - others / whole
    margin = z * bounds.estimate * kept * np.sqrt(rates.curvature * others**2 + squares) / whole
    estimate = kept * bounds.estimate
    low = estimate - np.hypot(kept * (bounds.estimate - bounds.low), margin)
    return Bounds(estimate, low.clip(0), estimate, bounds.known)


def _mirrored(bounds: Bounds) -> Bounds:
    return Bounds(1 - bounds.estimate, 1 - bounds.high, 1 - bounds.low, bounds.known)


def _tighter(by_odds: Bounds, by_count: Bounds) -> Bounds:
    """Of two lower bounds. Only their estimates and their low ends are used."""
    counts = safeguards.nonrespondent_bound(by_odds.low, by_count.low)
    return Bounds(*(np.where(counts, *pair) for pair in zip(by_count, by_odds, strict=True)))
