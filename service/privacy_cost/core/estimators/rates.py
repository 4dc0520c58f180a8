"""Each group's corrected rate under any model, fair or not."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .. import safeguards
from ..data.moments import Moments, Outcome
from ..numerics.arrays import Array, combine, diagonal, divide, gram, total
from ..sources.weighted import ByOutcome, Weighted
from .formula import Products, covariance, with_count_noise


@dataclass(frozen=True, eq=False)
class Rates:
    """R̂ = ΣŴg / ΣŴh for each entry of the last axis, and what its interval needs.

    At R = R̂ + δ the variance of T = ΣŴ(g − Rh), over (ΣŴh)², is `variance + slope·δ + curvature·δ²`.
    """

    unclipped: Array
    denominator: Array
    """ΣŴh, or 0 where there is no rate."""
    variance: Array
    slope: Array
    curvature: Array
    event_size: Array
    """How far one typical event moves the rate, without noise."""
    member: Array
    """The part of `variance` that a unit of variance among the group's own members makes."""
    other_member: Array
    """The same for a 0/1 metric's non-events, where `member` is for its events."""
    own_variance: Array
    """The part of `variance` that the group's own members make."""
    pooled: Array
    """The rate over all rows."""
    dispersion: Array
    """Over all rows: the variance over κ(1 − κ) for a 0/1 metric, and over κ for one that is never negative."""
    extra_variance: Array
    """The source's extra variance of the rate's events, over (ΣŴh)². `variance` and its terms include it."""
    kind: Outcome
    known_bounds: dict[float, Any] = field(default_factory=dict, init=False, repr=False)
    """An audit asks for the same intervals many times."""

    @property
    def expected_events(self) -> Array:
        """The fewer of the events and the non-events that each entry expects; for a real-valued metric, its rows."""
        rarer = np.minimum(self.pooled, 1 - self.pooled) if self.kind is Outcome.BINARY else np.ones(1)
        return divide(rarer, self.event_size, 0.0)

    def take(self, entries: Array) -> "Rates":
        arrays: dict[str, Any] = {
            name: values.take(entries, -1) for name, values in vars(self).items() if isinstance(values, np.ndarray)
        }
        return Rates(**arrays, kind=self.kind)


class RatePairs(NamedTuple):
    """Entry `first[i]` of `rates` beside entry `second[i]`."""

    rates: Rates
    first: Array
    second: Array
    covariance: Array


def has_rate(denominator: Array, squares: float | Array) -> Array:
    """A denominator this far inside its own noise is zero but for rounding."""
    return np.asarray(denominator > 1e-9 * np.sqrt(np.abs(squares)))


def plain_rates(sums: Moments, weights: Array) -> tuple[Array, Array]:
    """Each group's rate, and whether it has one, for those who need no interval."""
    denominator = combine(sums.h, weights)
    usable = has_rate(denominator, combine(sums.hh, weights**2))
    return divide(combine(sums.g, weights), denominator * usable, 0.0), usable


def rates_from(g: Array, h: Array, squares: Products, own_square: Array, row_size: Array, sums: Moments) -> Rates:
    """`squares` pairs each entry with itself, and `row_size` is what a typical member adds to `h`."""
    usable = has_rate(h, squares.hh)
    mass = np.where(usable, h, 1.0)
    rate = np.where(usable, g / mass, 0.0)
    event_size = row_size / mass
    variance = np.maximum(covariance(squares, mass, mass, rate, rate), 0)
    pooled = sums.pooled_rate()
    if sums.kind is Outcome.BINARY:
        spread = sums.dispersion()
    else:
        spread = divide(total(sums.squares_around(pooled)), pooled * total(sums.hh), 0.0).clip(0)
    other_size = event_size
    if sums.event_weight > 1:
        # The mean weight of what `h` counts rises with the rate, from a non-event's to an event's.
        other_size = event_size / (1 + (sums.event_weight - 1) * rate.clip(0, 1))
        event_size = sums.event_weight * other_size
    return Rates(
        unclipped=rate,
        denominator=np.where(usable, h, 0.0),
        variance=variance,
        slope=2 * (rate * squares.hh - squares.gh) / mass**2,
        curvature=squares.hh / mass**2,
        event_size=event_size,
        member=own_square * event_size,
        other_member=own_square * other_size,
        own_variance=variance,
        pooled=pooled + np.zeros_like(rate),
        dispersion=spread + np.zeros_like(rate),
        extra_variance=np.zeros_like(rate),
        kind=sums.kind,
    )


def paired(rates: Rates, first: Array, second: Array, products: Products) -> RatePairs:
    mass = np.where(rates.denominator > 0, rates.denominator, 1.0)
    rate = rates.unclipped
    between = covariance(products, mass[..., first], mass[..., second], rate[..., first], rate[..., second])
    return RatePairs(rates, first, second, between)


class GroupRates:
    """Every group's rate over all rows."""

    def __init__(self, weighted: Weighted) -> None:
        sums = weighted.sums
        weights = weighted.weights
        gg, gh, hh = (gram(weighted.influence, values) for values in (sums.gg, sums.gh, sums.hh))
        sample_weight = divide(diagonal(hh), combine(sums.h, weights**2), 1.0)
        count_noise = gram(weights, weighted.extra_variance) if weighted.has_extra_variance else None
        products = with_count_noise(Products(gg, gh, gh, hh), count_noise)
        self._products = [np.asarray(matrix) for matrix in (products.gg, products.gh, products.hh)]

        gg, gh, hh = map(diagonal, self._products)
        g = combine(sums.g, weights)
        h = combine(sums.h, weights)
        rates = rates_from(g, h, Products(gg, gh, gh, hh), weighted.own_square, sample_weight, sums)
        if count_noise is not None:
            rates = replace(rates, extra_variance=divide(diagonal(count_noise), rates.denominator**2, 0.0))
        if weighted.by_outcome is not None:
            rates = _with_weights_by_outcome(rates, weighted.by_outcome, weighted.own_square)
        if sums.kind is Outcome.NONNEGATIVE:
            rates = replace(rates, own_variance=_members_variance(rates, weighted, h))
        self.rates = rates

    def pairs(self, first: Array, second: Array) -> RatePairs:
        gg, gh, hh = (matrix[..., first, second] for matrix in self._products)
        return paired(self.rates, first, second, Products(gg, gh, gh, hh))


def _with_weights_by_outcome(rates: Rates, fitted: ByOutcome, own_square: Array) -> Rates:
    """With a proxy, an event and a non-event have different weights, and a rate may not be identified."""
    identified = fitted.identified & safeguards.possible_rate(rates.unclipped, rates.variance + 1e-24)
    rate = rates.unclipped.clip(0, 1)
    mass = rates.denominator * identified
    member = divide(fitted.event_square, mass, 1.0)
    other_member = divide(fitted.other_square, mass, 1.0)
    event_size = (member * (1 - rate) + other_member * rate) / own_square
    return replace(rates, denominator=mass, member=member, other_member=other_member, event_size=event_size)


def _members_variance(rates: Rates, weighted: Weighted, h: Array) -> Array:
    """The part of each rate's variance that the group's own members make, and not the others' reports."""
    sums = weighted.sums
    gg, gh, hh = (combine(values, weighted.weights) for values in (sums.gg, sums.gh, sums.hh))
    mass = np.where(rates.denominator > 0, h, 1.0)
    variance = covariance(Products(gg, gh, gh, hh), mass, mass, rates.unclipped, rates.unclipped)
    return np.asarray((weighted.own_square * variance).clip(0, rates.variance))
