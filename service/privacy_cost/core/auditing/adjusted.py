"""Gaps within segments, averaged."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..data.moments import Outcome
from ..estimators.fixed_effects import by_level
from ..estimators.segments import AdjustedRates
from ..inference.equality import EqualityTest, equality_test
from ..inference.heavy_tails import heavy_tailed
from ..inference.pairs import Pairs
from ..numerics.arrays import Array, combine, divide, total
from ..sources.weighted import Weighted
from .gaps import Gaps


class AdjustedGaps(Gaps[AdjustedRates]):
    """`weighted` has an axis over the segments just before its rows."""

    @cached_property
    def equality_test(self) -> EqualityTest:
        return equality_test(self.weighted, self.contrast.included, within_segments=True)

    @property
    def pair_events(self) -> Array:
        """For each judged pair, the fewer of its groups' expected events among those who answered."""
        rates, first, second, _ = self.judged_pairs.estimates
        pooled = replace(self.weighted, sums=self.weighted.sums.map(lambda values: values.sum(axis=-2)))
        expected = rates.expected_events * pooled.answered_share
        return np.asarray(np.minimum(expected[..., first], expected[..., second]))

    def _estimator(self, weighted: Weighted) -> AdjustedRates:
        return AdjustedRates(weighted)

    def _heavy_tailed(self) -> Array:
        return heavy_tailed(self.weighted, self.weighted.sums.pooled_rate(), within_strata=True)

    def _for_a_pass(self, pairs: Pairs) -> Pairs:
        """With no fourth powers to check the tails by, a pass needs the wider intervals that allow for skew."""
        return (pairs if self.weighted.sums.fourth_powers else pairs.with_skew()).passing

    @property
    def _overlapping(self) -> bool:
        return True  # Both rates move with the mix of segments.

    @property
    def _symmetric(self) -> bool:
        """Most of a mean's variance is between segments, and cancels from a gap only if the limits are symmetric."""
        return self.weighted.sums.kind is not Outcome.BINARY


class Overlap(NamedTuple):
    of_pairs: Array
    """The share of a pair's people who are in strata that hold both groups; the least over the judged pairs."""
    of_groups: Array
    """The share of a group's people who are in strata that hold another; the least over the judged groups."""


def overlap(gaps: Gaps[Any], levels: Array) -> Overlap:
    """Within the levels of one factor, of which each stratum has one."""
    weighted = gaps.weighted
    weights = weighted.weights
    sizes = by_level(combine(weighted.sums.h, weights), levels)
    of_counts = combine(np.broadcast_to(2 * weighted.extra_variance, weighted.sums.h.shape), weights**2)
    of_reports = combine(weighted.sums.hh, weights * (weights - 1))
    noise = np.sqrt(by_level(of_reports, levels).clip(0) + by_level(of_counts, levels))
    whole = sizes.sum(axis=-2, keepdims=True).clip(0)
    usual_sizes = total(sizes.clip(0)) * divide(whole, total(whole), 0.0)
    # Under noise, a group is absent from a level only where its usual share would have shown.
    absent = (sizes <= 2 * noise + 1e-9) & (4 * noise <= usual_sizes + 1e-6)
    people = sizes.clip(0) * ~absent
    totals = people.sum(axis=-2)
    first, second = gaps.contrast.judged
    in_company = (people * (total(~absent * 1) > 1)).sum(axis=-2)
    of_groups = divide(in_company, totals, 1.0)[..., gaps.contrast.included].min(axis=-1)
    if gaps.contrast.against == "overall":
        return Overlap(divide(in_company, totals, 0.0)[..., first].min(axis=-1), of_groups)
    beside = people.mT @ ~absent
    shared = beside[..., first, second] + beside[..., second, first]
    return Overlap(divide(shared, totals[..., first] + totals[..., second], 0.0).min(axis=-1), of_groups)
