"""Watching a model over time. Whatever is said of a period depends on that period and the earlier ones alone."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import safeguards
from ..data.moments import Moments
from ..data.tally import MetricName, Tally
from ..errors import InputError
from ..inference.contrast import Contrast
from ..inference.level import Level
from ..inference.sequential import RunningLevel, WindowLevel, window_lengths
from ..inference.verdict import Comparison, Tolerance
from ..numerics.arrays import Array
from ..sources.merging import new_names
from ..sources.reporting import Reporting
from ..sources.weighted import EVERYONE, Weighted
from .audit import Audit
from .findings import included_groups, reference_group
from .stacks import Stack, any_lack_of_fit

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
    """A run of looks at which the same groups have been seen, with each metric's audits of all the rows so far."""

    looks: Array
    seen: Array
    running: dict[MetricName, Audit]


@dataclass(frozen=True, eq=False)
class Monitor:
    """The tally's rows have a `period`, of any type that sorts. The options are those of `audit_tally`.

    With `open_groups`, the source's groups came from the data, so each counts only from the period in which it appears.
    """

    tally: Tally
    source: Reporting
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
        return self._first.groups

    @cached_property
    def base(self) -> int:
        """The reference. By default it is the largest group of the first period, which no later one can change."""
        return reference_group(self._first, self.included & self._seen[self._seen.any(axis=1).argmax()], self.reference)

    @cached_property
    def included(self) -> Array:
        included = included_groups(self._first, Level(), self.exclude, 0.0)
        return Contrast("overall" if self.compare_to == "overall" else "highest", included).included

    @cached_property
    def eras(self) -> list[Era]:
        """Looks at which there is nothing to compare yet are in none."""
        starts = [0, *np.flatnonzero(np.diff(self._seen, axis=0).any(axis=1)) + 1, len(self.periods)]
        if len(starts) > _MOST_ERAS + 1:
            raise InputError(
                "limit_exceeded",
                "New groups appear in over {most_eras} periods. List them all in the mechanism's `groups`.",
                most_eras=_MOST_ERAS,
            )
        spans = (np.arange(*span) for span in pairwise(starts))
        return [
            self._era(looks)
            for looks in spans
            if (self._seen[looks[0]] & self.included).sum() > (self.compare_to != "overall")
        ]

    @cached_property
    def alarm(self) -> Alarm | None:
        """The first. Of the stretches that ring then, the one that is farthest beyond the tolerance."""
        rung = (alarm for era in self.eras for alarm in self._alarms(era))
        return min(rung, key=lambda alarm: (alarm.at, -alarm.excess), default=None)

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
        doubts = [one.misfit.any(axis=0) for era in self.eras for one in era.running.values()]
        return [*compress(self.source.groups, np.any(doubts, axis=0))] if doubts else []

    def _era(self, looks: Array) -> Era:
        seen, sums = self._seen[looks[0]], self._stretches(np.zeros_like(looks), looks)
        contrast = Contrast(
            self.base if self.compare_to == "reference" else self.compare_to, self.included & seen, seen
        )
        unmerged = self._stack.unmerged(sums)
        misfit, progress = (
            any_lack_of_fit(unmerged, self.horizon),
            8 * self._rows[looks] / (_TIGHTEST_AFTER * self._rows[0]),
        )
        level = RunningLevel(self.confidence, self.simultaneous, len(sums), progress=progress)
        weighted = self._stack.merged(unmerged).items()
        return Era(
            looks,
            seen,
            {metric: Audit(one, contrast, level, misfit, self.max_response_ratio) for metric, one in weighted},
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
                windows = self._stack.weighted(self._stretches(ends - length + 1, ends))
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

    def _stretches(self, starts: Array, ends: Array) -> dict[MetricName, Moments]:
        return {
            metric: sums.map(lambda values: values[ends + 1] - values[starts]) for metric, sums in self._sums.items()
        }

    @cached_property
    def _sums(self) -> dict[MetricName, Moments]:
        """Of the periods before each, and then of all."""
        table = self.tally.table(period=self.periods, report=self._stack.reports)
        return {
            metric: sums.map(lambda values: np.pad(values.cumsum(axis=0), ((1, 0), (0, 0))))
            for metric, sums in table.items()
        }

    @cached_property
    def _answers(self) -> Array:
        """So far, at each look and for each report."""
        return next(iter(self._sums.values())).count[1:, : sum(report is not None for report in self._stack.reports)]

    @cached_property
    def _rows(self) -> Array:
        """The answers so far, taken as never fewer than the first that there were."""
        rows = self._answers.sum(axis=1)
        return np.asarray(np.maximum(rows, max(rows[(rows > 0).argmax()], 1)))

    @cached_property
    def _seen(self) -> Array:
        """[look, group]"""
        answered = np.logical_or.accumulate(self._answers.sum(axis=1, keepdims=True) > 0)
        if not self.open_groups:
            return np.broadcast_to(answered, (len(answered), len(self.groups)))
        appeared = np.logical_or.accumulate(self._answers != 0)
        return np.asarray(appeared @ np.equal.outer(self._stack.names, self.groups) & answered)

    @cached_property
    def _stack(self) -> Stack:
        names = new_names(self.source.groups, self.attributes, self.combine)
        return Stack(self.source, self.source.rows(self.tally), names)

    @cached_property
    def _first(self) -> Weighted:
        """Up to the first period with an answer."""
        first = (self._answers.sum(axis=1) > 0).argmax()
        return next(iter(self._stack.weighted(self._stretches(np.array(0), np.array(first))).values()))
