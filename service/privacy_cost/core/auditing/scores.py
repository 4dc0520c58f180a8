"""Auditing a score: how well it ranks each group, what it means in each, and whom each threshold selects."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...definitions.support import Feature, first_conflict
from .. import safeguards
from ..data.moments import Moments
from ..data.slicing import CumulativeSums, along
from ..data.tally import MetricName, Tally, confusion_moments, first_metric, known_rates
from ..errors import InputError, UnsupportedError
from ..estimators.scores import AucRates
from ..inference.contrast import Contrast
from ..inference.lack_of_fit import any_lack_of_fit
from ..inference.pairs import Pairs
from ..numerics.arrays import Array, divide
from ..sources.source import Source
from ..sources.weighted import Weighted
from .audit import Audit
from .group_gaps import GroupGaps
from .pipeline import Pipeline
from .spec import AuditSpec

METRICS = ("selection_rate", "true_positive_rate", "false_positive_rate")
_BANDS = 10
_THRESHOLDS = 40


class AucGaps(GroupGaps[AucRates]):
    """`weighted` has an axis over the scores just before its rows."""

    def _estimator(self, weighted: Weighted) -> AucRates:
        return AucRates(weighted)


@dataclass(frozen=True, eq=False)
class BandAudit(Audit):
    """The groups' scores differ even within a band, so its gaps are taken at equal scores. Its rates are as seen."""

    at_equal_scores: Audit = field(kw_only=True)

    def _pairs(self, first: Array, second: Array) -> Pairs:
        return self.at_equal_scores._pairs(first, second)

    def _pair_p_values(self) -> Array:
        return self.at_equal_scores._pair_p_values()


class Calibration(NamedTuple):
    """For each band: its lowest, highest and mean score, and an audit of the rate of positive labels."""

    lowest: Array
    highest: Array
    mean: Array
    audit: Audit


