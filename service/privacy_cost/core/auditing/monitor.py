"""Watching a model over time. Whatever is said of a period depends on that period and the earlier ones alone."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from ...definitions.support import Feature
from .. import safeguards
from ..data.slicing import CumulativeSums, along
from ..data.tally import MetricName, Tally, first_metric
from ..errors import InputError
from ..estimators.periods import Periods, WindowRates, Windows
from ..estimators.rates import GroupRates
from ..inference.contrast import Contrast
from ..inference.lack_of_fit import any_lack_of_fit
from ..inference.level import Level
from ..inference.sequential import EachPeriodLevel, RunningLevel, WindowLevel, window_lengths
from ..inference.verdict import Comparison, Tolerance
from ..numerics.arrays import Array
from ..sources.source import Source
from ..sources.weighted import EVERYONE, Weighted
from .audit import Audit
from .pipeline import Pipeline
from .spec import AuditSpec
from .tipping import TippingPoints, tipping_points

# The running intervals are tightest after this many periods like the first.
_TIGHTEST_AFTER = 10
# Of the chance of a false alarm; the windows get the rest, since a gap that begins late is the harder to find.
_RUNNING_SHARE = 0.2
# Each new group changes the corrections from then on, and so starts an era.
_MOST_ERAS = 32
# A long era of many groups is taken in parts, to bound the memory.
_MOST_COMPARISONS = 100_000
_NOTABLE_DISPERSION = 1.3


@dataclass(frozen=True, eq=False)
class WindowAudit(Audit):
    """With a first axis over windows of periods. Gaps are taken within periods."""

    windows: Windows = field(kw_only=True)

    def _estimator(self, weighted: Weighted) -> GroupRates:
        return WindowRates(weighted, self.windows, self._overlapping)


class Alarm(NamedTuple):
    """The tolerance was broken from the period `since` to the period `at`, which are positions."""

    at: int
    since: int
    metric: MetricName
    groups: tuple[str, str]
    comparison: Comparison
    excess: float


class Era(NamedTuple):
    """A run of periods in which the same groups have been seen, with each metric's audits of all the rows so far."""

    looks: Array
    seen: Array
    running: dict[MetricName, Audit]


