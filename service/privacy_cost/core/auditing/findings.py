"""The audit of one data set, with its groups, metrics and segments called by their names."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Literal

import numpy as np

from ..data.tally import MetricName, Tally, first_metric
from ..errors import InputError
from ..inference.equality import EqualityTest
from ..inference.verdict import Comparison, Tolerance
from ..numerics.arrays import Array
from ..sources.source import Source
from ..sources.weighted import EVERYONE, Weighted
from .adjusted import AdjustedGaps
from .audit import Audit
from .controlled import ControlledGaps
from .gaps import Gaps
from .pipeline import Pipeline
from .spec import AuditSpec
from .stratified import StratifiedAudit


@dataclass(frozen=True)
class Decision:
    """The verdict, and the comparison that decides it."""

    outcome: Literal["pass", "fail", "inconclusive"]
    groups: tuple[str, str]
    metric: MetricName
    segment: str | None


@dataclass(frozen=True, eq=False)
class Findings:
    """Each mapping has an entry for each metric."""

    groups: Sequence[str]
    reference: str
    pooled: Mapping[MetricName, Audit]
    """Over all rows together."""
    unmerged: Weighted
    renamed: Sequence[str]
    """What each of the source's groups is called here."""
    misfit: Sequence[str]
    """The groups, before any merging, for which the data contradict the mechanism."""
    segments: Sequence[str] = ()
    each: Mapping[MetricName, Audit] | None = None
    """With a first axis over the segments."""
    adjusted: Mapping[MetricName, AdjustedGaps | ControlledGaps] | None = None

    @property
    def judged(self) -> Mapping[MetricName, Gaps[Any]]:
        """What the verdict is about."""
        return self._audit.judged

    @property
    def first(self) -> Audit:
        """For what all metrics have in common."""
        return first_metric(self.pooled)

    @property
    def excluded(self) -> list[str]:
        return [*compress(self.groups, ~self.first.contrast.included)]

    @property
    def equality_test(self) -> EqualityTest:
        return self._audit.equality_test

    def segment_verdicts(self, tolerance: Tolerance) -> list[Decision]:
        """One for each segment with `each`, and otherwise just one."""
        names, metrics = [*self.groups, EVERYONE], list(self.judged)
        rows = zip(*(column.tolist() for column in self._audit.decisions(tolerance)), strict=True)
        return [
            Decision(outcome, (names[first], names[second]), metrics[metric], segment)
            for (outcome, _, first, second, metric), segment in zip(
                rows, self.segments if self.each else [None], strict=True
            )
        ]

    def verdict(self, tolerance: Tolerance) -> Decision:
        return self.segment_verdicts(tolerance)[int(self._audit.decisions(tolerance).worst()[0])]

    def deciding(self, decision: Decision) -> tuple[tuple[str, str], Comparison]:
        """The decision's two groups, the lower first, and their figures at the level that decided it."""
        found, (one, other) = self.judged[decision.metric], decision.groups
        at = () if decision.segment is None else (self.segments.index(decision.segment),)
        names, overall = [*self.groups, EVERYONE], found.contrast.against == "overall"
        pair = names.index(one), len(self.groups) if overall else names.index(other)
        (first, second), figures = found.lower_first(*pair, decision.outcome == "fail", at)
        return (names[first], names[second]), figures

    def with_everyone_included(self) -> "Findings":
        return self._of(self._audit.with_everyone_included())

    def without_selective_answering(self) -> "Findings":
        return self._of(self._audit.without_sensitivity())

    def reversed_gaps(self) -> dict[MetricName, Array]:
        """For each metric, the gaps whose sign is the other one after adjusting."""
        return self._audit.reversed_gaps()

    @property
    def _audit(self) -> StratifiedAudit:
        reference = np.array(self.groups.index(self.reference))
        return StratifiedAudit(reference, self.pooled, self.segments, self.each, self.adjusted)

    def _of(self, audit: StratifiedAudit) -> "Findings":
        return replace(self, pooled=audit.pooled, each=audit.each, adjusted=audit.adjusted)


def audit_tally(
    tally: Tally,
    source: Source,
    *,
    reference: str | None = None,
    compare_to: Literal["reference", "overall", "highest"] = "reference",
    segments: Literal["each", "adjust"] | None = None,
    attributes: Sequence[int] | None = None,
    combine: Mapping[str, Sequence[str]] | None = None,
    exclude: Collection[str] = (),
    exclude_below: float = 0.0,
    confidence: float = 0.95,
    simultaneous: bool = False,
    max_response_ratio: float = 1.0,
    max_misreport: float = 0.0,
    only_reference: bool = False,
) -> Findings:
    """`attributes`, `combine` and the exclusions apply in that order, and all after the correction.

    The default reference is the largest group. With no `segments`, any that the tally has are added up.
    """
    spec = AuditSpec(
        reference=reference,
        compare_to=compare_to,
        segments=segments,
        attributes=attributes,
        combine=combine,
        exclude=exclude,
        exclude_below=exclude_below,
        confidence=confidence,
        simultaneous=simultaneous,
        max_response_ratio=max_response_ratio,
        max_misreport=max_misreport,
        only_reference=only_reference,
    )
    pipeline = Pipeline(tally, source, spec)
    if tally.counts.ndim > 1 or first_metric(pipeline.pooled).weights.ndim > 2:
        raise InputError("size_mismatch", "Findings are of one data set and one ε. For a batch, use `audit`.")
    audit = pipeline.stratified()
    return Findings(
        groups=pipeline.groups,
        reference=pipeline.groups[int(audit.reference)],
        pooled=audit.pooled,
        unmerged=first_metric(pipeline.pooled).unmerged,
        renamed=pipeline.names,
        misfit=[*compress(source.groups, audit.lack_of_fit)],
        segments=audit.segments,
        each=audit.each,
        adjusted=audit.adjusted,
    )
