"""A whole audit: named groups, one or several metrics, segments, and one verdict over them all."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Literal, TypeVar

import numpy as np

from ...definitions.metrics import share_no_row
from ...definitions.names import listing
from ..data.population import group_index, largest_group
from ..data.tally import MetricName, Tally
from ..errors import InputError
from ..inference.contrast import Contrast
from ..inference.equality import EqualityTest, joint_test
from ..inference.level import Level
from ..inference.verdict import Comparison, Tolerance, worst_of
from ..numerics.arrays import Array
from ..sources.merging import new_names
from ..sources.reporting import Reporting
from ..sources.two_phase import TwoPhase
from ..sources.weighted import EVERYONE, Weighted
from .audit import Audit
from .gaps import AdjustedGaps, Gaps
from .shares import surely_below
from .stacks import any_lack_of_fit

Found = TypeVar("Found", bound=Gaps[Any])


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
    adjusted: Mapping[MetricName, AdjustedGaps] | None = None

    @property
    def judged(self) -> Mapping[MetricName, Gaps[Any]]:
        """What the verdict is about."""
        return self.each or self.adjusted or self.pooled

    @property
    def first(self) -> Audit:
        """For what all metrics have in common."""
        return next(iter(self.pooled.values()))

    @property
    def excluded(self) -> list[str]:
        return [*compress(self.groups, ~self.first.contrast.included)]

    @property
    def equality_test(self) -> EqualityTest:
        return joint_test([found.equality_test for found in self.pooled.values()], share_no_row([*self.pooled]))

    def segment_verdicts(self, tolerance: Tolerance) -> list[Decision]:
        """One for each segment with `each`, and otherwise just one."""
        return self._decisions(tolerance)[0]

    def verdict(self, tolerance: Tolerance) -> Decision:
        decisions, excess = self._decisions(tolerance)
        return decisions[int(worst_of(np.array([one.outcome for one in decisions]), excess))]

    def deciding(self, decision: Decision) -> tuple[tuple[str, str], Comparison]:
        """The decision's two groups, the lower first, and their figures at the level that decided it."""
        found, (one, other) = self.judged[decision.metric], decision.groups
        at = () if decision.segment is None else (self.segments.index(decision.segment),)
        names, overall = [*self.groups, EVERYONE], found.contrast.against == "overall"
        pair = names.index(one), len(self.groups) if overall else names.index(other)
        (first, second), figures = found.lower_first(*pair, decision.outcome == "fail", at)
        return (names[first], names[second]), figures

    def with_everyone_included(self) -> "Findings":
        return self._with(contrast=replace(self.first.contrast, included=np.ones(len(self.groups), bool)))

    def without_selective_answering(self) -> "Findings":
        return self._with(max_response_ratio=1.0)

    def reversed_gaps(self) -> dict[MetricName, Array]:
        """For each metric, the gaps whose sign is the other one after adjusting."""
        signs = {metric: (_sides(one), _sides(self.pooled[metric])) for metric, one in (self.adjusted or {}).items()}
        return {metric: new * old < 0 for metric, (new, old) in signs.items()}

    def _with(self, **changes: Any) -> "Findings":
        def changed(audits: Mapping[MetricName, Found]) -> dict[MetricName, Found]:
            return {metric: replace(one, **changes) for metric, one in audits.items()}

        each, adjusted = self.each and changed(self.each), self.adjusted and changed(self.adjusted)
        return replace(self, pooled=changed(self.pooled), each=each, adjusted=adjusted)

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


def _sides(found: Gaps[Any]) -> Array:
    """Each gap's sign. Against the highest no gap is above 0, so there being the highest counts as positive."""
    estimate = found.gaps.estimate.round(12)
    signs: Array = np.where(estimate.filled(-1) == 0, found.contrast.against == "highest", np.sign(estimate.filled(0)))
    return signs