@dataclass(frozen=True, eq=False)
class Monitor:
    """The tally's rows have a `period`, of any type that sorts. The options are those of `audit_tally`.

    With `open_groups`, the source's groups came from the data, so each counts only from the period in which it appears.
    With `same_people`, nothing is pooled: each period is judged alone.
    """

    tally: Tally
    source: Source
    tolerance: Tolerance
    horizon: int = 1000
    reference: str | None = None
    compare_to: Literal["reference", "overall", "highest"] = "reference"
    attributes: Sequence[int] | None = None
    combine: Mapping[str, Sequence[str]] | None = None
    exclude: Collection[str] = ()
    confidence: float = 0.95
    simultaneous: bool = False
    max_response_ratio: float = 1.0
    open_groups: bool = False
    max_misreport: float = 0.0
    only_reference: bool = False
    same_people: bool = False

    def __post_init__(self) -> None:
        if len(self.periods) > self.horizon:
            raise InputError(
                "beyond_horizon",
                "There are {count:,} periods, and the chance of a false alarm was shared over {horizon:,}. Start a new"
                " monitor from a later period, or one with a larger `horizon`.",
                count=len(self.periods),
                horizon=self.horizon,
            )

    @cached_property
    def periods(self) -> list[Any]:
        return sorted(self.tally.labels("period"))

    @property
    def groups(self) -> Sequence[str]:
        return self._pipeline.groups

    @cached_property
    def base(self) -> int:
        """The reference. By default it is the largest group of the first period, which no later one can change."""
        first = np.array([self._seen.any(axis=1).argmax()])
        weighted = first_metric(self._weighed(0 * first, first))
        return int(self._pipeline.reference(weighted, self.included & self._seen[first[0]])[0])

    @cached_property
    def included(self) -> Array:
        return Contrast("overall" if self.compare_to == "overall" else "highest", self._pipeline.included).included

    @cached_property
    def eras(self) -> list[Era]:
        """Looks at which there is nothing to compare yet are in none."""
        starts = [0, *np.flatnonzero(np.diff(self._seen, axis=0).any(axis=1)) + 1, len(self.periods)]
        if len(starts) > _MOST_ERAS + 1:
            raise InputError(
                "limit_exceeded",
                "New groups appear in over {limit} periods. List them all in the mechanism's `groups`.",
                limit=_MOST_ERAS,
            )
        longest = max(_MOST_COMPARISONS // len(self.groups) ** 2, 1)
        spans = (
            np.arange(at, min(at + longest, stop))
            for start, stop in pairwise(starts)
            for at in range(start, stop, longest)
        )
        return [
            self._era(looks)
            for looks in spans
            if (self._seen[looks[0]] & self.included).sum() > (self.compare_to != "overall")
        ]

    @cached_property
    def alarm(self) -> Alarm | None:
        """The first. Of the windows that raise one then, that which is farthest beyond the tolerance."""
        alarms = (alarm for era in self.eras for alarm in self._alarms(era))
        return min(alarms, key=lambda alarm: (alarm.at, -alarm.excess), default=None)

    @cached_property
    def verdicts(self) -> Array:
        """At each look. A pass is about all the rows so far, and from an alarm on the verdict is a fail."""
        verdicts = np.full(len(self.periods), "inconclusive")
        for era in self.eras:
            verdicts[era.looks[np.all([one.passes(self.tolerance) for one in era.running.values()], axis=0)]] = "pass"
        if self.alarm:
            verdicts[self.alarm.at :] = "fail"
        return verdicts

    @property
    def misfit(self) -> list[str]:
        """The groups for which, at some look, the data contradict the mechanism."""
        flags = [one.misfit.any(axis=0) for era in self.eras for one in era.running.values()]
        return [*compress(self.source.groups, np.any(flags, axis=0))] if flags else []

    @property
    def overdispersion(self) -> float | None:
        """How many times their sampling variance the judged gaps show on average, if that is notable beyond chance."""
        if self.same_people or not self.eras or len(self.periods) < 3:
            return None
        first, second = first_metric(self.eras[-1].running).contrast.judged
        ratio = max(float(one.dispersion[-1, first, second].mean()) for one in self._single_periods.values())
        by_chance = 1 + 2 * (3 / (len(self.periods) - 1)) ** 0.5
        return ratio if ratio > max(_NOTABLE_DISPERSION, by_chance) else None

    def tipping_points(self, of_nonresponse: bool, of_misreporting: bool) -> TippingPoints:
        """Of the last look's pass, as a batch of one."""
        of_nonresponse &= self._pipeline.supports(Feature.RESPONSE_RATIO)
        if not (passed := self.verdicts[-1:] == "pass").any():
            return TippingPoints()
        latest = self._era(self.eras[-1].looks[-1:]).running
        return tipping_points(latest.values(), self.tolerance, passed, of_nonresponse, of_misreporting)

    def _era(self, looks: Array) -> Era:
        starts = looks if self.same_people else np.zeros_like(looks)
        seen, weighted = self._seen[looks[0]], self._weighed(starts, looks)
        progress = 8 * self._rows[looks] / (_TIGHTEST_AFTER * self._rows[0])
        level: Level = RunningLevel(self.confidence, self.simultaneous, len(weighted), progress=progress)
        if self.same_people:
            level = EachPeriodLevel(self.confidence, self.simultaneous, len(weighted), horizon=self.horizon)
        contrast = self._pipeline.contrast(np.array(self.base), seen)
        audits = self._pipeline.audits(weighted, contrast, level, any_lack_of_fit(weighted, self.horizon))
        if not self.same_people:
            audits = {
                metric: WindowAudit(**vars(one), windows=Windows(self._single_periods[metric], starts, looks))
                for metric, one in audits.items()
            }
        return Era(looks, seen, audits)

    def _alarms(self, era: Era) -> Iterator[Alarm]:
        if self.same_people:
            for metric, audit in era.running.items():
                yield from self._first_fail(metric, audit, era.looks, era.looks)
            return
        alpha, start = 1 - self.confidence, np.zeros_like(era.looks)
        for metric, audit in era.running.items():
            running_level = replace(audit.level, confidence=1 - _RUNNING_SHARE * alpha)
            yield from self._first_fail(metric, replace(audit, level=running_level), start, era.looks)
        level = WindowLevel(1 - (1 - _RUNNING_SHARE) * alpha, joint=len(era.running), horizon=self.horizon)
        for length in window_lengths(int(era.looks[-1])):
            fitting = era.looks >= length
            ends = era.looks[fitting]
            starts = ends - length + 1
            try:
                windows = self._weighed(starts, ends)
            except InputError as error:
                if error.code == "no_reports":
                    continue
                raise
            for metric, weighted in windows.items():
                running = era.running[metric]
                audit = replace(running, weighted=weighted, level=level, misfit=running.misfit[fitting])
                yield from self._first_fail(metric, audit, starts, ends)

    def _first_fail(self, metric: MetricName, audit: Audit, starts: Array, ends: Array) -> Iterator[Alarm]:
        if isinstance(audit, WindowAudit):
            audit = replace(audit, windows=Windows(audit.windows.periods, starts, ends, for_an_alarm=True))
        excess = safeguards.minimum_window_events(audit.fail_excesses(self.tolerance), audit.pair_events)
        if not (failing := np.flatnonzero(excess.max(axis=-1) > 0)).size:
            return
        at, names = int(failing[0]), [*self.groups, EVERYONE]
        pair = [int(side[excess[at].argmax()]) for side in audit.contrast.judged]
        (first, second), comparison = audit.lower_first(pair[0], pair[1], failed=True, at=(at,))
        comparison = comparison._replace(confidence=self.confidence)
        yield Alarm(int(ends[at]), int(starts[at]), metric, (names[first], names[second]), comparison, excess[at].max())

    def _weighed(self, starts: Array, ends: Array) -> dict[MetricName, Weighted]:
        """Each window gets the weights that an audit of it alone would."""
        return self._pipeline.weigh(self._cumulative.between(starts, ends + 1))

    @cached_property
    def _single_periods(self) -> dict[MetricName, Periods]:
        """A period can be too small to tune its own weights, so it gets those of all the rows up to it."""
        looks, single = np.arange(len(self.periods)), {}
        for metric, running in self._weighed(0 * looks, looks).items():
            noise = _steps(running.extra_variance) if running.has_extra_variance else running.extra_variance
            weighted = replace(running, sums=running.sums.map(_steps), extra_variance=noise)
            single[metric] = Periods(weighted.with_everyone() if self.compare_to == "overall" else weighted)
        return single

    @cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(self.tally, self.source, AuditSpec.of(self), Feature.MONITOR)

    @cached_property
    def _by_period(self) -> Tally:
        return along(self._pipeline.tally, "period", self.periods, "time")

    @cached_property
    def _cumulative(self) -> CumulativeSums:
        return CumulativeSums(self._by_period, "time")

    @cached_property
    def _answers(self) -> Array:
        """[period, cell]: the respondents so far."""
        return np.asarray(
            self._by_period.counts.cumsum(axis=0) * [one is not None for one in self._by_period.keys["report"]]
        )

    @cached_property
    def _rows(self) -> Array:
        """The answers so far, taken as never fewer than the first that there were."""
        rows = self._answers.sum(axis=1)
        return np.asarray(np.maximum(rows, max(rows[(rows > 0).argmax()], 1)))

    @cached_property
    def _seen(self) -> Array:
        """[period, group]: whether the group counts by then."""
        answered = np.logical_or.accumulate(self._answers.sum(axis=1, keepdims=True) > 0)
        if not self.open_groups:
            return np.broadcast_to(answered, (len(answered), len(self.groups)))
        merged_name = dict(zip(self.source.groups, self._pipeline.names, strict=True))
        member = np.array(
            [[merged_name.get(one) == group for group in self.groups] for one in self._by_period.keys["report"]]
        )
        return np.asarray(np.logical_or.accumulate(self._answers != 0) @ member & answered)


def _steps(cumulative: Array) -> Array:
    return np.diff(cumulative, axis=0, prepend=0)
