"""Limits for |new gap| − |old gap|.

That is the largest over s, of the smallest over t, of s·new − t·old, for s and t in ±1. Each of the four is a linear
contrast with limits of its own, and the same largest and smallest are taken of those.
"""

from typing import NamedTuple

import numpy as np

from .. import safeguards
from ..numerics.arrays import Array
from .level import Level
from .pairs import Interval, Pairs


class Gap(NamedTuple):
    """One model's gaps."""

    estimate: Array
    error: Array
    known: Array
    one_event: Array
    """The variance that one more event in each group would add."""
    bias: dict[int, Array]
    """For each sign: how far that way outcome-dependent nonresponse may have hidden the gap."""

    @classmethod
    def of(cls, pairs: Pairs, z: float) -> "Gap":
        rates, first, second, _ = pairs.estimates
        one, other = pairs.sides(z)
        plain = pairs.alone(with_nonresponse=False).gap(z)
        widened = pairs.alone(with_nonresponse=True).gap(z)
        event = np.maximum(rates.member, rates.other_member) * rates.event_size
        return cls(
            rates.unclipped[..., first] - rates.unclipped[..., second],
            pairs.standard_errors,
            one.known & other.known,
            event[..., first] + event[..., second],
            {1: widened.high - plain.high, -1: plain.low - widened.low},
        )


def widening_limits(new_pairs: Pairs, old_pairs: Pairs, covariance: Array | None, level: Level) -> Interval:
    """`covariance` is that of the two models' gaps, or None if it is unknown. Lower limits are corrected for the pairs,
    since one is enough for a fail."""
    sure_z = level.z(1)
    unsure_z = level.z(1, rivals=2)
    lower_z = level.fail_z(2 * len(new_pairs.first))
    new = Gap.of(new_pairs, sure_z)
    old = Gap.of(old_pairs, sure_z)
    # An upper limit is the least of two, and needs a correction for that unless the old gap's sign is beyond doubt.
    old_limits = old_pairs.gap(max(3.0, unsure_z + 0.75))
    upper_z = np.where((old_limits.low > 0) | (old_limits.high < 0), sure_z, unsure_z)

    def limit(s: int, t: int, side: int, z: float | Array) -> Array:
        shared = new.error * old.error if covariance is None else -s * t * covariance
        variance = np.maximum(new.error**2 + old.error**2 + 2 * shared, 0)
        variance = variance + safeguards.unseen_disagreement(z, (new.one_event + old.one_event) / 2)
        margin = z * np.sqrt(variance) + new.bias[side * s] + old.bias[-side * t]
        return np.asarray(s * new.estimate - t * old.estimate + side * margin)

    def folded(side: int, z: float | Array) -> Array:
        limits = np.maximum(*(np.minimum(limit(s, 1, side, z), limit(s, -1, side, z)) for s in (1, -1)))
        return np.where(new.known & old.known, limits.clip(-1, 1), side)

    return Interval(folded(-1, lower_z), folded(1, upper_z))
