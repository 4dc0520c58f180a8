"""One series of periods under a monitor: all of its rows, or one segment's."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .. import safeguards
from ..data.slicing import CumulativeSums, pooled
from ..data.tally import MetricName, Tally, first_metric
from ..errors import InputError
from ..estimators.periods import AdjustedWindowRates, Periods, WindowRates, Windows
from ..estimators.rates import GroupRates
from ..estimators.segments import AdjustedRates
from ..inference.lack_of_fit import any_lack_of_fit
from ..inference.level import Level
from ..inference.sequential import EachPeriodLevel, RunningLevel, WindowLevel, window_lengths
from ..inference.verdict import Comparison, Tolerance
from ..numerics.arrays import Array
from ..sources.weighted import EVERYONE, Weighted
from .adjusted import AdjustedGaps
from .audit import Audit
from .pipeline import Pipeline

# The running intervals are tightest after this many periods like the first.
_TIGHTEST_AFTER = 10
# Of the chance of a false alarm; the windows get the rest, since a gap that begins late is the harder to find.
_RUNNING_SHARE = 0.2
# Each new group or segment changes the corrections from then on, and so starts a stage.
_MOST_STAGES = 32
# A long stage of many groups is taken in parts, to bound the memory.
_MOST_COMPARISONS = 100_000
_NOTABLE_DISPERSION = 1.3


@dataclass(frozen=True, eq=False)
class WindowAudit(Audit):
    """With a first axis over windows of periods. Gaps are taken within periods."""

    windows: Windows = field(kw_only=True)

    def _estimator(self, weighted: Weighted) -> GroupRates:
        return WindowRates(weighted, self.windows, self._overlapping)


@dataclass(frozen=True, eq=False)
class AdjustedWindowGaps(AdjustedGaps):
    """Likewise, and within strata too."""

    windows: Windows = field(kw_only=True)

    def _estimator(self, weighted: Weighted) -> AdjustedRates:
        return AdjustedWindowRates(weighted, self.windows)


class Alarm(NamedTuple):
    """The tolerance was broken from the period `since` to the period `at`, which are positions."""

    at: int
    since: int
    metric: MetricName
    groups: tuple[str, str]
    comparison: Comparison
    excess: float
    segment: str | None = None


class Stage(NamedTuple):
    """A run of periods in which the same groups have been seen, with each metric's audits of all the rows so far."""

    looks: Array
    seen: Array
    running: dict[MetricName, Audit | AdjustedGaps]


