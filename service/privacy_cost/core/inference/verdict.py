"""Whether the differences between groups are within a tolerance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .. import safeguards
from ..errors import InputError
from ..numerics.arrays import Array, reciprocal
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

    @property
    def width(self) -> float:
        """How far its edge is from equal rates."""
        if self.min_ratio is not None:
            return 1 - self.min_ratio
        return self.max_gap or 0.0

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
        return excesses_by_rule(self, lambda: pairs.gap(z), lambda: pairs.ratio(z))

    def excesses_of(self, interval: Interval) -> tuple[Array, Array]:
        if self.min_ratio is None:
            return _gap_excesses(interval, self.max_gap or 0.0)
        return _ratio_excesses(interval, self.min_ratio)


@dataclass(frozen=True)
class _Tolerances(Tolerance):
    """One for each data set of a batch. `max_gap` is the largest of their gaps."""

    limits: Array = field(kw_only=True)
    is_ratio: Array = field(kw_only=True)


def stacked_tolerance(tolerances: Sequence[Tolerance]) -> Tolerance:
    if len(set(tolerances)) == 1:
        return tolerances[0]
    return _Tolerances(
        max(tolerance.max_gap or 0.0 for tolerance in tolerances),
        limits=np.array([tolerance.min_ratio or tolerance.max_gap for tolerance in tolerances]),
        is_ratio=np.array([tolerance.min_ratio is not None for tolerance in tolerances]),
    )


def along_grid(tolerance: Tolerance) -> Tolerance:
    """For figures that have one more axis, before the batch's."""
    if not isinstance(tolerance, _Tolerances):
        return tolerance
    return replace(tolerance, limits=tolerance.limits[None], is_ratio=tolerance.is_ratio[None])


def excesses_by_rule(
    tolerance: Tolerance, gaps: Callable[[], Interval], ratios: Callable[[], Interval]
) -> tuple[Array, Array]:
    """Of the gaps' intervals or of the ratios', whichever the tolerance is about."""
    if not isinstance(tolerance, _Tolerances):
        return tolerance.excesses_of(gaps() if tolerance.min_ratio is None else ratios())
    of_gaps = gaps()
    limits, is_ratio = (
        values.reshape(*values.shape, *[1] * (of_gaps.low.ndim - values.ndim))
        for values in (tolerance.limits, tolerance.is_ratio)
    )
    nearest, farthest = np.where(is_ratio, _ratio_excesses(ratios(), limits), _gap_excesses(of_gaps, limits))
    return nearest, farthest


def _gap_excesses(interval: Interval, max_gap: float | Array) -> tuple[Array, Array]:
    low, high = interval
    return np.maximum(low, -high) - max_gap, np.maximum(high, -low) - max_gap


def _ratio_excesses(interval: Interval, min_ratio: float | Array) -> tuple[Array, Array]:
    """A ratio and its inverse are judged alike."""
    low, high = interval
    nearest = np.minimum(high, reciprocal(low, np.inf))
    farthest = np.minimum(low, reciprocal(high, np.inf))
    return min_ratio - nearest, min_ratio - farthest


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


def judge(
    pairs: Pairs,
    for_a_pass: Pairs,
    tolerance: Tolerance,
    pass_z: float | Array,
    fail_z: float | Array,
    rates_differ: Array,
) -> Verdict:
    """A pass needs every interval inside the tolerance, and a fail needs one wholly outside it."""
    nearest = safeguards.confirmed_excess(tolerance.excesses(pairs, fail_z)[0], rates_differ)
    farthest = tolerance.excesses(for_a_pass, pass_z)[1]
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