@dataclass(frozen=True, eq=False)
class Scores(AuditSpec):
    """The tally's rows have a `score`, and its one metric's events are the positive labels among all rows.

    A higher score stands for a positive.
    """

    tally: Tally
    source: Source

    def __post_init__(self) -> None:
        super().__post_init__()
        sums = first_metric(self._by_score.sums)
        if not 0 < sums.g.sum() < sums.h.sum():
            raise InputError("constant_outcome", "Every label is the same, so there is nothing for a score to rank.")

    @cached_property
    def values(self) -> Array:
        return np.array(sorted(self.tally.labels("score")), float)

    @cached_property
    def unmerged(self) -> dict[MetricName, Weighted]:
        return {metric: weighted.unmerged for metric, weighted in self.pipeline.pooled.items()}

    @cached_property
    def pooled(self) -> Weighted:
        return first_metric(self.pipeline.pooled)

    @cached_property
    def reference_index(self) -> int:
        return int(self.pipeline.reference(self.pooled, self.pipeline.included))

    @cached_property
    def auc(self) -> AucGaps:
        return AucGaps(self._strata, self._contrast, self.pipeline.level(1), self._lack_of_fit)

    @property
    def overall_auc(self) -> float:
        return float(AucRates(self._strata.with_everyone()).rates.unclipped[-1])

    @property
    def scarce(self) -> Array:
        """Which groups have too few positives or negatives for the AUC's interval to be more than approximate."""
        sums = self.pooled.sums
        weights = self.pooled.weights
        classes = (sums.g, sums.gg), (sums.h - sums.g, sums.hh - sums.gg)
        sizes = [divide((mass @ weights) * (mass @ weights**2), square @ weights**2, 0.0) for mass, square in classes]
        return np.asarray(safeguards.few_rows(np.minimum(*sizes) * self.pooled.answered_share))

    @property
    def groups_with_lack_of_fit(self) -> list[str]:
        return [group for group, is_flagged in zip(self.source.groups, self._lack_of_fit, strict=True) if is_flagged]

    def calibration(self, cuts: Sequence[float] | None = None) -> Calibration:
        """A band starts at each cut. By default each score is a band if they are few, and otherwise each tenth."""
        edges = self._quantiles(_BANDS) if cuts is None else cuts
        starts = np.unique(np.append(0, self.values.searchsorted(edges)))
        starts = starts[starts < len(self.values)]
        stops = np.append(starts[1:], len(self.values))
        bands = self._cumulative.between(starts, stops)
        people = self._people
        mean = divide(np.add.reduceat(people * self.values, starts), np.add.reduceat(people, starts), 0.0)
        lowest = self.values[starts]
        highest = self.values[stops - 1]
        mean = mean.clip(lowest, highest)
        audit = first_metric(self._audits(bands))
        if (lowest < highest).any():
            residuals = CumulativeSums(self._at_mean_scores(starts, stops, mean), "threshold").between(starts, stops)
            audit = BandAudit(**vars(audit), at_equal_scores=first_metric(self._audits(residuals)))
        return Calibration(lowest, highest, mean, audit)

    def usual_thresholds(self) -> Array:
        """Every score but the lowest, which selects everyone; or, if they are many, each fortieth of the people."""
        return self._quantiles(_THRESHOLDS) if len(self.values) > 1 else self.values

    def at_thresholds(self, thresholds: Array, metrics: Sequence[str] = METRICS) -> dict[MetricName, Audit]:
        """For each metric, an audit with a first axis over the thresholds. A score of at least one is a positive."""
        cuts = self.values.searchsorted(thresholds)
        selected = first_metric(self._cumulative.between(cuts, np.full_like(cuts, len(self.values))).sums)
        rejected = first_metric(self._cumulative.between(np.zeros_like(cuts), cuts).sums)
        # In the order tp, fp, fn, tn.
        weights = np.stack([selected.g, selected.h - selected.g, rejected.g, rejected.h - rejected.g], -1).clip(0)
        squares = np.stack([selected.gg, selected.hh - selected.gg, rejected.gg, rejected.hh - rejected.gg], -1).clip(0)
        rows = selected.count + rejected.count
        sums: dict[MetricName, Moments] = {
            name: confusion_moments(name, weights, squares, rows) for name in known_rates(metrics)
        }
        conflict = first_conflict({*self.pipeline.features, Feature.F1})
        if conflict and "f1" in sums:
            raise UnsupportedError(conflict)
        return self._audits(Tally(self._by_score.keys, sums, axes=("threshold",)))

    def _at_mean_scores(self, starts: Array, stops: Array, mean: Array) -> Tally:
        """Each label less what its score's distance from the band's mean explains. For probabilities the slope is 1."""
        sums = first_metric(self._by_score.sums)
        distance = self.values - mean.repeat(stops - starts)
        if not 0 <= self.values[0] <= self.values[-1] <= 1:
            products = distance * sums.g.sum(axis=1), distance**2 * sums.h.sum(axis=1)
            cross, square = (np.add.reduceat(product, starts) for product in products)
            distance = distance * divide(cross, square, 0.0).repeat(stops - starts)
        explained = distance[:, None]
        g = sums.g - explained * sums.h
        gg = sums.squares_around(explained)
        gh = sums.gh - explained * sums.hh
        return replace(self._by_score, sums={None: replace(sums, g=g, gg=gg, gh=gh, clustered=True)})

    def _quantiles(self, parts: int) -> Array:
        if len(self.values) <= 2 * parts:
            return self.values[1:]
        people = self._people.cumsum()
        after = people.searchsorted(people[-1] * np.arange(1, parts) / parts) + 1
        return np.unique(self.values[after.clip(1, len(people) - 1)])

    def _audits(self, slices: Tally) -> dict[MetricName, Audit]:
        level = self.pipeline.level(len(slices.sums))
        return self.pipeline.audits(self.pipeline.weigh(slices), self._contrast, level, self._lack_of_fit)

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.tally, self.source, AuditSpec.of(self), Feature.SCORES)

    @cached_property
    def _contrast(self) -> Contrast:
        return self.pipeline.contrast(np.array(self.reference_index))

    @cached_property
    def _lack_of_fit(self) -> Array:
        return any_lack_of_fit(self.pipeline.pooled)

    @cached_property
    def _by_score(self) -> Tally:
        return along(self.pipeline.tally, "score", self.values.tolist(), "stratum")

    @cached_property
    def _people(self) -> Array:
        """At each score, with any sample weights."""
        return np.asarray(first_metric(self._by_score.sums).h.sum(axis=1))

    @cached_property
    def _strata(self) -> Weighted:
        return first_metric(self.pipeline.weigh(self._by_score))

    @cached_property
    def _cumulative(self) -> CumulativeSums:
        return CumulativeSums(self._by_score, "threshold")
