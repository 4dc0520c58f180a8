"""Auditing a score: how well it ranks each group, what it means in each, and whom each threshold selects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from .. import safeguards
from ..data.moments import Moments
from ..data.tally import MetricName, Tally
from ..errors import InputError
from ..estimators.scores import AucRates
from ..inference.contrast import Contrast
from ..inference.level import Level
from ..numerics.arrays import Array, divide
from ..sources.merging import new_names
from ..sources.reporting import Reporting
from ..sources.weighted import Weighted
from .audit import Audit
from .findings import reference_group
from .gaps import GroupGaps
from .stacks import Stack, any_lack_of_fit

METRICS = ("selection_rate", "true_positive_rate", "false_positive_rate")
_BANDS, _THRESHOLDS = 10, 40


class AucGaps(GroupGaps[AucRates]):
    """`weighted` has an axis over the scores just before its rows."""

    def _estimator(self, weighted: Weighted) -> AucRates:
        return AucRates(weighted)


class Calibration(NamedTuple):
    """For each band: its lowest, highest and mean score, and an audit of the rate of positive labels."""

    lowest: Array
    highest: Array
    mean: Array
    audit: Audit


@dataclass(frozen=True, eq=False)
class Scores:
    """The tally's rows have a `score`, and its one metric's events are the positive labels among all rows.

    A higher score stands for a positive. The options are those of `audit_tally`.
    """

    tally: Tally
    source: Reporting
    reference: str | None = None
    compare_to: Literal["reference", "overall", "highest"] = "reference"
    attributes: Sequence[int] | None = None
    combine: Mapping[str, Sequence[str]] | None = None
    confidence: float = 0.95
    simultaneous: bool = False

    def __post_init__(self) -> None:
        if not 0 < self._table.g.sum() < self._table.h.sum():
            raise InputError("constant_outcome", "Every label is the same, so there is nothing for a score to rank.")

    @cached_property
    def values(self) -> Array:
        return np.array(sorted(self.tally.labels("score")), float)

    @cached_property
    def unmerged(self) -> dict[MetricName, Weighted]:
        return self.source.weigh(self.tally)

    @cached_property
    def pooled(self) -> Weighted:
        return next(iter(self._stack.merged(self.unmerged).values()))

    @cached_property
    def base(self) -> int:
        return reference_group(self.pooled, np.ones(len(self.pooled.groups), bool), self.reference)

    @cached_property
    def auc(self) -> AucGaps:
        return AucGaps(self.pooled.with_sums(self._table), self._contrast, self._level(1), self._misfits)

    @property
    def overall_auc(self) -> float:
        return float(AucRates(self.pooled.with_everyone().with_sums(self._table)).rates.unclipped[-1])

    @property
    def scarce(self) -> Array:
        """Which groups have too few positives or negatives for the AUC's interval to be more than approximate."""
        sums, weights = self.pooled.sums, self.pooled.weights
        return np.asarray(safeguards.few_rows(np.minimum(sums.g @ weights, (sums.h - sums.g) @ weights)))

    @property
    def misfit(self) -> list[str]:
        return [*compress(self.source.groups, self._misfits)]

    def calibration(self, cuts: Sequence[float] | None = None) -> Calibration:
        """A band starts at each cut. By default each score is a band if they are few, and otherwise each tenth."""
        edges = self._quantiles(_BANDS) if cuts is None else cuts
        starts = np.unique(np.append(0, self.values.searchsorted(edges)))
        starts = starts[starts < len(self.values)]
        sums, people = self._table.map(lambda values: np.add.reduceat(values, starts)), self._table.count.sum(axis=1)
        mean = divide(np.add.reduceat(people * self.values, starts), sums.count.sum(axis=1), 0.0)
        lowest, highest = self.values[starts], self.values[np.append(starts[1:], 0) - 1]
        return Calibration(lowest, highest, mean.clip(lowest, highest), self._audits({None: sums})[None])

    def usual_thresholds(self) -> Array:
        """Every score but the lowest, which selects everyone; or, if they are many, each fortieth of the people."""
        return self._quantiles(_THRESHOLDS) if len(self.values) > 1 else self.values

    def at_thresholds(self, thresholds: Array, metrics: Sequence[str] = METRICS) -> dict[MetricName, Audit]:
        """For each metric, an audit with a first axis over the thresholds. A score of at least one is a positive."""
        classes = np.stack([self._table.g, self._table.h - self._table.g], axis=-1)
        below = np.pad(classes.cumsum(axis=0), ((1, 0), (0, 0), (0, 0)))
        missed = below[self.values.searchsorted(thresholds)]
        cells = np.concatenate([below[-1] - missed, missed], axis=-1)
        return self._audits(Tally.from_confusion(cells, metrics, report=self._stack.reports).sums)

    def _quantiles(self, parts: int) -> Array:
        if len(self.values) <= 2 * parts:
            return self.values[1:]
        people = self._table.count.sum(axis=1).cumsum()
        after = people.searchsorted(people[-1] * np.arange(1, parts) / parts) + 1
        return np.unique(self.values[after.clip(1, len(people) - 1)])

    def _audits(self, sums: Mapping[MetricName, Moments]) -> dict[MetricName, Audit]:
        weighted = self._stack.weighted(sums)
        return {
            metric: Audit(one, self._contrast, self._level(len(sums)), self._misfits)
            for metric, one in weighted.items()
        }

    def _level(self, metrics: int) -> Level:
        return Level(self.confidence, self.simultaneous, metrics)

    @cached_property
    def _contrast(self) -> Contrast:
        against = self.base if self.compare_to == "reference" else self.compare_to
        return Contrast(against, np.ones(len(self.pooled.groups), bool))

    @cached_property
    def _misfits(self) -> Array:
        return any_lack_of_fit(self.unmerged)

    @cached_property
    def _table(self) -> Moments:
        (table,) = self.tally.table(score=self.values.tolist(), report=self._stack.reports).values()
        return table

    @cached_property
    def _stack(self) -> Stack:
        return Stack(
            self.source, self.source.rows(self.tally), new_names(self.source.groups, self.attributes, self.combine)
        )