def audit_tally(
    tally: Tally,
    source: Reporting,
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
) -> Findings:
    """`attributes`, `combine` and the exclusions apply in that order, and all after the correction.

    The default reference is the largest group. With no `segments`, any that the tally has are added up.
    """
    if compare_to not in ("reference", "overall", "highest") or segments not in ("each", "adjust", None):
        message = "`compare_to` is 'reference', 'overall' or 'highest', and `segments` is 'each' or 'adjust'."
        raise InputError("unknown_value", message)
    if tally.counts.ndim > 1 or np.ndim(source.mechanism.epsilon):
        raise InputError("size_mismatch", "Findings are of one data set and one ε. For a batch, use `audit`.")
    if segments == "adjust" and max_response_ratio != 1:
        message = (
            "Adjusted gaps can't allow for selective answering yet. Drop `max_response_ratio`, or audit each segment."
        )
        raise InputError("conflicting_fields", message)
    if isinstance(source, TwoPhase) and (segments or max_response_ratio != 1):
        message = "Proxies, `ask_chance` and `answering` can't be combined with segments or `max_response_ratio` yet."
        raise InputError("not_with_proxies", message)
    if any(sums.count_noise is not None for sums in tally.sums.values()) and (
        segments == "adjust" or max_response_ratio != 1 or isinstance(source, TwoPhase)
    ):
        message = "Noisy counts can't be combined with adjusted gaps, `max_response_ratio` or `answering` yet."
        raise InputError("not_with_noisy_counts", message)
    raw, names = source.weigh(tally), new_names(source.groups, attributes, combine)
    weighted, level = (
        source.corrected(tally, raw, names),
        Level(confidence, simultaneous, len(raw)),
    )
    first = next(iter(weighted.values()))
    included = included_groups(first, level, exclude, exclude_below)
    guessed = isinstance(source, TwoPhase) and source.guessed_alone(tally, first, names)
    base = reference_group(guessed or first, included, reference)
    contrast = Contrast(base if compare_to == "reference" else compare_to, included)
    misfit = any_lack_of_fit(raw)
    pooled = {metric: Audit(one, contrast, level, misfit, max_response_ratio) for metric, one in weighted.items()}
    if compare_to == "highest":
        base = int(np.where(included, next(iter(pooled.values())).rates.estimate.filled(-np.inf), -np.inf).argmax())
    found = Findings(
        first.groups, first.groups[base], pooled, next(iter(raw.values())), names, [*compress(source.groups, misfit)]
    )
    if segments is None:
        return found

    labels = tally.labels("segment")
    table = tally.table(segment=labels, report=source.rows(tally))
    split = {metric: one.with_sums(table[metric]) for metric, one in weighted.items()}
    if segments == "adjust":
        return replace(
            found,
            segments=labels,
            adjusted={metric: AdjustedGaps(one, contrast, level, misfit) for metric, one in split.items()},
        )
    level = replace(level, joint=level.joint * len(labels))
    misfit = misfit | any_lack_of_fit(
        {metric: one.with_sums(table[metric]) for metric, one in raw.items()}, len(labels)
    )
    each = {metric: Audit(one, contrast, level, misfit, max_response_ratio) for metric, one in split.items()}
    return replace(found, misfit=[*compress(source.groups, np.asarray(misfit.any(axis=0)))], segments=labels, each=each)


def included_groups(weighted: Weighted, level: Level, exclude: Collection[str], below: float) -> Array:
    if strange := [name for name in exclude if name not in weighted.groups]:
        raise InputError(
            "unknown_excluded",
            "'{group}' is not a group. The groups are {names}.",
            group=strange[0],
            names=listing(weighted.groups, 10),
        )
    included = np.array([name not in exclude for name in weighted.groups])
    return included & ~surely_below(weighted, level, below) if below else included


def reference_group(weighted: Weighted, included: Array, name: str | None) -> int:
    if name is not None:
        return group_index(name, weighted.groups)
    sizes = weighted.weighted_sizes
    return largest_group(weighted.groups, np.where(included, sizes, sizes.min() - 1).tolist())
