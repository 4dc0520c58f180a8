"""A whole audit: named groups, one or several metrics, segments, and one verdict over them all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..data.population import Reference, group_index, largest_group
from ..data.tally import MetricName, Tally
from ..errors import InputError
from ..inference.equality import EqualityTest, joint_test
from ..inference.fit import misfits
from ..inference.level import Level
from ..inference.verdict import Tolerance, worst_of
from ..numerics.arrays import Array
from ..sources.reporting import Reporting
from ..sources.weighted import EVERYONE
from .audit import Audit
from .gaps import AdjustedGaps, Gaps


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
    segments: Sequence[str] = ()
    each: Mapping[MetricName, Audit] | None = None
    """With a first axis over the segments."""
    adjusted: Mapping[MetricName, AdjustedGaps] | None = None

    @property
    def judged(self) -> Mapping[MetricName, Gaps[Any]]:
        """What the verdict is about."""
        return self.each or self.adjusted or self.pooled

    @property
    def equality_test(self) -> EqualityTest:
        return joint_test([found.equality_test for found in self.pooled.values()])

    def segment_verdicts(self, tolerance: Tolerance) -> list[Decision]:
        """One for each segment with `each`, and otherwise just one."""
        return self._decisions(tolerance)[0]

    def verdict(self, tolerance: Tolerance) -> Decision:
        decisions, excess = self._decisions(tolerance)
        return decisions[int(worst_of(np.array([one.outcome for one in decisions]), excess))]

    def reversed_gaps(self) -> dict[MetricName, Array]:
        """For each metric, the gaps whose sign is the other one after adjusting."""
        pairs = {metric: (one.gaps, self.pooled[metric].gaps) for metric, one in (self.adjusted or {}).items()}
        return {metric: (new.estimate * old.estimate < -1e-24).filled(False) for metric, (new, old) in pairs.items()}

    def _decisions(self, tolerance: Tolerance) -> tuple[list[Decision], Array]:
        names, metrics = [*self.groups, EVERYONE], list(self.judged)
        verdicts = [found.verdict(tolerance) for found in self.judged.values()]
        outcome = np.stack([np.atleast_1d(one.outcome) for one in verdicts], -1)
        excess = np.stack([np.atleast_1d(one.excess) for one in verdicts], -1)
        pairs, worst = [one.pair.reshape(-1, 2).tolist() for one in verdicts], worst_of(outcome, excess).tolist()
        decisions = []
        for at, (segment, metric) in enumerate(zip(self.segments if self.each else [None], worst, strict=True)):
            first, second = pairs[metric][at]
            decisions.append(
                Decision(outcome[at, metric].item(), (names[first], names[second]), metrics[metric], segment)
            )
        return decisions, excess[np.arange(len(worst)), worst]


def audit_tally(
    tally: Tally,
    source: Reporting,
    *,
    reference: str | None = None,
    compare_to: Literal["reference", "overall"] = "reference",
    segments: Literal["each", "adjust"] | None = None,
    confidence: float = 0.95,
    simultaneous: bool = False,
    max_response_ratio: float = 1.0,
) -> Findings:
    """The default reference is the largest group. With no `segments`, any that the tally has are added up."""
    if compare_to not in ("reference", "overall") or segments not in ("each", "adjust", None):
        raise InputError(
            "unknown_value", "`compare_to` is 'reference' or 'overall', and `segments` 'each' or 'adjust'."
        )
    if tally.counts.ndim > 1 or np.ndim(source.mechanism.epsilon):
        raise InputError("size_mismatch", "Findings are of one data set and one ε. For a batch, use `audit`.")
    weighted = source.weigh(tally)
    first = next(iter(weighted.values()))
    groups = first.groups
    base = largest_group(groups, first.populace.tolist()) if reference is None else group_index(reference, groups)
    against: Reference = "overall" if compare_to == "overall" else base
    level = Level(confidence, simultaneous, len(weighted))
    misfit = np.any([misfits(one, len(weighted)) for one in weighted.values()], axis=0)
    pooled = {metric: Audit(one, against, level, misfit, max_response_ratio) for metric, one in weighted.items()}
    if segments is None:
        return Findings(groups, groups[base], pooled)

    names = tally.labels("segment")
    table = tally.table(segment=names, report=source.rows(tally))
    split = {metric: one.with_sums(table[metric]) for metric, one in weighted.items()}
    if segments == "each":
        level = Level(confidence, simultaneous, len(weighted) * len(names))
        misfit = misfit | np.any([misfits(one, level.joint) for one in split.values()], axis=0)
        each = {metric: Audit(one, against, level, misfit, max_response_ratio) for metric, one in split.items()}
        return Findings(groups, groups[base], pooled, names, each=each)
    if max_response_ratio != 1:
        message = (
            "Adjusted gaps can't allow for selective answering yet. Drop `max_response_ratio`, or audit each segment."
        )
        raise InputError("conflicting_fields", message)
    adjusted = {metric: AdjustedGaps(one, against, level, misfit) for metric, one in split.items()}
    return Findings(groups, groups[base], pooled, names, adjusted=adjusted)
