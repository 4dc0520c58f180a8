"""One verdict over every metric and segment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from ...definitions.metrics import share_no_row
from ..data.tally import MetricName, first_metric
from ..errors import InputError
from ..inference.equality import EqualityTest, joint_test
from ..inference.verdict import Tolerance, worst_of
from ..numerics.arrays import Array, pick
from ..sources.weighted import EVERYONE
from .adjusted import AdjustedGaps
from .audit import Audit
from .controlled import ControlledGaps
from .gaps import Gaps

AnyGaps = TypeVar("AnyGaps", bound=Gaps[Any])


@dataclass(frozen=True)
class Decision:
    """One data set's verdict, and the comparison that decides it."""

    outcome: Literal["pass", "fail", "inconclusive"]
    groups: tuple[str, str]
    metric: MetricName
    segment: str | None


class Decisions(NamedTuple):
    """Verdicts, each with the positions of the two groups and of the metric that decide it."""

    outcome: Array
    excess: Array
    first: Array
    second: Array
    metric: Array

    def worst(self) -> tuple[Array, "Decisions"]:
        """Along the last axis: which decides for all, and its decision."""
        if self.excess.shape[-1] == 1:
            return np.zeros(self.excess.shape[:-1], int), Decisions(*(column[..., 0] for column in self))
        index = worst_of(self.outcome, self.excess)
        return index, Decisions(*(pick(column, index) for column in self))


@dataclass(frozen=True, eq=False)
class Findings:
    """Each mapping has an entry for each metric. Every array keeps the tally's batch axis."""

    reference: Array
    """Its position among the groups."""
    pooled: Mapping[MetricName, Audit]
    segments: Sequence[str] = ()
    each: Mapping[MetricName, Audit] | None = None
    """With an axis over the segments."""
    adjusted: Mapping[MetricName, AdjustedGaps | ControlledGaps] | None = None
    """Beside `each`, these have that axis too."""
    without_leaves: Mapping[MetricName, ControlledGaps] | None = None
    """For a regression: the same without a tree's leaves, which is the textbook one."""

    @property
    def first(self) -> Audit:
        """For what all the metrics have in common."""
        return first_metric(self.pooled)

    @property
    def groups(self) -> Sequence[str]:
        return self.first.weighted.groups

    @property
    def judged(self) -> Mapping[MetricName, Gaps[Any]]:
        """What the verdict is about."""
        return self.adjusted or self.each or self.pooled

    @property
    def controlled(self) -> dict[MetricName, ControlledGaps]:
        return {metric: gaps for metric, gaps in (self.adjusted or {}).items() if isinstance(gaps, ControlledGaps)}

    @property
    def lack_of_fit(self) -> Array:
        """The source's groups for which the data contradict the mechanism, in any segment."""
        flags = first_metric(self.judged).lack_of_fit
        return np.asarray(flags.any(axis=-2)) if self.each else flags

    @property
    def equality_test(self) -> EqualityTest:
        independent = share_no_row(list(self.pooled)) and not self.first.weighted.sums.clustered
        return joint_test([audit.equality_test for audit in self.pooled.values()], independent)

    def decisions(self, tolerance: Tolerance) -> Decisions:
        """With a last axis over the segments if each is judged, and otherwise of length 1."""
        verdicts = [gaps.verdict(tolerance) for gaps in self.judged.values()]
        by_metric = [
            Decisions(
                outcome=verdict.outcome,
                excess=verdict.excess,
                first=verdict.pair[..., 0],
                second=verdict.pair[..., 1],
                metric=np.full(verdict.excess.shape, metric),
            )
            for metric, verdict in enumerate(verdicts)
        ]
        decisions = by_metric[0]
        if len(by_metric) > 1:
            stacked = Decisions(*(np.stack(column, -1) for column in zip(*by_metric, strict=True)))
            _, decisions = stacked.worst()
        return decisions if self.each else Decisions(*(np.asarray(column)[..., None] for column in decisions))

    def verdict(self, tolerance: Tolerance) -> Decision:
        segment, worst = self.decisions(tolerance).worst()
        if segment.ndim:
            raise InputError("size_mismatch", "A decision is of one data set and one ε. For a batch, use `audit`.")
        names = [*self.groups, EVERYONE]
        return Decision(
            outcome=worst.outcome.item(),
            groups=(names[worst.first], names[worst.second]),
            metric=list(self.judged)[worst.metric],
            segment=self.segments[int(segment)] if self.each else None,
        )

    def outcome(self, tolerance: Tolerance) -> Array:
        return self.decisions(tolerance).worst()[1].outcome

    def reversed_gaps(self) -> dict[MetricName, Array]:
        """For each metric, the gaps whose sign is the other one after adjusting."""
        raw = self.each or self.pooled
        flipped = {metric: _signs(gaps) * _signs(raw[metric]) < 0 for metric, gaps in (self.adjusted or {}).items()}
        # Controls often explain a whole gap, and the sign of what is left is then chance.
        return flipped | {
            metric: flipped[metric] & (gaps.p_values < gaps.level.alpha) for metric, gaps in self.controlled.items()
        }

    def with_everyone_included(self) -> "Findings":
        contrast = self.first.contrast
        return self._with(contrast=replace(contrast, included=np.ones_like(contrast.included)))

    def without_sensitivity(self) -> "Findings":
        plain = self._with(max_misreport=0.0)
        return plain if self.adjusted else plain._with(max_response_ratio=1.0)

    def _with(self, **changes: Any) -> "Findings":
        def changed(audits: Mapping[MetricName, AnyGaps]) -> dict[MetricName, AnyGaps]:
            return {metric: replace(gaps, **changes) for metric, gaps in audits.items()}

        each = self.each and changed(self.each)
        adjusted = self.adjusted and changed(self.adjusted)
        return replace(self, pooled=changed(self.pooled), each=each, adjusted=adjusted)


def _signs(gaps: Gaps[Any]) -> Array:
    """Against the highest no gap is above 0, so there being the highest counts as positive."""
    estimate = gaps.gaps.estimate.round(12)
    signs: Array = np.where(estimate.filled(-1) == 0, gaps.contrast.against == "highest", np.sign(estimate.filled(0)))
    return signs
