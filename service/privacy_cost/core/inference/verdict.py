"""Whether the differences between groups are within a tolerance."""

from dataclasses import dataclass, replace

import numpy as np

from .. import safeguards
from ..errors import InputError
from ..numerics.arrays import Array, divide
from .pairs import Pairs


@dataclass(frozen=True)
class Tolerance:
    """Either gaps within ±`max_gap`, or ratios within [`min_ratio`, 1 / `min_ratio`]."""

    max_gap: float | None = None
    min_ratio: float | None = None

    def __post_init__(self) -> None:
        gap_only = self.min_ratio is None and self.max_gap is not None and self.max_gap >= 0
        ratio_only = self.max_gap is None and self.min_ratio is not None and 0 < self.min_ratio <= 1
        if not (gap_only or ratio_only):
            raise InputError("bad_tolerance", "Give either max_gap ≥ 0 or min_ratio in (0, 1].")

    def excesses(self, pairs: Pairs, z: float) -> tuple[Array, Array]:
        """How far beyond the tolerance the nearest and the farthest point of each interval are."""
        if pairs.binary and (self.max_gap or 0) >= 1:
            message = (
                f"Rates differ by at most 1, so every model would pass {self.max_gap:g}. Give the gap as a fraction"
            )
            raise InputError("impossible_gap", f"{message}: {(self.max_gap or 0) / 100:g} for {self.max_gap:g} points.")
        if self.min_ratio is None:
            low, high = pairs.gap(z)
            return np.maximum(low, -high) - self.max_gap, np.maximum(high, -low) - self.max_gap
        low, high = pairs.ratio(z)
        one = np.ones(1)
        nearest = np.minimum(high, divide(one, low, np.inf))
        farthest = np.minimum(low, divide(one, high, np.inf))
        return self.min_ratio - nearest, self.min_ratio - farthest


@dataclass(frozen=True, eq=False)
class Verdict:
    """`outcome` is "pass", "fail" or "inconclusive"; `pair` holds the two groups that decide it."""

    outcome: Array
    pair: Array
    excess: Array
    """How far the deciding interval reaches beyond the tolerance: its near end for a fail, else its far one."""


def reaches(pairs: Pairs, tolerance: Tolerance, pass_z: float, fail_z: float) -> tuple[Array, Array]:
    """A pair fails if the first is above 0, and passes if the second is not."""
    return tolerance.excesses(pairs, fail_z)[0], tolerance.excesses(replace(pairs, for_a_pass=True), pass_z)[1]


def outcomes(nearest: Array, farthest: Array) -> Array:
    return np.where(nearest > 0, "fail", np.where(farthest <= 0, "pass", "inconclusive"))


def judge(pairs: Pairs, tolerance: Tolerance, pass_z: float, fail_z: float, rates_differ: Array) -> Verdict:
    """A pass needs every interval inside the tolerance, and a fail needs one wholly outside it."""
    nearest, farthest = reaches(pairs, tolerance, pass_z, fail_z)
    nearest = safeguards.confirmed_excess(nearest, rates_differ)
    deciding = np.where(nearest.max(axis=-1, keepdims=True) > 0, nearest, farthest)
    worst = deciding.argmax(axis=-1)
    return Verdict(
        outcomes(nearest.max(axis=-1), farthest.max(axis=-1)),
        np.stack([pairs.first[worst], pairs.second[worst]], axis=-1),
        deciding.max(axis=-1),
    )


def worst_of(outcome: Array, excess: Array) -> Array:
    """Along the last axis, the verdict that decides for all: the gravest, and among those the farthest out."""
    severity = (outcome != "pass").astype(int) + (outcome == "fail")
    worst: Array = np.lexsort((-excess, -severity), axis=-1)[..., 0]
    return worst