@dataclass(frozen=True, eq=False)
class Series:
    """The tally has an axis over the periods, and for adjusted gaps a second over the strata."""

    by_period: Tally
    pipeline: Pipeline
    tolerance: Tolerance
    horizon: int
    same_people: bool
    reference_index: int
    seen: Array
    """[period, group]: whether the group counts by then."""
    segment: str | None = None
    segment_counts: Array | None = None
    """At each period, how many segments share the chance of a false alarm."""
    whole: "Series | None" = None
    """All rows together, unadjusted, if this is another series. Where they contradict the mechanism, so does this."""

    @cached_property
    def stages(self) -> list[Stage]:
        """Looks at which there is nothing to compare yet are in none."""
        answered = np.logical_or.accumulate(self._answers > 0)
        periods = len(self.seen)
        changes = np.diff(np.column_stack([self.seen, answered, self._segment_counts]), axis=0).any(axis=1)
        starts = [0, *np.flatnonzero(changes) + 1, periods]
        if len(starts) > _MOST_STAGES + 1:
            raise InputError(
                "limit_exceeded",
                "New groups or segments appear in over {limit} periods. List all the groups in the mechanism's"
                " `groups`, and give each segment a row in the first period, with a count of 0 if need be.",
                limit=_MOST_STAGES,
            )
        groups = len(self.pipeline.groups)
        tables = self.by_period.counts[0].size if self.is_adjusted else 1
        longest = max(_MOST_COMPARISONS // (groups**2 * tables), 1)
        fewest_groups = 1 if self.pipeline.spec.compare_to == "overall" else 2
        spans = (
            np.arange(at, min(at + longest, stop))
            for start, stop in pairwise(starts)
            for at in range(start, stop, longest)
        )
        return [
            self._stage(looks)
            for looks in spans
            if answered[looks[0]] and (self.seen[looks[0]] & self.pipeline.included).sum() >= fewest_groups
        ]

    @property
    def is_adjusted(self) -> bool:
        return len(self.by_period.axes) > 1

    @cached_property
    def alarm(self) -> Alarm | None:
        return first_alarm(alarm for stage in self.stages for alarm in self._alarms(stage))

    @cached_property
    def passes(self) -> Array:
        """At each look, whether all the rows so far pass."""
        passes = np.zeros(len(self.seen), bool)
        for stage in self.stages:
            passes[stage.looks] = np.all([audit.passes(self.tolerance) for audit in stage.running.values()], axis=0)
        return passes

    @cached_property
    def verdicts(self) -> Array:
        return verdicts_over_time(self.passes, self.alarm)

    @cached_property
    def lack_of_fit(self) -> Array:
        """[period, the source's group]: whether the data contradict the mechanism at that look."""
        if self.whole is not None and self.segment is None:
            return self.whole.lack_of_fit
        looks = np.arange(len(self.seen))
        if self.same_people or self.is_adjusted:
            starts = looks if self.same_people else np.zeros_like(looks)
            weighted = self.pipeline.weigh(pooled(self._cumulative.between(starts, looks + 1)))
        else:
            weighted = self._running
        own = any_lack_of_fit(weighted, self.horizon)
        return own if self.whole is None else own | self.whole.lack_of_fit

    @property
    def overdispersion(self) -> float | None:
        """How many times their sampling variance the judged gaps show on average, if that is notable beyond chance."""
        if self.same_people or not self.stages:
            return None
        count = first_metric(self._single_periods).differences[-1]
        if count < 2:
            return None
        first, second = first_metric(self.stages[-1].running).contrast.judged
        ratio = max(float(periods.dispersion[-1, first, second].mean()) for periods in self._single_periods.values())
        return ratio if ratio > max(_NOTABLE_DISPERSION, 1 + 2 * (3 / count) ** 0.5) else None

    @property
    def latest(self) -> dict[MetricName, Audit | AdjustedGaps]:
        """The last look alone, as a batch of one."""
        return self._stage(self.stages[-1].looks[-1:]).running

    def _stage(self, looks: Array) -> Stage:
        spec = self.pipeline.spec
        starts = looks if self.same_people else np.zeros_like(looks)
        seen = self.seen[looks[0]]
        weighted = self._weighed(starts, looks)
        # The answers so far, over those of the first period that had any.
        growth = self._answers[looks] / max(self._answers[(self._answers > 0).argmax()], 1)
        progress = 8 * np.maximum(growth, 1) / _TIGHTEST_AFTER
        joint = len(weighted) * int(self._segment_counts[looks[0]])
        level: Level = RunningLevel(spec.confidence, spec.simultaneous, joint, progress=progress)
        if self.same_people:
            level = EachPeriodLevel(spec.confidence, spec.simultaneous, joint, horizon=self.horizon)
        audits_of = self.pipeline.adjusted_gaps if self.is_adjusted else self.pipeline.audits
        contrast = self.pipeline.contrast(np.array(self.reference_index), seen)
        audits = audits_of(weighted, contrast, level, self.lack_of_fit[looks])
        if self.same_people:
            return Stage(looks, seen, {**audits})
        kind = AdjustedWindowGaps if self.is_adjusted else WindowAudit
        windows = {metric: Windows(periods, starts, looks) for metric, periods in self._single_periods.items()}
        return Stage(
            looks, seen, {metric: kind(**vars(audit), windows=windows[metric]) for metric, audit in audits.items()}
        )

    def _alarms(self, stage: Stage) -> Iterator[Alarm]:
        if self.same_people:
            for metric, audit in stage.running.items():
                yield from self._first_fail(metric, audit, stage.looks, stage.looks)
            return
        alpha = 1 - self.pipeline.spec.confidence
        start = np.zeros_like(stage.looks)
        for metric, audit in stage.running.items():
            running_level = replace(audit.level, confidence=1 - _RUNNING_SHARE * alpha)
            yield from self._first_fail(metric, replace(audit, level=running_level), start, stage.looks)
        joint = first_metric(stage.running).level.joint
        level = WindowLevel(1 - (1 - _RUNNING_SHARE) * alpha, joint=joint, horizon=self.horizon)
        for length in window_lengths(int(stage.looks[-1])):
            fitting = stage.looks >= length
            ends = stage.looks[fitting]
            starts = ends - length + 1
            try:
                windows = self._weighed(starts, ends)
            except InputError as error:
                if error.code == "no_reports":
                    continue
                raise
            for metric, weighted in windows.items():
                running = stage.running[metric]
                audit = replace(running, weighted=weighted, level=level, lack_of_fit=running.lack_of_fit[fitting])
                yield from self._first_fail(metric, audit, starts, ends)

    def _first_fail(
        self, metric: MetricName, audit: Audit | AdjustedGaps, starts: Array, ends: Array
    ) -> Iterator[Alarm]:
        if isinstance(audit, WindowAudit | AdjustedWindowGaps):
            audit = replace(audit, windows=Windows(audit.windows.periods, starts, ends, for_an_alarm=True))
        excess = safeguards.minimum_window_events(audit.fail_excesses(self.tolerance), audit.pair_events)
        failing = np.flatnonzero(excess.max(axis=-1) > 0)
        if not failing.size:
            return
        at = int(failing[0])
        names = [*self.pipeline.groups, EVERYONE]
        pair = [int(side[excess[at].argmax()]) for side in audit.contrast.judged]
        (first, second), comparison = audit.lower_first(pair[0], pair[1], failed=True, at=(at,))
        comparison = comparison._replace(confidence=self.pipeline.spec.confidence)
        groups = (names[first], names[second])
        yield Alarm(
            at=int(ends[at]),
            since=int(starts[at]),
            metric=metric,
            groups=groups,
            comparison=comparison,
            excess=excess[at].max(),
            segment=self.segment,
        )

    def _weighed(self, starts: Array, ends: Array) -> dict[MetricName, Weighted]:
        """Each window gets the weights that an audit of it alone would."""
        return self.pipeline.weigh(self._cumulative.between(starts, ends + 1))

    @cached_property
    def _running(self) -> dict[MetricName, Weighted]:
        looks = np.arange(len(self.seen))
        return self._weighed(np.zeros_like(looks), looks)

    @cached_property
    def _single_periods(self) -> dict[MetricName, Periods]:
        """A period can be too small to tune its own weights, so it gets those of all the rows up to it."""
        single = {}
        against_everyone = self.pipeline.spec.compare_to == "overall"
        for metric, running in self._running.items():
            noise = _steps(running.extra_variance) if running.has_extra_variance else running.extra_variance
            weighted = running.for_part(running.sums.map(_steps), noise)
            single[metric] = Periods(weighted.with_everyone() if against_everyone else weighted, self.is_adjusted)
        return single

    @cached_property
    def _cumulative(self) -> CumulativeSums:
        return CumulativeSums(self.by_period, "time")

    @cached_property
    def _answers(self) -> Array:
        """At each period, the respondents so far."""
        return np.asarray(answers_so_far(pooled(self.by_period)).sum(axis=1))

    @property
    def _segment_counts(self) -> Array:
        return np.ones(len(self.seen), int) if self.segment_counts is None else self.segment_counts


def answers_so_far(by_period: Tally) -> Array:
    """Indexed [period, cell]."""
    return np.asarray(by_period.counts.cumsum(axis=0) * [report is not None for report in by_period.keys["report"]])


def first_alarm(alarms: Iterator[Alarm]) -> Alarm | None:
    """Of those that are raised first, the one that is farthest beyond the tolerance."""
    return min(alarms, key=lambda alarm: (alarm.at, -alarm.excess), default=None)


def verdicts_over_time(passes: Array, alarm: Alarm | None) -> Array:
    """From an alarm on, the verdict is a fail."""
    verdicts = np.where(passes, "pass", "inconclusive")
    if alarm:
        verdicts[alarm.at :] = "fail"
    return verdicts


def _steps(cumulative: Array) -> Array:
    return np.diff(cumulative, axis=0, prepend=0)
