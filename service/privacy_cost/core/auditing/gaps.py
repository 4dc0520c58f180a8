"""What the data say of the differences between groups, for one metric."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, TypeAlias, TypeVar

import numpy as np

from .. import safeguards
from ..estimators.rates import GroupRates, Rates
from ..estimators.scores import AucRates
from ..estimators.segments import AdjustedRates
from ..inference.bounds import score_bounds
from ..inference.contrast import Contrast
from ..inference.equality import EqualityTest, equality_test
from ..inference.level import Level, confidence_at
from ..inference.nonresponse import NonresponseBounds
from ..inference.pairs import Interval, Pairs
from ..inference.verdict import Comparison, Tolerance, Verdict, farthest_excesses, judge, outcomes
from ..numerics.arrays import Array, divide
from ..sources.weighted import Weighted

Masked: TypeAlias = np.ma.MaskedArray[tuple[int, ...], np.dtype[np.float64]]
Estimator = TypeVar("Estimator", GroupRates, AdjustedRates, AucRates)
Whole = TypeVar("Whole", GroupRates, AucRates)


@dataclass(frozen=True, eq=False)
class Estimates:
    """Where `known` is false the data can't tell: the estimate is masked and the interval is the whole range."""

    estimate: Masked
    low: Array
    high: Array

    @property
    def known(self) -> Array:
        return ~np.ma.getmaskarray(self.estimate)


def masked(values: Array, known: Array) -> Masked:
    return np.ma.MaskedArray(values, ~known)


