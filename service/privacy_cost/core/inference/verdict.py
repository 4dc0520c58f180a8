"""Whether the differences between groups are within a tolerance."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import safeguards
from ..errors import InputError
from ..numerics.arrays import Array, divide
from .pairs import Interval, Pairs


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

    def check_for_rates(self) -> None:
        if self.max_gap is not None and self.max_gap >= 1:
            raise InputError(
                "impossible_gap",
                "Rates differ by at most 1, so every model would pass {gap:g}. Give the gap as a fraction: "
                "{fraction:g} for {gap:g} points.",
                gap=self.max_gap,
                fraction=self.max_gap / 100,
            )

    def excesses(self, pairs: Pairs, z: float | Array) -> tuple[Array, Array]:
        """How far beyond the tolerance the nearest and the farthest point of each pair's interval are."""
        if pairs.binary:
            self.check_for_rates()
        return self.excesses_of(pairs.gap(z) if self.min_ratio is None else pairs.ratio(z))

    def excesses_of(self, interval: Interval) -> tuple[Array, Array]:
        low, high = interval
        if self.min_ratio is None:
            return np.maximum(low, -high) - self.max_gap, np.maximum(high, -low) - self.max_gap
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


class Comparison(NamedTuple):
    """One pair's gap and ratio. An estimate is None where the data can't tell, and a limit may be infinite."""

    estimate: float | None
    low: float
    high: float
    ratio: float | None
    ratio_low: float
    ratio_high: float
    naive: float | None
    confidence: float


def outcomes(nearest: Array, farthest: Array) -> Array:
    return np.where(nearest > 0, "fail", np.where(farthest <= 0, "pass", "inconclusive"))


def farthest_excesses(pairs: Pairs, tolerance: Tolerance, z: float | Array) -> Array:
    return tolerance.excesses(pairs.passing, z)[1]


def judge(
    pairs: Pairs, tolerance: Tolerance, pass_z: float | Array, fail_z: float | Array, rates_differ: Array
) -> Verdict:
    """A pass needs every interval inside the tolerance, and a fail needs one wholly outside it."""
    nearest = safeguards.confirmed_excess(tolerance.excesses(pairs, fail_z)[0], rates_differ)
    farthest = farthest_excesses(pairs, tolerance, pass_z)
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
