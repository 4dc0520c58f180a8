"""Each group's corrected rate under any model, fair or not, and its score interval."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .arrays import Array, combine, diagonal, divide, gram, outer, total
from .mechanisms import Mechanism
from .moments import Moments


class Bounds(NamedTuple):
    """Estimates and their limits. Where `known` is false the three numbers mean nothing."""

    estimate: Array
    low: Array
    high: Array
    known: Array

    def take(self, groups: Array) -> "Bounds":
        return Bounds(*(values[..., groups] for values in self))


@dataclass(frozen=True, eq=False)
class Rates:
    """R̂_a = ΣŴ_a g / ΣŴ_a h, and what its interval needs.

    At R = R̂ + δ the variance of T = ΣŴ(g − Rh), over (ΣŴh)², is `variance + slope·δ + curvature·δ²`.
    """

    unclipped: Array
    denominator: Array
    variance: Array
    slope: Array
    curvature: Array
    covariance: Array
    correlation: Array
    binary: bool
    with_everyone: bool

    def bounds(self, z: float | Array) -> Bounds:
        """The R with T² ≤ z²V (Fieller). Without noise that is Wilson's interval for a 0/1 metric."""
        square = z * z
        leading = 1 - square * self.curvature
        known = (leading > 0) & (self.denominator > 0)
        leading = np.where(known, leading, 1.0)
        centre = square * self.slope / (2 * leading)
        radius = np.sqrt(centre * centre + square * self.variance / leading)
        estimate = np.broadcast_to(self.unclipped, radius.shape)
        low, high = estimate + (centre - radius), estimate + (centre + radius)
        if not self.binary:
            return Bounds(estimate, low, high, known)
        return Bounds(estimate.clip(0, 1), low.clip(0, 1), high.clip(0, 1), known)

    def candidates(self, z: float | Array) -> list[Bounds]:
        """The bounds to build a comparison from; its interval spans all the results.

        A group's rate and everyone's share rows, and combining their skewed intervals can then cancel too
        much. Spanning the plain interval as well restores the coverage, and costs no width in large samples.
        """
        score = self.bounds(z)
        if not self.with_everyone:
            return [score]
        margin = z * np.sqrt(self.variance)
        return [score, score._replace(low=score.estimate - margin, high=score.estimate + margin)]


def estimate_rates(
    mechanism: Mechanism, reported: Moments, weights: Array, mass: Array, everyone: Moments | None
) -> Rates:
    """Given `everyone`, the totals with the unreported rows, their rate is added as a last group.

    Response rates cancel from every ratio here, so the weights leave them out.
    """
    groups = np.arange(mechanism.group_count)
    own_square = 1 + diagonal(mechanism.pair_noise(groups, groups, mass))
    g, h = combine(reported.g, weights), combine(reported.h, weights)
    gg, gh, hh = (gram(weights, sums) for sums in (reported.gg, reported.gh, reported.hh))
    # The typical sample weight of the rows that speak for each group; 1 without sample weights.
    sample_weight = divide(diagonal(hh), combine(reported.h, weights**2), 1.0)
    if everyone is not None:
        g, h = np.concatenate([g, everyone.g], -1), np.concatenate([h, everyone.h], -1)
        own_square = np.concatenate([own_square, np.ones_like(own_square[..., :1])], -1)
        sample_weight = np.concatenate([sample_weight, divide(everyone.hh, everyone.h, 1.0)], -1)
        gg = _bordered(gg, combine(reported.gg, weights), everyone.gg)
        gh = _bordered(gh, combine(reported.gh, weights), everyone.gh)
        hh = _bordered(hh, combine(reported.hh, weights), everyone.hh)

    # A denominator this far inside its own noise is zero but for rounding.
    usable = h > 1e-9 * np.sqrt(diagonal(hh))
    safe_h = np.where(usable, h, 1.0)
    rate = np.where(usable, g / safe_h, 0.0)
    covariance = (gg - (rate[..., :, None] + rate[..., None, :]) * gh + outer(rate) * hh) / outer(safe_h)
    variance = np.maximum(diagonal(covariance), 0)
    slope, curvature = 2 * (rate * diagonal(hh) - diagonal(gh)) / safe_h**2, diagonal(hh) / safe_h**2
    deviation = np.sqrt(variance)
    if reported.binary:
        # A group with no events has only the faint noise of the others' reports, and with it a correlation
        # of −1 however large ε is. Its interval is not that narrow, so half an event is its least scale.
        deviation = np.maximum(deviation, 0.5 * sample_weight / safe_h)
        # A member's (g − Rh)² is fixed by R, so V uses that value and not the observed one.
        member = own_square * sample_weight / safe_h
        slope, curvature = slope + member * (1 - 2 * rate), curvature - 2 * member
    return Rates(
        unclipped=rate,
        denominator=np.where(usable, h, 0.0),
        variance=variance,
        slope=slope,
        curvature=curvature,
        covariance=covariance,
        correlation=divide(covariance, outer(deviation), 0.0).clip(-1, 1),
        binary=reported.binary,
        with_everyone=everyone is not None,
    )


def overall_totals(reported: Moments, unreported: Moments | None) -> Moments:
    if unreported is None:
        return reported.map(total)
    count, g, h, gg, hh, gh = (total(a) + total(b) for a, b in zip(reported.sums, unreported.sums, strict=True))
    return Moments(count, g, h, gg, hh, gh, reported.binary)


def _bordered(matrix: Array, edge: Array, corner: Array) -> Array:
    last_row = np.concatenate([edge, corner], -1)[..., None, :]
    return np.concatenate([np.concatenate([matrix, edge[..., None]], -1), last_row], -2)