@dataclass(frozen=True, eq=False)
class Gaps(ABC, Generic[Estimator]):
    """Each figure is computed when first read. Gaps and ratios leave out the reference, if that is one group."""

    weighted: Weighted
    contrast: Contrast
    level: Level
    misfit: Array
    """Where the data contradict the mechanism. If they do anywhere along its last axis, there is no pass or fail."""

    @property
    def compared(self) -> Array:
        """The group of each gap."""
        return self.contrast.compared

    @cached_property
    def gaps(self) -> Estimates:
        return Estimates(self._least(self._differences, 0), *self._gap_interval(self._observed))

    @cached_property
    def ratios(self) -> Estimates:
        first, second = (side.estimate for side in self._listed.sides(self._z))
        return Estimates(
            self._least_ratio(first, second, ~np.ma.getmaskarray(self._differences)),
            *self._ratio_interval(self._observed),
        )

    @property
    def gap_standard_errors(self) -> Array:
        return self.contrast.at_least(self._listed.standard_errors, self._differences.filled(np.inf))

    @property
    def p_values(self) -> Array:
        """For "this gap is 0"; corrected like the intervals."""
        p_values = self._pair_p_values() * self.level.family(self.contrast.statements) * self.contrast.rivals
        if self.contrast.against == "highest":
            p_values = np.where(self._differences.filled(0) < 0, p_values, 1.0)
        corrected: Array = np.minimum(self.contrast.least(p_values, 1), 1)
        return corrected

    @property
    def gap_sensitivity(self) -> Interval:
        """The gaps' intervals, widened to all that `max_response_ratio` allows."""
        return self._gap_interval(self._listed)

    @property
    def ratio_sensitivity(self) -> Interval:
        return self._ratio_interval(self._listed)

    @property
    def naive_gaps(self) -> tuple[Array, Array]:
        """The gaps and the ratios if each report were the truth; masked where no report stands for a group."""
        own, other, seen = self._naive_sides(*self.contrast.listed)
        return self._least(masked(own - other, seen), 0), self._least_ratio(own, other, seen)

    @cached_property
    def equality_test(self) -> EqualityTest:
        return equality_test(self.weighted, self.contrast.included)

    def gap_verdicts(self, tolerance: Tolerance) -> Array:
        """Each gap's own interval against the tolerance."""
        interval = self._gap_interval if tolerance.min_ratio is None else self._ratio_interval
        nearest = tolerance.excesses_of(interval(self._listed))[0]
        farthest = tolerance.excesses_of(interval(self._listed.passing))[1]
        return np.where(self._doubted[..., None], "inconclusive", outcomes(nearest, farthest))

    def verdict(self, tolerance: Tolerance) -> Verdict:
        """Over every pair of groups, or over the gaps against everyone, whose index follows the last group's."""
        verdict = judge(self._judged, tolerance, self._z, self._fail_z, self._rates_differ)
        return replace(verdict, outcome=np.where(self._doubted, "inconclusive", verdict.outcome))

    def passes(self, tolerance: Tolerance) -> Array:
        """Half of the verdict, for those who need no more."""
        return np.asarray((farthest_excesses(self._judged, tolerance, self._z).max(axis=-1) <= 0) & ~self._doubted)

    def fail_excesses(self, tolerance: Tolerance) -> Array:
        """The other half: for each judged pair, how far its whole interval is beyond the tolerance."""
        excess = np.where(self._doubted[..., None], 0.0, tolerance.excesses(self._judged, self._fail_z)[0])
        return safeguards.confirmed_excess(excess, self._rates_differ) if (excess > 0).any() else excess

    def lower_first(
        self, first: int, second: int, failed: bool, at: tuple[int, ...] = ()
    ) -> tuple[tuple[int, int], Comparison]:
        """A pair in the order in which it is told. Everyone stays second."""
        one, other = self._pairs(np.array([first]), np.array([second])).sides(self._fail_z if failed else self._z)
        is_lower = (one.known & other.known & (one.estimate < other.estimate))[at].item()
        pair = (first, second) if is_lower or self.contrast.against == "overall" else (second, first)
        return pair, self.comparison(*pair, failed, at)

    def comparison(self, first: int, second: int, failed: bool, at: tuple[int, ...] = ()) -> Comparison:
        """One pair's figures, as a fail or else a pass is judged by them. `at` picks from any batch axes."""
        z = self._fail_z if failed else self._z
        pair: Pairs = self._pairs(np.array([first]), np.array([second]))
        one, other = pair.sides(z)
        judged = pair if failed else pair.passing
        figures = [one.estimate, other.estimate, one.known & other.known, *self._naive_sides(pair.first, pair.second)]
        rate, base, known, naive_rate, naive_base, seen = [part[at].item() for part in figures]
        low, high, ratio_low, ratio_high = [end[at].item() for end in judged.gap(z) + judged.ratio(z)]
        ratio = rate / base if known and base > 0 and rate >= 0 else None
        naive = naive_rate - naive_base if seen else None
        return Comparison(
            rate - base if known else None,
            low,
            high,
            ratio,
            ratio_low,
            ratio_high,
            naive,
            confidence_at(np.broadcast_to(z, one.known.shape)[at].item()),
        )

    @abstractmethod
    def _estimator(self, weighted: Weighted) -> Estimator: ...

    def _pair_p_values(self) -> Array:
        return self._listed.p_values()

    @property
    def _overlapping(self) -> bool:
        return self.contrast.against == "overall"

    @property
    def _selective(self) -> NonresponseBounds | None:
        return None

    @property
    def _rates_differ(self) -> Array:
        return np.asarray(self.equality_test.p_value < self.level.alpha)

    @property
    def _doubted(self) -> Array:
        return np.asarray(self.misfit.any(axis=-1))

    @cached_property
    def _z(self) -> float:
        return self.level.z(self.contrast.statements)

    @property
    def _fail_z(self) -> float:
        return self.level.fail_z(len(self.contrast.judged[0]))

    def _gap_interval(self, pairs: Pairs) -> Interval:
        return self._folded(pairs.gap, 0)

    def _ratio_interval(self, pairs: Pairs) -> Interval:
        return self._folded(pairs.ratio, 1)

    def _folded(self, interval_at: Callable[[float], Interval], own: float) -> Interval:
        low, high = interval_at(self._z)
        if self.contrast.rivals > 1:
            high = interval_at(self.level.z(self.contrast.statements, self.contrast.rivals)).high
        return Interval(self.contrast.least(low, own), self.contrast.least(high, own))

    def _least(self, values: Masked, own: float) -> Masked:
        """Over the pairs that the data can tell; masked where they can tell none."""
        least = self.contrast.least(values.filled(np.inf), own)
        known = self.contrast.least(np.where(np.ma.getmaskarray(values), 1.0, 0.0), 1) == 0
        return masked(np.where(known, least, self.contrast.least(values.data, own)), known)

    def _least_ratio(self, first: Array, second: Array, known: Array) -> Masked:
        # Against a rate of 0, a positive one is not the lower of the two.
        higher = known & (first > 0) & (second == 0) & (self.contrast.against == "highest")
        ratios = masked(
            np.where(higher, np.inf, divide(first, second, 0.0)), known & (second > 0) & (first >= 0) | higher
        )
        return self._least(ratios, 1)

    def _naive_sides(self, first: Array, second: Array) -> tuple[Array, Array, Array]:
        rates, first, second, _ = self._naive.pairs(first, second)
        seen = (rates.denominator[..., first] > 0) & (rates.denominator[..., second] > 0)
        return rates.unclipped[..., first], rates.unclipped[..., second], seen

    @cached_property
    def _differences(self) -> Masked:
        first, second = self._listed.sides(self._z)
        return masked(first.estimate - second.estimate, first.known & second.known)

    @cached_property
    def _columns(self) -> Weighted:
        return self.weighted.with_everyone() if self.contrast.against == "overall" else self.weighted

    @cached_property
    def _corrected(self) -> Estimator:
        return self._estimator(self._columns)

    @cached_property
    def _naive(self) -> Estimator:
        return self._estimator(self._columns.at_face_value())

    def _pairs(self, first: Array, second: Array) -> Pairs:
        if (key := first.tobytes() + second.tobytes()) not in self._known_pairs:
            estimates = self._corrected.pairs(first, second)
            self._known_pairs[key] = Pairs(first, second, estimates, self._overlapping, self._selective)
        return self._known_pairs[key]

    @cached_property
    def _known_pairs(self) -> dict[bytes, Pairs]:
        return {}

    @cached_property
    def _listed(self) -> Pairs:
        return self._pairs(*self.contrast.listed)

    @cached_property
    def _judged(self) -> Pairs:
        return self._pairs(*self.contrast.judged)

    @cached_property
    def _observed(self) -> Pairs:
        return self._listed if self._selective is None else replace(self._listed, selective=None)


