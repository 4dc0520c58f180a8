"""Whether a new model widens any gap of an old one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from ..data.tally import MetricName, first_metric
from ..estimators.paired_models import JointCounts, gap_covariance
from ..inference.contrast import Contrast
from ..inference.pairs import Interval, Pairs
from ..inference.verdict import Tolerance, outcomes
from ..inference.widening import widening_limits
from ..numerics.arrays import Array, pick
from ..sources.weighted import Weighted
from .audit import Audit
from .estimates import or_infinite


@dataclass(frozen=True, eq=False)
class Widening:
    """Of one metric's judged pairs. The two audits have the same contrast and level, and their batches broadcast."""

    new: Audit
    old: Audit
    metric: MetricName
    pairing: JointCounts | Literal["independent", "unknown"]

    @property
    def weighted(self) -> Weighted:
        return self.new.weighted

    @property
    def contrast(self) -> Contrast:
        return self.new.contrast

    @property
    def estimates(self) -> Array:
        """Infinite where the data can't tell."""
        new, new_known = self._sizes(self.new)
        old, old_known = self._sizes(self.old)
        return or_infinite(new - old, new_known & old_known)

    @cached_property
    def limits(self) -> Interval:
        """They hold under every assumption that the audits' own verdicts must."""
        return self._spanned(None)

    @property
    def withheld(self) -> tuple[Array, Array]:
        """Where there can be no fail, and where no pass."""
        no_verdict = self.new.withheld | self.old.withheld
        return no_verdict, no_verdict | self.new.bars_a_pass | self.old.bars_a_pass

    def pass_excess(self, tolerance: Tolerance) -> Array:
        return np.asarray(self.limits.high.max(axis=-1) - (tolerance.max_gap or 0))

    def pass_excess_at(self, tolerance: Tolerance, response_ratio: Array) -> Array:
        return np.asarray(self._spanned(response_ratio).high.max(axis=-1) - (tolerance.max_gap or 0))

    def misreported(self, share: float | Array) -> Self:
        return replace(self, new=self.new.misreported(share), old=self.old.misreported(share))

    def _spanned(self, response_ratio: Array | None) -> Interval:
        def pairs(audit: Audit) -> Pairs:
            return audit.judged_pairs if response_ratio is None else audit.judged_under(response_ratio)

        cases = zip([self.new, *self.new.departures], [self.old, *self.old.departures], strict=True)
        each = [widening_limits(pairs(new), pairs(old), self._covariance(new, old), new.level) for new, old in cases]
        return Interval(
            reduce(np.minimum, (limits.low for limits in each)), reduce(np.maximum, (limits.high for limits in each))
        )

    def _covariance(self, new: Audit, old: Audit) -> Array | None:
        if not isinstance(self.pairing, JointCounts):
            return np.zeros(1) if self.pairing == "independent" else None
        estimates = new.judged_pairs.estimates, old.judged_pairs.estimates
        return gap_covariance(self.pairing, self.metric or "", (new.columns, old.columns), estimates)

    @staticmethod
    def _sizes(audit: Audit) -> tuple[Array, Array]:
        first, second = audit.judged_pairs.sides(audit.level.z(1))
        return np.abs(first.estimate - second.estimate), first.known & second.known


class WideningFigures(NamedTuple):
    """The most that any gap widened, for each model of the batch."""

    estimate: Any
    low: Any
    high: Any
    pair: Any
    metric: Any
    outcome: Any
    """None with no tolerance."""


def widening_figures(by_metric: Mapping[MetricName, Widening], tolerance: Tolerance | None) -> WideningFigures:
    parts = by_metric.values()
    judged = np.stack(first_metric(by_metric).new.contrast.judged, axis=-1)
    estimates = np.concatenate([part.estimates for part in parts], axis=-1)
    widest = estimates.argmax(axis=-1)
    low, high = (np.max([part.limits[side].max(axis=-1) for part in parts], axis=0) for side in (0, 1))
    no_fail, no_pass = np.any([part.withheld for part in parts], axis=0)
    most = tolerance and tolerance.max_gap
    outcome = None if most is None else outcomes(np.where(no_fail, 0, low - most), np.where(no_pass, 1, high - most))
    estimate = pick(estimates, widest)
    metric, pair = np.divmod(widest, len(judged))
    # A rate that was clipped to [0, 1] can leave the estimate outside limits that were not.
    estimate = np.where(np.isfinite(estimate), estimate.clip(low, high), estimate)
    return WideningFigures(estimate, low, high, judged[pair], metric, outcome)
