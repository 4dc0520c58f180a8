"""The one pipeline: tally → slices → source's weights → estimates and inference.

A tally is sliced before it is weighed, since a monitor's weights may depend only on the past.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ...definitions.names import NAME_SEPARATOR, listing
from ...definitions.support import Feature, features_among, first_conflict
from ..data.cross_products import check_controls
from ..data.moments import Outcome
from ..data.population import group_index, largest_group
from ..data.slicing import batch_shape, in_strata
from ..data.tally import MetricName, Tally, first_metric
from ..errors import InputError, UnsupportedError
from ..estimators.fixed_effects import by_level
from ..inference.contrast import Contrast
from ..inference.lack_of_fit import any_lack_of_fit
from ..inference.level import Level
from ..numerics.arrays import Array
from ..numerics.batches import common_value
from ..sources.merging import merged, new_names
from ..sources.noisy_counts import source_of
from ..sources.outcome_blind import suited_to
from ..sources.source import Source
from ..sources.weighted import Weighted
from .adjusted import AdjustedGaps
from .audit import Audit
from .controlled import ControlledGaps, Factor
from .findings import Findings
from .shares import surely_below
from .spec import AuditSpec


class Pipeline:
    """The tally may have one batch axis. `purpose` says whether the audits are for a monitor or for scores."""

    def __init__(self, tally: Tally, source: Source, spec: AuditSpec, *purpose: Feature) -> None:
        self.tally = tally
        self.source = source_of(tally, source)
        self.spec = spec
        self.stated_source = source
        self.features = {*purpose, *spec.features, *self.source.features, *_features_of(tally)}
        conflict = first_conflict(self.features)
        if conflict:
            raise UnsupportedError(conflict)
        self.source = suited_to(self.features, self.source)
        self.batch = batch_shape(tally)
        self.names = new_names(source.groups, spec.attributes, spec.combine)
        """What each of the source's groups is called after any merging."""
        self.groups = list(dict.fromkeys(self.names))

    def supports(self, feature: Feature) -> bool:
        return first_conflict({*self.features, feature}) is None

    def weigh(self, slices: Tally) -> dict[MetricName, Weighted]:
        weighted = {
            name: merged(sums, self.names) for name, sums in self.source.weigh_cells(slices, self.names).items()
        }
        for sums in weighted.values():
            sums.require_one_method(self.batch)
            sums.unmerged.require_one_method(self.batch)
        return weighted

    @cached_property
    def pooled(self) -> dict[MetricName, Weighted]:
        return self.weigh(self.tally)

    def level(self, joint: int) -> Level:
        return Level(self.spec.confidence, self.spec.simultaneous, joint)

    @cached_property
    def included(self) -> Array:
        """The groups that count in the verdict."""
        strange = [name for name in self.spec.exclude if name not in self.groups]
        if strange:
            message = "'{group}' is not a group. The groups are {names}."
            raise InputError("unknown_excluded", message, group=strange[0], names=listing(self.groups, 10))
        included = np.array([name not in self.spec.exclude for name in self.groups])
        if not self.spec.exclude_below:
            return included
        small = surely_below(first_metric(self.pooled), self.level(len(self.pooled)), self.spec.exclude_below)
        return np.asarray(included & ~common_value(small, self.batch))

    def reference(self, weighted: Weighted, candidates: Array) -> Array:
        """For each table of `weighted`: the group that was named, or else the largest of the candidates."""
        sizes = weighted.weighted_sizes if weighted.guessed_sizes is None else weighted.guessed_sizes
        if self.spec.reference is not None:
            return np.full(sizes.shape[:-1], group_index(self.spec.reference, self.groups))
        sizes = np.where(candidates, sizes, sizes.min() - 1)
        largest = [largest_group(self.groups, row) for row in sizes.reshape(-1, len(self.groups)).tolist()]
        return np.reshape(largest, sizes.shape[:-1])

    def contrast(self, reference: Array, present: Array | None = None) -> Contrast:
        """`present` has the groups that there are so far, if that is not all."""
        included = self.included if present is None else self.included & present
        if self.spec.compare_to != "reference":
            return Contrast(self.spec.compare_to, included, present)
        return Contrast(int(common_value(reference, self.batch)[0]), included, present, self.spec.only_reference)

    def audits(
        self, weighted: Mapping[MetricName, Weighted], contrast: Contrast, level: Level, lack_of_fit: Array
    ) -> dict[MetricName, Audit]:
        ratio = self.spec.max_response_ratio
        return {
            metric: Audit(sums, contrast, level, lack_of_fit, max_response_ratio=ratio, **self._allowances)
            for metric, sums in weighted.items()
        }

    @property
    def _allowances(self) -> dict[str, Any]:
        return {"max_misreport": self.spec.max_misreport, "allow_heavy_tails": self.spec.allow_heavy_tails}

    def adjusted_gaps(
        self, weighted: Mapping[MetricName, Weighted], contrast: Contrast, level: Level, lack_of_fit: Array
    ) -> dict[MetricName, AdjustedGaps]:
        return {
            metric: AdjustedGaps(sums, contrast, level, lack_of_fit, **self._allowances)
            for metric, sums in weighted.items()
        }

    def findings(self) -> Findings:
        """The audit of all rows together and, if the spec asks, of each segment or adjusted for them."""
        reference = self.reference(first_metric(self.pooled), self.included)
        contrast = self.contrast(reference)
        level = self.level(len(self.pooled))
        lack_of_fit = any_lack_of_fit(self.pooled)
        pooled = self.audits(self.pooled, contrast, level, lack_of_fit)
        if self.spec.compare_to == "highest":
            rates = first_metric(pooled).rates.estimate.filled(-np.inf)
            reference = np.asarray(np.where(self.included, rates, -np.inf).argmax(axis=-1))
        findings = Findings(reference, pooled, self.tally.labels("segment") if self.spec.segments else [])
        if self.spec.segments == "each":
            by_segment = self.weigh(in_strata(self.tally, "segment"))
            lack_of_fit = lack_of_fit[..., None, :] | any_lack_of_fit(by_segment, len(findings.segments))
            level = self.level(len(by_segment) * len(findings.segments))
            findings = replace(findings, each=self.audits(by_segment, contrast, level, lack_of_fit))
        if self._is_a_regression:
            plain = self._regressions(contrast, level, lack_of_fit, with_leaves=False)
            adjusted = self._regressions(contrast, level, lack_of_fit, with_leaves=True) if self.has_leaves else plain
            return replace(findings, adjusted=adjusted, without_leaves=plain)
        if self.spec.segments and self.stratum_key in self.tally.keys:
            strata = self.weigh(self.strata(with_leaves=False)[0])
            return replace(findings, adjusted=self.adjusted_gaps(strata, contrast, level, lack_of_fit))
        return findings

    @property
    def stratum_key(self) -> str:
        """The key of what is adjusted for."""
        return "segment" if self.spec.segments == "adjust" else "stratum"

    @property
    def has_leaves(self) -> bool:
        return "leaf" in self.tally.keys

    @property
    def is_additive(self) -> bool:
        """A monitor and noisy counts have only Mantel and Haenszel's estimator, so their factors are crossed."""
        return self.spec.factors > 1 and self.features.isdisjoint([Feature.MONITOR, Feature.NOISY_COUNTS])

    @property
    def _is_a_regression(self) -> bool:
        return bool(self.spec.controls) or self.is_additive

    def strata(self, with_leaves: bool) -> tuple[Tally, list[Factor]]:
        """The tally with an axis over the strata, after one over any segments that are each judged."""
        unnamed = [""] * len(self.tally.keys["report"])
        names = self.tally.keys.get(self.stratum_key, unnamed)
        cells = list(zip(names, self.tally.keys["leaf"] if with_leaves else unnamed, strict=True))
        crossed = replace(self.tally, keys={**self.tally.keys, "stratum": cells})
        axes = ["segment", "stratum"] if self.spec.segments == "each" else ["stratum"]
        slices = in_strata(crossed, *axes)
        names, leaves = zip(*crossed.labels("stratum"), strict=True)
        columns = [names]
        if self.is_additive:
            columns = list(zip(*(name.split(NAME_SEPARATOR) for name in names), strict=True))
        if with_leaves:
            columns = [*columns, leaves] if self.stratum_key in self.tally.keys else [leaves]
        return slices, [Factor.of(labels) for labels in columns]

    def _regressions(
        self, contrast: Contrast, level: Level, lack_of_fit: Array, with_leaves: bool
    ) -> dict[MetricName, ControlledGaps]:
        slices, factors = self.strata(with_leaves)
        controls = self.spec.controls
        if controls and not with_leaves:
            sums = first_metric(slices.sums)
            check_controls(sums.map(lambda values: by_level(values, factors[0].levels)), controls)
        return {
            metric: ControlledGaps(
                weighted, contrast, level, lack_of_fit, factors=factors, controls=len(controls), **self._allowances
            )
            for metric, weighted in self.weigh(slices).items()
        }


def audit_tally(tally: Tally, source: Source, **options: Any) -> Findings:
    """The options are an `AuditSpec`'s. With no `segments`, any that the tally has are added up."""
    return Pipeline(tally, source, AuditSpec(**options)).findings()


def _features_of(tally: Tally) -> set[Feature]:
    sums = first_metric(tally.sums)
    return features_among(
        {
            Feature.REAL_VALUES: sums.kind is not Outcome.BINARY,
            Feature.WEIGHTS: sums.has_sample_weights,
            Feature.PERSONS: sums.clustered and not sums.unit_weights,
            Feature.ADJUSTMENT: "stratum" in tally.keys,
            Feature.F1: "f1" in tally.sums,
        }
    )