class GroupGaps(Gaps[Whole]):
    """Where each group has one rate, whichever group it is compared with."""

    @cached_property
    def rates(self) -> Estimates:
        bounds = score_bounds(self._rates, self.level.z(len(self.weighted.groups)))
        lowest, highest = self._rates.possible
        low, high = np.where(bounds.known, bounds.low, lowest), np.where(bounds.known, bounds.high, highest)
        return Estimates(masked(bounds.estimate, bounds.known), low, high)

    @property
    def rate_standard_errors(self) -> Array:
        errors: Array = np.sqrt(self._rates.variance)
        return errors

    @property
    def naive_rates(self) -> Array:
        """Each group's rate among the reports that name it; masked where there are none."""
        rates = self._naive.rates.take(np.arange(len(self.weighted.groups)))
        return masked(rates.unclipped, rates.denominator > 0)

    @property
    def clipped(self) -> Array:
        """Which groups' rates fell outside [0, 1] and were moved to its edge."""
        moved: Array = self.rates.known & (np.abs(self.rates.estimate.data - self._rates.unclipped) > 1e-12)
        return moved

    @cached_property
    def _rates(self) -> Rates:
        return self._corrected.rates.take(np.arange(len(self.weighted.groups)))


class AdjustedGaps(Gaps[AdjustedRates]):
    """The gaps within segments, averaged. `weighted` has an axis over the segments just before its rows."""

    @cached_property
    def equality_test(self) -> EqualityTest:
        return equality_test(self.weighted, self.contrast.included, within_segments=True)

    def _estimator(self, weighted: Weighted) -> AdjustedRates:
        return AdjustedRates(weighted)

    @property
    def _overlapping(self) -> bool:
        return True  # Both rates move with the mix of segments.
