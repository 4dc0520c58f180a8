"""How unfair a model really is, from sums per report."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .arrays import Array, divide
from .covariance import Reference, check_reference, compared_groups
from .equality import EqualityTest, equality_test
from .errors import InputError
from .intervals import Interval, Pairs, critical_value
from .mechanisms import Mechanism
from .moments import Moments
from .rates import Rates, estimate_rates, overall_totals
from .recovery import fitted_weights
from .verdict import Tolerance, Verdict, judge, outcomes


@dataclass(frozen=True, eq=False)
class Estimates:
    """Where `known` is false the data can't tell: the estimate is masked and the interval is the whole range."""

    estimate: np.ma.MaskedArray[tuple[int, ...], np.dtype[np.float64]]
    low: Array
    high: Array

    @property
    def known(self) -> Array:
        return ~np.ma.getmaskarray(self.estimate)


def _estimates(values: Array, known: Array, low: Array, high: Array) -> Estimates:
    return Estimates(np.ma.MaskedArray(values, ~known), low, high)


@dataclass(frozen=True, eq=False)
class Audit:
    """The findings of `audit`, each computed when first read. Gaps and ratios leave out the reference."""

    _pairs: Pairs
    _every_pair: Pairs
    _reported: Moments
    _weights: Array
    _confidence: float
    _simultaneous: bool
    _joint_metrics: int

    @cached_property
    def rates(self) -> Estimates:
        groups = np.arange(self._weights.shape[-1])
        bounds = self._rates.bounds(self._z(len(groups))).take(groups)
        lowest, highest = (0.0, 1.0) if self._rates.binary else (-np.inf, np.inf)
        low, high = np.where(bounds.known, bounds.low, lowest), np.where(bounds.known, bounds.high, highest)
        return _estimates(bounds.estimate, bounds.known, low, high)

    @cached_property
    def gaps(self) -> Estimates:
        first, second = self._compared_rates
        return _estimates(first - second, self._pairs.known(self._gap_z), *self._observed.gap(self._gap_z))

    @cached_property
    def ratios(self) -> Estimates:
        first, second = self._compared_rates
        defined = self.gaps.known & (second > 0) & (first >= 0)
        return _estimates(divide(first, second, 0.0), defined, *self._observed.ratio(self._gap_z))

    @property
    def clipped(self) -> Array:
        """Which groups' rates fell outside [0, 1] and were moved to its edge."""
        unclipped = self._rates.unclipped[..., : self._weights.shape[-1]]
        moved: Array = self.rates.known & (np.abs(self.rates.estimate.data - unclipped) > 1e-12)
        return moved

    @property
    def denominators(self) -> Array:
        """Each group's estimated Σh, among those who answered."""
        return self._rates.denominator[..., : self._weights.shape[-1]]

    @property
    def rate_standard_errors(self) -> Array:
        errors: Array = np.sqrt(self._rates.variance[..., : self._weights.shape[-1]])
        return errors

    @property
    def gap_standard_errors(self) -> Array:
        rates, first, second = self._rates, self._pairs.first, self._pairs.second
        variance = rates.variance[..., first] + rates.variance[..., second]
        errors: Array = np.sqrt(np.maximum(variance - 2 * rates.covariance[..., first, second], 0))
        return errors

    @property
    def p_values(self) -> Array:
        """For "this gap is 0"; corrected like the intervals when those are simultaneous."""
        corrected: Array = np.minimum(self._observed.p_values() * self._family(len(self._pairs.first)), 1)
        return corrected

    @property
    def gap_sensitivity(self) -> Interval:
        """The gaps' intervals, widened to all that `max_response_ratio` allows."""
        return self._pairs.gap(self._gap_z)

    @property
    def ratio_sensitivity(self) -> Interval:
        return self._pairs.ratio(self._gap_z)

    @cached_property
    def equality_test(self) -> EqualityTest:
        return equality_test(self._reported, self._weights)

    def gap_verdicts(self, tolerance: Tolerance) -> Array:
        return outcomes(*tolerance.excesses(self._pairs, self._gap_z))

    def verdict(self, tolerance: Tolerance) -> Verdict:
        """Over every pair of groups, or over the gaps against everyone, whose index follows the last group's."""
        count = len(self._every_pair.first)
        fail_z = critical_value(self._confidence, count * self._joint_metrics)
        rates_differ = self.equality_test.p_value < (1 - self._confidence) / self._joint_metrics
        return judge(self._every_pair, tolerance, self._gap_z, fail_z, rates_differ)

    @property
    def _rates(self) -> Rates:
        return self._pairs.rates

    @property
    def _observed(self) -> Pairs:
        return replace(self._pairs, response_ratio=1.0)

    @cached_property
    def _compared_rates(self) -> tuple[Array, Array]:
        estimate = self._rates.bounds(self._gap_z).estimate
        return estimate[..., self._pairs.first], estimate[..., self._pairs.second]

    @cached_property
    def _gap_z(self) -> float:
        return self._z(len(self._pairs.first))

    def _family(self, statements: int) -> int:
        return statements * self._joint_metrics if self._simultaneous else 1

    def _z(self, statements: int) -> float:
        return critical_value(self._confidence, self._family(statements))


def audit(
    mechanism: Mechanism,
    reported: Moments,
    reference: Reference = 0,
    *,
    patterns: Array | None = None,
    unreported: Moments | None = None,
    confidence: float = 0.95,
    simultaneous: bool = False,
    max_response_ratio: float = 1.0,
    joint_metrics: int = 1,
) -> Audit:
    """Audit one metric from its sums per report, in the mechanism's order or that of `patterns`.

    `unreported` holds the rows with no report, which only a comparison with everyone uses. `joint_metrics`
    is the number of metrics judged together (2 for equalized odds), for the corrections.
    """
    groups = mechanism.group_count
    check_reference(reference, groups)
    if not 0 < confidence < 1:
        raise InputError("out_of_range", "The confidence must be above 0 and below 1.")
    if not 1 <= max_response_ratio < np.inf or (max_response_ratio > 1 and not reported.binary):
        raise InputError("out_of_range", "max_response_ratio must be at least 1, and needs a 0/1 metric.")
    overall = reference == "overall"
    weights, mass = fitted_weights(mechanism, reported, patterns)
    everyone = overall_totals(reported, unreported) if overall else None
    rates = estimate_rates(mechanism, reported, weights, mass, everyone)
    first = compared_groups(groups, reference)
    # Everyone's rate counts those who declined, so no selective answering can move it.
    response_ratio = np.array([max_response_ratio] * groups + [1.0] * overall)
    pairs = Pairs(rates, first, np.full_like(first, groups if overall else reference), response_ratio)
    left, right = np.triu_indices(groups, 1)
    every_pair = pairs if overall else replace(pairs, first=left, second=right)
    return Audit(pairs, every_pair, reported, weights, confidence, simultaneous, joint_metrics)
