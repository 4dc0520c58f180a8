"""What the data say of the differences between groups, for one metric."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np

from .. import safeguards
from ..data.moments import Outcome
from ..estimators.controls import ControlledRates
from ..estimators.rates import GroupRates, plain_rates
from ..estimators.scores import AucRates
from ..estimators.segments import AdjustedRates
from ..inference.contrast import Contrast
from ..inference.equality import EqualityTest, equality_test
from ..inference.heavy_tails import heavy_tailed, variance_carriers
from ..inference.level import Level, confidence_at
from ..inference.nonresponse import NonresponseBounds
from ..inference.pairs import Interval, Pairs, antilog
from ..inference.verdict import Comparison, Tolerance, Verdict, excesses_by_rule, judge, outcomes
from ..numerics.arrays import Array, divide
from ..sources.misreporting import largest_misreport, with_misreport
from ..sources.weighted import Weighted
from .estimates import Estimates, Masked, masked, or_infinite

Estimator = TypeVar("Estimator", GroupRates, AdjustedRates, ControlledRates, AucRates)
# A gap need not grow steadily with the share who misreport, so it is also tried at these parts of the largest.
_MISREPORT_STEPS = (1 / 3, 2 / 3, 1)
_HARDLY_AN_INTERVAL = 1e-3


@dataclass(frozen=True, eq=False)
class Gaps(ABC, Generic[Estimator]):
    """Each figure is computed when first read. Gaps and ratios leave out the reference, if that is one group."""

    weighted: Weighted
    contrast: Contrast
    level: Level
    lack_of_fit: Array
    """Where the data contradict the mechanism. If they do anywhere along its last axis, there is no pass or fail."""
    max_misreport: float = field(default=0.0, kw_only=True)
    allow_heavy_tails: bool = field(default=False, kw_only=True)

    @property
    def compared(self) -> Array:
        """The group of each gap."""
        return self.contrast.compared

    @cached_property
    def gaps(self) -> Estimates:
        return Estimates(self._least(*self._differences, own=0), *self._gap_interval(self._observed))

    @cached_property
    def ratios(self) -> Estimates:
        first, second = (side.estimate for side in self._listed.sides(self._z))
        return Estimates(
            self._least_ratio(first, second, self._differences[1]),
            *self._ratio_interval(self._observed),
        )

    @property
    def gap_standard_errors(self) -> Array:
        return self.contrast.at_least(self._listed.standard_errors, or_infinite(*self._differences))

    @property
    def p_values(self) -> Array:
        """For "this gap is 0"; corrected like the intervals."""
        p_values = self._pair_p_values() * self.level.family(self.contrast.statements) * self.contrast.rivals
        if self.contrast.against == "highest":
            p_values = np.where(or_infinite(*self._differences) < 0, p_values, 1.0)
        corrected: Array = np.minimum(self.contrast.least(p_values, 1), 1)
        return corrected

    @property
    def gap_sensitivity(self) -> Interval:
        """The gaps' intervals, widened to all that `max_response_ratio` and `max_misreport` allow."""
        return self._gap_interval(self._listed)

    @property
    def ratio_sensitivity(self) -> Interval:
        return self._ratio_interval(self._listed)

    @property
    def naive_gaps(self) -> tuple[Array, Array]:
        """The gaps and the ratios if each report were the truth; masked where no report stands for a group."""
        own, other, seen = self._naive_sides(*self.contrast.listed)
        return self._least(own - other, seen, own=0), self._least_ratio(own, other, seen)

    @cached_property
    def equality_test(self) -> EqualityTest:
        return equality_test(self.weighted, self.contrast.included)

    def gap_verdicts(self, tolerance: Tolerance) -> Array:
        """Each gap's own interval against the tolerance."""

        def excesses(pairs: Pairs) -> tuple[Array, Array]:
            return excesses_by_rule(tolerance, lambda: self._gap_interval(pairs), lambda: self._ratio_interval(pairs))

        nearest = excesses(self._listed)[0]
        farthest = excesses(self._for_a_pass(self._listed))[1]
        unearned = self.bars_a_pass[..., None] & (farthest <= 0)
        return np.where(self.withheld[..., None] | unearned, "inconclusive", outcomes(nearest, farthest))

    def verdict(self, tolerance: Tolerance) -> Verdict:
        """Over every pair of groups, or over the gaps against everyone, whose index follows the last group's."""
        verdict = judge(
            self.judged_pairs, self._for_a_pass(self.judged_pairs), tolerance, self._z, self._fail_z, self._rates_differ
        )
        unearned = self.bars_a_pass & (verdict.outcome == "pass")
        return replace(verdict, outcome=np.where(self.withheld | unearned, "inconclusive", verdict.outcome))

    def passes(self, tolerance: Tolerance) -> Array:
        """Half of the verdict, for those who need no more."""
        return np.asarray((self.pass_excess(tolerance) <= 0) & ~self.withheld & ~self.bars_a_pass)

    def pass_excess(self, tolerance: Tolerance) -> Array:
        """How far beyond the tolerance the farthest interval reaches. A pass needs at most 0."""
        return np.asarray(tolerance.excesses(self._for_a_pass(self.judged_pairs), self._z)[1].max(axis=-1))

    def misreported(self, share: float | Array) -> Self:
        """If just this share of respondents picked a group at random, or else as many as the data allow."""
        possible = np.minimum(share, self._largest_misreport)
        return replace(self, weighted=with_misreport(self.weighted, possible), max_misreport=0.0)

    @cached_property
    def heavy_tails(self) -> Array:
        """The included groups in which a few rows carry the variance. With any, there is no pass."""
        if not (self.needs_fourth_powers and self.weighted.sums.fourth_powers):
            return np.zeros((*self.withheld.shape, len(self.weighted.groups)), bool)
        return np.asarray(self._heavy_tailed() & self.contrast.included)

    @property
    def needs_fourth_powers(self) -> bool:
        """Plain counts have no tails."""
        return self.weighted.sums.kind is not Outcome.BINARY or not self.weighted.sums.unit_weights

    @property
    def bars_a_pass(self) -> Array:
        return np.asarray(self.heavy_tails.any(axis=-1) & (not self.allow_heavy_tails))

    def fail_excesses(self, tolerance: Tolerance) -> Array:
        """The other half: for each judged pair, how far its whole interval is beyond the tolerance."""
        excess = np.where(self.withheld[..., None], 0.0, self.least_excesses(tolerance))
        return safeguards.confirmed_excess(excess, self._rates_differ) if (excess > 0).any() else excess

    def least_excesses(self, tolerance: Tolerance) -> Array:
        """For each judged pair, how far beyond the tolerance the near end of its interval is, at a fail's level."""
        return tolerance.excesses(self.judged_pairs, self._fail_z)[0]

    def estimated_excesses(self, tolerance: Tolerance) -> Array:
        """The same for the estimate itself."""
        return tolerance.excesses(self.judged_pairs, _HARDLY_AN_INTERVAL)[0]

    def lower_first(
        self, first: int, second: int, failed: bool, at: tuple[int, ...] = ()
    ) -> tuple[tuple[int, int], Comparison]:
        """The pair's indices, with the lower rate first, and its figures. Everyone stays second."""
        pair = np.array([first]), np.array([second])
        ordered = (first, second) if self._in_order(*pair, failed)[at].item() else (second, first)
        return ordered, self.comparison(*ordered, failed, at)

    def comparison(self, first: int, second: int, failed: bool, at: tuple[int, ...] = ()) -> Comparison:
        """One pair's figures, at a fail's level or else as the table has them. `at` picks from any batch axes."""
        columns = self._comparisons(np.array([first]), np.array([second]), failed)
        figures = dict(zip(Comparison._fields, (column[at].item() for column in columns), strict=True))
        unknown: dict[str, Any] = {name: None for name in ("estimate", "ratio", "naive") if figures[name] == np.inf}
        return Comparison(**figures | unknown)

    def deciding(self, pairs: Array, failed: bool, at: tuple[Array, ...]) -> tuple[Array, list[Array]]:
        """`lower_first` for many entries of a batch, each with its own pair. The figures are a `Comparison`'s."""

        def distinct(pairs: Array) -> tuple[Array, Array, tuple[Array, ...]]:
            size = len(self.columns.groups)
            codes = pairs[:, 0] * size + pairs[:, 1]
            kept = np.array(sorted(set(codes.tolist())))
            return kept // size, kept % size, (*at, kept.searchsorted(codes))

        first, second, entries = distinct(pairs)
        ordered = np.where(self._in_order(first, second, failed)[entries][:, None], pairs, pairs[:, ::-1])
        first, second, entries = distinct(ordered)
        return ordered, [column[entries] for column in self._comparisons(first, second, failed)]

    def _in_order(self, first: Array, second: Array, failed: bool) -> Array:
        one, other = self._pairs(first, second).sides(self._fail_z if failed else self._z)
        is_lower = one.known & other.known & (one.estimate < other.estimate)
        return np.asarray(is_lower | (self.contrast.against == "overall"))

    def _comparisons(self, first: Array, second: Array, failed: bool) -> list[Array]:
        z: float = self._fail_z if failed else self._z
        pairs: Pairs = self._pairs(first, second)
        one, other = pairs.sides(z)
        known = one.known & other.known
        difference = or_infinite(one.estimate - other.estimate, known)
        intervals: list[Interval] = [pairs.gap(z), pairs.ratio(z)]
        if self.contrast.against == "highest" and not failed:
            # Against the highest the table has this comparison already, and it must not get a second interval.
            is_listed = known & (np.abs(np.asarray(self.gaps.estimate)[..., first] - difference) < 1e-9)
            intervals = [
                Interval(*np.where(is_listed, np.take(listed, first, -1), own))
                for listed, own in zip((self.gap_sensitivity, self.ratio_sensitivity), intervals, strict=True)
            ]
        naive_one, naive_other, seen = self._naive_sides(first, second)
        above, below = self._on_ratio_scale(one.estimate, other.estimate)
        return [
            difference,
            *intervals[0],
            or_infinite(divide(above, below, 0.0), known & (below > 0) & (above >= 0)),
            *intervals[1],
            or_infinite(naive_one - naive_other, seen),
            confidence_at(z) + np.zeros(known.shape),
        ]

    @abstractmethod
    def _estimator(self, weighted: Weighted) -> Estimator: ...

    def _pair_p_values(self) -> Array:
        return self._observed.p_values()

    def _heavy_tailed(self) -> Array:
        sums = self.weighted.sums
        centres = plain_rates(sums, self.weighted.weights)[0]
        if sums.kind is Outcome.NONNEGATIVE and sums.unit_weights:
            return safeguards.extreme_tail(*variance_carriers(self.weighted, centres))
        return heavy_tailed(self.weighted, centres)

    def _for_a_pass(self, pairs: Pairs) -> Pairs:
        return pairs.passing

    @property
    def _symmetric(self) -> bool:
        return False

    @property
    def _overlapping(self) -> bool:
        return self.contrast.against == "overall"

    @property
    def _nonresponse(self) -> NonresponseBounds | None:
        return None

    @property
    def _rates_differ(self) -> Array:
        differ = np.asarray(self.equality_test.p_value < self.level.alpha)
        return differ & self._alternative._rates_differ if self._alternative else differ

    @cached_property
    def _alternative(self) -> Self | None:
        other = self.weighted.alternative
        return None if other is None else replace(self, weighted=other, max_misreport=0.0)

    @cached_property
    def _largest_misreport(self) -> Array:
        return largest_misreport(self.weighted)

    @cached_property
    def departures(self) -> list[Self]:
        """The same audit under each other assumption that a verdict must hold under."""
        departures: list[Self] = [self._alternative] if self._alternative else []
        if self.max_misreport:
            most = np.minimum(self.max_misreport, self._largest_misreport)
            departures += [self.misreported(most * step) for step in _MISREPORT_STEPS]
        return departures

    @property
    def withheld(self) -> Array:
        """Where a lack of fit allows neither a pass nor a fail."""
        return np.asarray(self.lack_of_fit.any(axis=-1))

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

    def _least(self, values: Array, known: Array, own: float) -> Masked:
        """Over the pairs that the data identify; masked where there are none."""
        if self.contrast.against != "highest":
            return masked(values, known)
        least = self.contrast.least(or_infinite(values, known), own)
        any_known = self.contrast.least(1.0 - known, 1) == 0
        return masked(np.where(any_known, least, self.contrast.least(values, own)), any_known)

    def _on_ratio_scale(self, first: Array, second: Array) -> tuple[Array, Array]:
        """Two means of logarithms become geometric means, in units of the second."""
        return (antilog(first - second), np.ones_like(second)) if self.weighted.sums.logarithms else (first, second)

    def _least_ratio(self, first: Array, second: Array, known: Array) -> Masked:
        first, second = self._on_ratio_scale(first, second)
        # Against a rate of 0, a positive one is not the lower of the two.
        higher = known & (first > 0) & (second == 0) & (self.contrast.against == "highest")
        ratios = np.where(higher, np.inf, divide(first, second, 0.0))
        return self._least(ratios, known & (second > 0) & (first >= 0) | higher, own=1)

    def _naive_sides(self, first: Array, second: Array) -> tuple[Array, Array, Array]:
        rates, first, second, _ = self._naive.pairs(first, second)
        seen = (rates.denominator[..., first] > 0) & (rates.denominator[..., second] > 0)
        return rates.unclipped[..., first], rates.unclipped[..., second], seen

    @cached_property
    def _differences(self) -> tuple[Array, Array]:
        """Each listed pair's, and whether the data identify it."""
        first, second = self._listed.sides(self._z)
        return first.estimate - second.estimate, first.known & second.known

    @cached_property
    def columns(self) -> Weighted:
        return self.weighted.with_everyone() if self.contrast.against == "overall" else self.weighted

    @cached_property
    def _corrected(self) -> Estimator:
        return self._estimator(self.columns)

    @cached_property
    def _naive(self) -> Estimator:
        return self._estimator(self.columns.at_face_value())

    def _pairs(self, first: Array, second: Array) -> Pairs:
        key = first.tobytes() + second.tobytes()
        if key not in self._known_pairs:
            estimates = self._corrected.pairs(first, second)
            others = tuple(departure._pairs(first, second) for departure in self.departures)
            form = self._symmetric, self.weighted.sums.logarithms
            self._known_pairs[key] = Pairs(
                first, second, estimates, self._overlapping, self._nonresponse, others, *form
            )
        return self._known_pairs[key]

    @cached_property
    def _known_pairs(self) -> dict[bytes, Pairs]:
        return {}

    @cached_property
    def _listed(self) -> Pairs:
        return self._pairs(*self.contrast.listed)

    @cached_property
    def judged_pairs(self) -> Pairs:
        return self._pairs(*self.contrast.judged)

    @cached_property
    def _observed(self) -> Pairs:
        """With no allowance for the sensitivity options."""
        if self._nonresponse is None and not self.max_misreport:
            return self._listed
        others = (self._alternative._observed,) if self._alternative else ()
        return replace(self._listed, nonresponse=None, alternatives=others)
