"""Intervals for the gap and the ratio of two rates, from each rate's own interval (MOVER: Zou and Donner, 2008)."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from .. import safeguards
from ..data.moments import Outcome
from ..estimators.rates import RatePairs
from ..numerics.arrays import Array, divide, reciprocal
from ..numerics.search import last_root
from .bounds import Bounds, passing_bounds, score_bounds
from .nonresponse import NonresponseBounds

# Twice the normal tail is 1e-299 here, near the smallest double.
_LARGEST_Z = 37.0


class Interval(NamedTuple):
    """An end is infinite where the data do not bound it."""

    low: Array
    high: Array


def antilog(gap: Array) -> Array:
    return np.where(gap > 700, np.inf, np.exp(gap.clip(-700, 700)) * (gap > -700))


@dataclass(frozen=True, eq=False)
class Pairs:
    """The comparisons of group `first[i]` with group `second[i]`."""

    first: Array
    second: Array
    estimates: RatePairs
    overlapping: bool = False
    """Whether a pair's two rates are made from the same people."""
    nonresponse: NonresponseBounds | None = None
    alternatives: tuple["Pairs", ...] = ()
    """The same pairs under other assumptions. An interval spans theirs too."""
    symmetric: bool = False
    """Whether each rate's limits are equally far from its estimate. The two of a pair then have one curvature."""
    logarithms: bool = False
    """Whether the rates are means of logarithms, so that a ratio is of geometric means."""
    _plain: "Pairs | None" = None
    """Where the intervals are those that a pass needs, the same pairs with the usual ones."""
    _known: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def binary(self) -> bool:
        return self.estimates.rates.kind is Outcome.BINARY

    @cached_property
    def standard_errors(self) -> Array:
        rates, first, second, covariance = self.estimates
        variance = rates.variance[..., first] + rates.variance[..., second] - 2 * covariance
        errors: Array = np.sqrt(np.maximum(variance, 0))
        return errors

    @property
    def passing(self) -> "Pairs":
        """With the wider intervals that a pass needs. Keeping them here would make a cycle, which holds memory."""
        return replace(self, _plain=self, alternatives=tuple(alternative.passing for alternative in self.alternatives))

    def with_skew(self) -> "Pairs":
        if not self.symmetric:
            return self
        return replace(
            self, symmetric=False, alternatives=tuple(alternative.with_skew() for alternative in self.alternatives)
        )

    def under(self, nonresponse: NonresponseBounds) -> "Pairs":
        alternatives = tuple(alternative.under(nonresponse) for alternative in self.alternatives)
        return replace(self, nonresponse=nonresponse, alternatives=alternatives)

    def alone(self, with_nonresponse: bool) -> "Pairs":
        """Without the alternatives."""
        return replace(self, alternatives=(), nonresponse=self.nonresponse if with_nonresponse else None)

    def sides(self, z: float) -> tuple[Bounds, Bounds]:
        """Each pair's two rates."""
        bounds = score_bounds(self.estimates.rates, z)
        return bounds.take(self.estimates.first), bounds.take(self.estimates.second)

    def gap(self, z: float | Array) -> Interval:
        down, up = self._lowest(Pairs._lowest_gap, z)
        return Interval(down, 0.0 - up)

    def ratio(self, z: float | Array) -> Interval:
        """The t for which the interval of R_first − t·R_second holds 0; unbounded if a rate may be negative."""
        if self.logarithms:
            return Interval(*map(antilog, self.gap(z)))
        down, up = self._lowest(Pairs._lowest_ratio, z)
        return Interval(down, reciprocal(up, np.inf))

    def p_values(self) -> Array:
        """The level at which each gap's interval first holds 0."""
        p_values = self._own_p_values()
        for other in self.alternatives:
            agree = other._difference * self._difference > 0
            p_values = np.where(agree, np.maximum(p_values, other.p_values()), 1.0)
        return p_values

    @property
    def _difference(self) -> Array:
        rates, first, second, _ = self.estimates
        return np.asarray(rates.unclipped[..., first] - rates.unclipped[..., second])

    def _own_p_values(self) -> Array:
        # Each pair is searched at its own z, so its two groups get entries of their own.
        rates, first, second, covariance = self.estimates
        entries = np.concatenate([first, second])
        left, right = np.arange(len(entries)).reshape(2, -1)
        apart = replace(self, estimates=RatePairs(rates.take(entries), left, right, covariance), alternatives=())

        def clearance(z: Array) -> Array:
            low, high = apart.gap(np.concatenate([z, z], -1))
            return np.maximum(low, -high)

        by_wald = divide(np.abs(self._difference), self.standard_errors, 0.0)
        p_values: Array = 2 * ndtr(-last_root(clearance, by_wald, _LARGEST_Z, precision=1e-10))
        return np.where(p_values > 1 - 1e-9, 1.0, p_values)

    @cached_property
    def _correlation(self) -> Array:
        rates, first, second, covariance = self.estimates
        deviation = np.sqrt(rates.variance)
        if self.binary:
            deviation = safeguards.half_event_floor(deviation, rates.event_size)
        return divide(covariance, deviation[..., first] * deviation[..., second], 0.0).clip(-1, 1)

    def _once(self, what: str, z: float | Array, compute: Callable[[], Any]) -> Any:
        """An audit asks for the same interval many times."""
        if not isinstance(z, float):
            return compute()
        if (what, z) not in self._known:
            self._known[what, z] = compute()
        return self._known[what, z]

    def _bounds(self, z: float | Array) -> Bounds:
        bounds = score_bounds(self.estimates.rates, z)
        return passing_bounds(self.estimates.rates, bounds, z) if self._plain and not self.symmetric else bounds

    def _lowest(self, limit: Callable[["Pairs", Bounds, Bounds], Array], z: float | Array) -> tuple[Array, Array]:
        """For each pair, and for its reverse."""

        def computed() -> tuple[Array, Array]:
            score = self._bounds(z)
            if self._plain and not self.alternatives and score is self._plain._bounds(z):
                return self._plain._lowest(limit, z)  # A pass usually needs no more.
            ways = self._once("extremes", z, lambda: self._extremes(score, z))
            lowest = reduce(np.minimum, [limit(self, *sides) for sides in ways])
            down = lowest[..., 0, :]
            up = lowest[..., 1, :]
            for other_down, other_up in (alternative._lowest(limit, z) for alternative in self.alternatives):
                down = np.minimum(down, other_down)
                up = np.minimum(up, other_up)
            return down, up

        lowest: tuple[Array, Array] = self._once(limit.__name__, z, computed)
        return lowest

    def _extremes(self, score: Bounds, z: float | Array) -> list[tuple[Bounds, Bounds]]:
        """Every way to take one rate low and the other high. An interval spans them all. The last axis but one has
        the pairs as they are, and reversed."""
        rates, first, second, _ = self.estimates
        variance = rates.variance
        if self.symmetric:
            variance = variance * safeguards.small_group_inflation(z, rates.curvature)
        margins = safeguards.plain_margins(z, variance) if self.overlapping else []
        candidates = [score._replace(low=score.estimate - margin, high=score.estimate + margin) for margin in margins]
        candidates = candidates if self.symmetric and candidates else [score, *candidates]
        ranges = [(bounds, bounds) for bounds in candidates]
        if self.nonresponse is not None:
            groups = np.zeros(rates.unclipped.shape[-1], int)
            groups[first] = self.first
            groups[second] = self.second
            ranges += [self.nonresponse.take(groups).extremes(rates, bounds, z) for bounds in candidates]
        both = np.array([first, second])
        return [(lowest.take(both), highest.take(both[::-1])) for lowest, highest in ranges]

    def _lowest_gap(self, first: Bounds, second: Bounds) -> Array:
        widest = 1.0 if self.binary else np.inf
        down = first.estimate - first.low
        up = second.high - second.estimate
        margin = np.sqrt(np.maximum(down * down + up * up - 2 * self._correlation[..., None, :] * down * up, 0))
        low = np.maximum(first.estimate - second.estimate - margin, -widest)
        return np.where(first.known & second.known, low, -widest)

    def _lowest_ratio(self, first: Bounds, second: Bounds) -> Array:
        down = first.estimate - first.low
        up = second.high - second.estimate
        # The smaller root of a·t² − 2b·t + c, in whichever form does not cancel.
        a = second.estimate**2 - up**2
        c = first.estimate**2 - down**2
        b = first.estimate * second.estimate - self._correlation[..., None, :] * down * up
        root = np.sqrt(np.maximum(b * b - a * c, 0))
        low = divide(c, b + root, 0.0)
        cancels = b < 0
        if np.count_nonzero(cancels):
            low = np.where(cancels, divide(root - b, -a, 0.0) * (first.low > 1e-12 * first.estimate), low)
        usable = first.known & second.known & (first.low >= 0) & (second.low >= 0)
        return np.where(usable, low, 0.0 if self.binary else -np.inf)
