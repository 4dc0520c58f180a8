"""Watching a model over time. Whatever is said of a period depends on that period and the earlier ones alone."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from ...definitions.support import Feature
from .. import safeguards
from ..data.slicing import CumulativeSums, along
from ..data.tally import MetricName, Tally, first_metric
from ..errors import InputError
from ..inference.contrast import Contrast
from ..inference.lack_of_fit import any_lack_of_fit
from ..inference.sequential import RunningLevel, WindowLevel, window_lengths
from ..inference.verdict import Comparison, Tolerance
from ..numerics.arrays import Array
from ..sources.source import Source
from ..sources.weighted import EVERYONE, Weighted
from .audit import Audit
from .pipeline import Pipeline
from .spec import AuditSpec

# The running intervals are tightest after this many periods like the first.
_TIGHTEST_AFTER = 10
# Of the chance of a false alarm; the windows get the rest, since a gap that begins late is the harder to find.
_RUNNING_SHARE = 0.2
# Each new group changes the corrections from then on, and so starts an era.
_MOST_ERAS = 32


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
        spans = (np.arange(*span) for span in pairwise(starts))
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

    def _era(self, looks: Array) -> Era:
        seen, weighted = self._seen[looks[0]], self._weighed(np.zeros_like(looks), looks)
        progress = 8 * self._rows[looks] / (_TIGHTEST_AFTER * self._rows[0])
        level = RunningLevel(self.confidence, self.simultaneous, len(weighted), progress=progress)
        contrast = self._pipeline.contrast(np.array(self.base), seen)
        return Era(
            looks, seen, self._pipeline.audits(weighted, contrast, level, any_lack_of_fit(weighted, self.horizon))
        )

    def _alarms(self, era: Era) -> Iterator[Alarm]:
        alpha, start = 1 - self.confidence, np.zeros_like(era.looks)
        for metric, audit in era.running.items():
            level = replace(audit.level, confidence=1 - _RUNNING_SHARE * alpha)
            yield from self._first_fail(metric, replace(audit, level=level), start, era.looks)
        level = WindowLevel(1 - (1 - _RUNNING_SHARE) * alpha, joint=len(era.running), horizon=self.horizon)
        for length in window_lengths(int(era.looks[-1])):
            fitting = era.looks >= length
            ends = era.looks[fitting]
            try:
                windows = self._weighed(ends - length + 1, ends)
            except InputError as error:
                if error.code == "no_reports":
                    continue
                raise
            for metric, weighted in windows.items():
                running = era.running[metric]
                audit = replace(running, weighted=weighted, level=level, misfit=running.misfit[fitting])
                yield from self._first_fail(metric, audit, ends - length + 1, ends)

    def _first_fail(self, metric: MetricName, audit: Audit, starts: Array, ends: Array) -> Iterator[Alarm]:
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
