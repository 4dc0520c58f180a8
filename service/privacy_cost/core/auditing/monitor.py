"""Watching a model over time. Whatever is said of a period depends on that period and the earlier ones alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...definitions.support import Feature
from ..data.slicing import CumulativeSums, along, along_each, one_stratum, pooled
from ..data.tally import Axis, Tally, first_metric
from ..errors import InputError
from ..inference.contrast import Contrast
from ..inference.verdict import Tolerance
from ..numerics.arrays import Array
from ..sources.source import Source
from .pipeline import Pipeline
from .series import Alarm, Series, answers_so_far, first_alarm, verdicts_over_time
from .spec import AuditSpec
from .tipping import TippingPoints, tipping_points


@dataclass(frozen=True, eq=False)
class Monitor(AuditSpec):
    """The tally's rows have a `period`, of any type that sorts.

    With `open_groups`, the source's groups came from the data, so each counts only from the period in which it appears.
    With `same_people`, nothing is pooled: each period is judged alone.
    """

    tally: Tally
    source: Source
    tolerance: Tolerance
    horizon: int = 1000
    open_groups: bool = False
    same_people: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if "period" not in self.pipeline.tally.keys:
            raise InputError("missing_field", "Give every row its period.")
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
        return self.pipeline.groups

    @cached_property
    def reference_index(self) -> int:
        """The reference. By default it is the largest group of the first period, which no later one can change."""
        first = np.array([self._seen.any(axis=1).argmax()])
        so_far = CumulativeSums(self._by_period, "time").between(np.zeros_like(first), first + 1)
        weighted = first_metric(self.pipeline.weigh(so_far))
        return int(self.pipeline.reference(weighted, self.included & self._seen[first[0]])[0])

    @cached_property
    def included(self) -> Array:
        return Contrast("overall" if self.compare_to == "overall" else "highest", self.pipeline.included).included

    @cached_property
    def whole(self) -> Series:
        """All rows together, unadjusted."""
        return Series(
            by_period=self._by_period,
            pipeline=self.pipeline,
            tolerance=self.tolerance,
            horizon=self.horizon,
            same_people=self.same_people,
            reference_index=self.reference_index,
            seen=self._seen,
        )

    @cached_property
    def judged(self) -> list[Series]:
        """What the verdict is about: one series, or with `each` one for each segment, in the order of their names."""
        if self.segments is None:
            return [self.whole]
        keys = ["period", "segment"] if self.segments == "adjust" else ["segment", "period", "stratum"]
        labels = {key: sorted(self.tally.labels(key)) for key in keys if key != "stratum" or key in self.tally.keys}
        axes: list[Axis] = ["time" if key == "period" else "stratum" for key in labels]
        table = along_each(self.tally, labels, axes)
        if self.segments == "adjust":
            return [replace(self.whole, by_period=table, whole=self.whole)]
        counts = np.sum([np.arange(len(self.periods)) >= start for start in self.starts.values()], axis=0)
        return [
            replace(self.whole, by_period=one_stratum(table, at), segment=name, segment_counts=counts, whole=self.whole)
            for at, name in enumerate(labels["segment"])
        ]

    def unadjusted(self, series: Series) -> Series:
        if series.segment is None:
            return self.whole
        return replace(series, by_period=pooled(series.by_period)) if series.is_adjusted else series

    @cached_property
    def starts(self) -> dict[str | None, int]:
        """For the segment of each judged series, the position of its first period. It counts from then on."""
        if self.segments != "each":
            return {None: 0}
        position = {period: at for at, period in enumerate(self.periods)}
        rows = sorted(zip(self.tally.keys["period"], self.tally.keys["segment"], strict=True), reverse=True)
        return {segment: position[period] for period, segment in rows}

    @cached_property
    def alarm(self) -> Alarm | None:
        """The first. Of the windows that raise one then, that which is farthest beyond the tolerance."""
        return first_alarm(series.alarm for series in self.judged if series.alarm)

    @cached_property
    def verdicts(self) -> Array:
        """At each look. A pass is about all the rows so far, and from an alarm on the verdict is a fail."""
        looks = np.arange(len(self.periods))
        passes = [series.passes | (looks < self.starts[series.segment]) for series in self.judged]
        return verdicts_over_time(np.all(passes, axis=0), self.alarm)

    @property
    def groups_with_lack_of_fit(self) -> list[str]:
        """The groups for which, at some look, the data contradict the mechanism."""
        flags = [series.lack_of_fit[stage.looks] for series in self.judged for stage in series.stages]
        return [group for at, group in enumerate(self.source.groups) if any(looks[:, at].any() for looks in flags)]

    @property
    def overdispersion(self) -> float | None:
        """How many times their sampling variance the judged gaps show on average, if that is notable beyond chance."""
        return max(filter(None, (series.overdispersion for series in self.judged)), default=None)

    def tipping_points(self, of_nonresponse: bool, of_misreporting: bool) -> TippingPoints:
        """Of the last look's pass, as a batch of one."""
        of_nonresponse &= self.pipeline.supports(Feature.RESPONSE_RATIO)
        passed = self.verdicts[-1:] == "pass"
        if not passed.any():
            return TippingPoints()
        latest = [audit for series in self.judged for audit in series.latest.values()]
        return tipping_points(latest, self.tolerance, passed, of_nonresponse, of_misreporting)

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.tally, self.source, AuditSpec.of(self), Feature.MONITOR)

    @cached_property
    def _by_period(self) -> Tally:
        return along(self.pipeline.tally, "period", self.periods, "time")

    @cached_property
    def _seen(self) -> Array:
        """[period, group]: whether the group counts by then."""
        answers = answers_so_far(self._by_period)
        answered = np.logical_or.accumulate(answers.sum(axis=1, keepdims=True) > 0)
        if not self.open_groups:
            return np.broadcast_to(answered, (len(answered), len(self.groups)))
        merged_name = dict(zip(self.source.groups, self.pipeline.names, strict=True))
        member = np.array(
            [[merged_name.get(report) == group for group in self.groups] for report in self._by_period.keys["report"]]
        )
        return np.asarray(np.logical_or.accumulate(answers != 0) @ member & answered)
