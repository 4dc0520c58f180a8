"""What the data say of the differences between groups, for one metric."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from ..data.population import Reference, compared_groups
from ..estimates.rates import GroupRates
from ..estimates.segments import AdjustedRates
from ..inference.equality import EqualityTest, equality_test
from ..inference.level import Level
from ..inference.pairs import Interval, Pairs
from ..inference.selective import SelectiveAnswering
from ..inference.verdict import Tolerance, Verdict, judge, outcomes, reaches
from ..numerics.arrays import Array, divide
from ..sources.weighted import Weighted

Estimator = TypeVar("Estimator", GroupRates, AdjustedRates)


@dataclass(frozen=True, eq=False)
class Estimates:
    """Where `known` is false the data can't tell: the estimate is masked and the interval is the whole range."""

    estimate: np.ma.MaskedArray[tuple[int, ...], np.dtype[np.float64]]
    low: Array
    high: Array

    @property
    def known(self) -> Array:
        return ~np.ma.getmaskarray(self.estimate)


def masked(values: Array, known: Array) -> np.ma.MaskedArray[tuple[int, ...], np.dtype[np.float64]]:
    return np.ma.MaskedArray(values, ~known)


@dataclass(frozen=True, eq=False)
class Gaps(ABC, Generic[Estimator]):
    """Each figure is computed when first read. Gaps and ratios leave out the reference."""

    weighted: Weighted
    reference: Reference
    level: Level
    misfit: Array
    """The groups for which the data contradict the mechanism. With any, there is no pass or fail."""

    @cached_property
    def compared(self) -> Array:
        """The group of each gap."""
        return compared_groups(len(self.weighted.groups), self.reference)

    @cached_property
    def gaps(self) -> Estimates:
        first, second = self._listed.sides(self._z)
        known = first.known & second.known
        return Estimates(masked(first.estimate - second.estimate, known), *self._observed.gap(self._z))

    @cached_property
    def ratios(self) -> Estimates:
        first, second = (side.estimate for side in self._listed.sides(self._z))
        defined = self.gaps.known & (second > 0) & (first >= 0)
        return Estimates(masked(divide(first, second, 0.0), defined), *self._observed.ratio(self._z))

    @property
    def gap_standard_errors(self) -> Array:
        return self._listed.standard_errors

    @property
    def p_values(self) -> Array:
        """For "this gap is 0"; corrected like the intervals when those are simultaneous."""
        corrected: Array = np.minimum(self._listed.p_values() * self.level.family(len(self.compared)), 1)
        return corrected

    @property
    def gap_sensitivity(self) -> Interval:
        """The gaps' intervals, widened to all that `max_response_ratio` allows."""
        return self._listed.gap(self._z)

    @property
    def ratio_sensitivity(self) -> Interval:
        return self._listed.ratio(self._z)

    @property
    def naive_gaps(self) -> tuple[Array, Array]:
        """The gaps and the ratios if each report were the truth; masked where no report stands for a group."""
        rates, first, second, _ = self._naive.pairs(*self._listed_groups)
        seen = (rates.denominator[..., first] > 0) & (rates.denominator[..., second] > 0)
        own, other = rates.unclipped[..., first], rates.unclipped[..., second]
        return masked(own - other, seen), masked(divide(own, other, 0.0), seen & (own >= 0) & (other > 0))

    @cached_property
    def equality_test(self) -> EqualityTest:
        return equality_test(self.weighted)

    def gap_verdicts(self, tolerance: Tolerance) -> Array:
        return np.where(
            self._doubted[..., None], "inconclusive", outcomes(*reaches(self._listed, tolerance, self._z, self._z))
        )

    def verdict(self, tolerance: Tolerance) -> Verdict:
        """Over every pair of groups, or over the gaps against everyone, whose index follows the last group's."""
        groups = len(self.weighted.groups)
        pairs = self._listed if self.reference == "overall" else self._pairs(*np.triu_indices(groups, 1))
        rates_differ = self.equality_test.p_value < self.level.alpha
        verdict = judge(pairs, tolerance, self._z, self.level.fail_z(len(pairs.first)), rates_differ)
        return replace(verdict, outcome=np.where(self._doubted, "inconclusive", verdict.outcome))

    @property
    def _doubted(self) -> Array:
        return np.asarray(self.misfit.any(axis=-1))

    @abstractmethod
    def _estimator(self, weighted: Weighted) -> Estimator: ...

    @property
    def _overlapping(self) -> bool:
        return self.reference == "overall"

    @property
    def _selective(self) -> SelectiveAnswering | None:
        return None

    @cached_property
    def _z(self) -> float:
        return self.level.z(len(self.compared))

    @cached_property
    def _columns(self) -> Weighted:
        return self.weighted.with_everyone() if self.reference == "overall" else self.weighted

    @cached_property
    def _corrected(self) -> Estimator:
        return self._estimator(self._columns)

    @cached_property
    def _naive(self) -> Estimator:
        return self._estimator(self._columns.at_face_value())

    def _pairs(self, first: Array, second: Array) -> Pairs:
        return Pairs(first, second, self._corrected.pairs(first, second), self._overlapping, self._selective)

    @property
    def _listed_groups(self) -> tuple[Array, Array]:
        base = len(self.weighted.groups) if self.reference == "overall" else self.reference
        return self.compared, np.full_like(self.compared, base)

    @cached_property
    def _listed(self) -> Pairs:
        return self._pairs(*self._listed_groups)

    @cached_property
    def _observed(self) -> Pairs:
        return replace(self._listed, selective=None)


class AdjustedGaps(Gaps[AdjustedRates]):
    """The gaps within segments, averaged. `weighted` has an axis over the segments just before its rows."""

    @cached_property
    def equality_test(self) -> EqualityTest:
        return equality_test(self.weighted, within_segments=True)

    def _estimator(self, weighted: Weighted) -> AdjustedRates:
        return AdjustedRates(weighted)

    @property
    def _overlapping(self) -> bool:
        return True  # Both rates move with the mix of segments.
