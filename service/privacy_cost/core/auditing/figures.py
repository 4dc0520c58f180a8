"""An audit's finished arrays, which are all that the wording reads. Each has the batch as its first axis.

A figure is masked or infinite where the data do not identify or bound it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..data.moments import loses_precision, standard_deviation, typical_value
from ..data.tally import MetricName, first_metric
from ..inference.pairs import Interval
from ..inference.verdict import Comparison, Tolerance, excesses_by_rule, outcomes
from ..numerics.arrays import Array, combine, divide
from ..sources.weighted import EVERYONE, Weighted
from .adjusted import Overlap, overlap
from .audit import Audit
from .estimates import Estimates, or_infinite
from .findings import Decisions, Findings
from .gaps import Gaps
from .group_gaps import GroupGaps

Figure: TypeAlias = Any
"""An array here, and a plain number or list once one data set has been taken from the batch."""
Columns: TypeAlias = dict[str, Figure]
"""Named as in an answer's rows. The last axis runs over the groups or the gaps."""
ByMetric: TypeAlias = dict[MetricName, Columns]
_SENSITIVITY = ("sensitivity_low", "sensitivity_high", "sensitivity_ratio_low", "sensitivity_ratio_high")


class DataFigures(NamedTuple):
    """What the sums by report show, before any estimate."""

    rows: Figure
    nonrespondents: Figure
    has_nonrespondents: Figure
    """Whether their count is above 0 by more than any noise on it."""
    has_nonrespondent_row: bool
    implied_rows: Figure
    """The number of people that the reports and the response rates imply; infinite unless `rows` refutes it."""
    loses_precision: Figure
    typical_value: Figure
    spread: Figure
    """The standard deviation of everyone's values."""


class VerdictFigures(NamedTuple):
    outcome: Figure
    worst_pair: Figure
    lower_first: Figure
    metric: Figure
    segment: Figure
    deciding: Columns
    deciding_alone: Figure
    """The outcome that the deciding interval, as it is shown, would suggest."""
    by_segment: Figure
    without_sensitivity: Figure
    """The outcome with no allowance for a failing assumption; None if none was made."""
    with_everyone: Figure
    """The outcome with no group excluded; None if none is."""


class AuditFigures(NamedTuple):
    groups: Sequence[str]
    compared: Sequence[str]
    """The group of each gap."""
    excluded: Sequence[str]
    segments: Sequence[str]
    binary: bool
    reference: Figure
    rates: ByMetric
    gaps: ByMetric
    segment_rates: ByMetric | None
    segment_gaps: ByMetric | None
    adjusted_gaps: ByMetric | None
    """By segment if each is judged, as are the linear ones."""
    linear_gaps: ByMetric | None
    controls: int
    equality_test: Columns
    verdict: VerdictFigures | None
    lack_of_fit: Figure
    diagnostics: ByMetric
    """Under `groups`, which groups have each trouble; by segment, if each is judged."""
    data: DataFigures
    compared_share: Figure
    least_compared: Figure
    """That share, or any one group's if it is less."""
    has_heavy_tails: Figure
    unchecked_tails: bool
    """Whether heavy tails could mislead, and the sums lack the fourth powers to show them."""

    def names_of(self, pair: Sequence[int]) -> list[str]:
        return [self.groups[position] if position < len(self.groups) else EVERYONE for position in pair]


def audit_figures(findings: Findings, tolerance: Tolerance | None, with_sensitivity: bool) -> AuditFigures:
    first = findings.first
    test = findings.equality_test
    groups = first.weighted.groups
    compared = _overlap(findings)
    regressions = findings.without_leaves or {}
    linear = {metric: replace(gaps, linear=True) for metric, gaps in regressions.items() if gaps.controls}
    segments_tolerance = None if findings.adjusted else tolerance
    return AuditFigures(
        groups=groups,
        compared=[groups[position] for position in first.compared],
        excluded=[name for name, included in zip(groups, first.contrast.included, strict=True) if not included],
        segments=findings.segments,
        binary=first.binary,
        reference=findings.reference,
        rates=rate_columns(findings.pooled),
        gaps=gap_columns(findings.pooled, None if findings.controlled else tolerance, with_sensitivity),
        segment_rates=rate_columns(findings.each) if findings.each else None,
        segment_gaps=gap_columns(findings.each, segments_tolerance, with_sensitivity) if findings.each else None,
        adjusted_gaps=gap_columns(findings.adjusted, tolerance, with_sensitivity) if findings.adjusted else None,
        linear_gaps=gap_columns(linear) or None,
        controls=first_metric(findings.controlled).controls if findings.controlled else 0,
        equality_test={
            "statistic": test.statistic,
            "degrees_of_freedom": test.degrees_of_freedom,
            "p_value": or_infinite(test.p_value, test.degrees_of_freedom > 0),
        },
        verdict=None if tolerance is None else _verdict_figures(findings, tolerance),
        lack_of_fit=findings.lack_of_fit,
        diagnostics={metric: _diagnostics(findings, metric) for metric in findings.pooled},
        data=data_figures(first.weighted.unmerged),
        compared_share=compared and compared.of_pairs,
        least_compared=compared and np.minimum(*compared),
        has_heavy_tails=_has_heavy_tails(findings),
        unchecked_tails=first_metric(findings.judged).needs_fourth_powers and not first.weighted.sums.fourth_powers,
    )


def _has_heavy_tails(findings: Findings) -> Array:
    flags = np.any([gaps.heavy_tails.any(axis=-1) for gaps in findings.judged.values()], axis=0)
    return np.asarray(flags.any(axis=-1) if findings.each else flags)


def _overlap(findings: Findings) -> Overlap | None:
    """The least over the metrics, the factors and any segments. Controls alone make no strata."""
    if not findings.adjusted:
        return None
    if findings.without_leaves:
        factors = [factor.levels for factor in first_metric(findings.without_leaves).factors]
        if len(factors[0]) == 1:
            return None
    else:
        factors = [np.arange(first_metric(findings.adjusted).weighted.sums.g.shape[-2])]
    adjusted = findings.without_leaves or findings.adjusted
    shares = np.min([overlap(gaps, levels) for gaps in adjusted.values() for levels in factors], axis=0)
    return Overlap(*(shares.min(axis=-1) if findings.each else shares))


def data_figures(reported: Weighted) -> DataFigures:
    sums = reported.sums
    absent = reported.nonrespondent
    extra = reported.count_variance
    rows = sums.count.sum(axis=-1)
    nonrespondents = (sums.count * absent).sum(axis=-1)
    people_per_row = combine(1 / reported.group_response_rates, reported.weights.mT)
    implied = (sums.count * people_per_row).sum(axis=-1)
    variance = ((sums.count * people_per_row**2).sum(axis=-1) - divide(implied**2, rows, 0.0)).clip(0)
    deviation = np.sqrt(variance + (extra * (people_per_row - 1) ** 2).sum(axis=-1))
    return DataFigures(
        rows=rows,
        nonrespondents=nonrespondents.clip(0),
        has_nonrespondents=nonrespondents > 2 * np.sqrt((extra * absent).sum(axis=-1)),
        has_nonrespondent_row=bool(absent.any()),
        implied_rows=or_infinite(implied, np.abs(implied - rows) > np.maximum(4 * deviation, 1e-3 * rows)),
        loses_precision=loses_precision(sums),
        typical_value=typical_value(sums),
        spread=standard_deviation(sums),
    )


def rate_columns(audits: Mapping[MetricName, Audit]) -> ByMetric:
    shares = dict(zip(("share", "share_low", "share_high"), first_metric(audits).shares, strict=True))
    by_metric = {}
    for metric, audit in audits.items():
        people, count, events = (values.round(9) + 0.0 for values in audit.counts)
        counts = {"people": people, "count": count, "events": events if audit.binary else None}
        excluded = np.broadcast_to(~audit.contrast.included, count.shape)
        by_metric[metric] = {**shares, **counts, **estimate_columns(audit), "excluded": excluded}
    return by_metric


def estimate_columns(audit: GroupGaps[Any]) -> Columns:
    return {**_interval_columns(audit.rates, audit.rate_standard_errors), "naive": audit.naive_rates}


def gap_columns(
    audits: Mapping[MetricName, Gaps[Any]],
    tolerance: Tolerance | None = None,
    with_sensitivity: bool = False,
    with_p_values: bool = True,
) -> ByMetric:
    by_metric = {}
    for metric, audit in audits.items():
        naive, naive_ratio = audit.naive_gaps
        ranges = (*audit.gap_sensitivity, *audit.ratio_sensitivity) if with_sensitivity else [None] * 4
        by_metric[metric] = {
            **_interval_columns(audit.gaps, audit.gap_standard_errors),
            "naive": naive,
            "p_value": or_infinite(audit.p_values, audit.gaps.known) if with_p_values else None,
            "ratio": audit.ratios.estimate,
            "ratio_low": audit.ratios.low,
            "ratio_high": audit.ratios.high,
            "naive_ratio": naive_ratio,
            **dict(zip(_SENSITIVITY, ranges, strict=True)),
            "verdict": tolerance and np.where(audit.contrast.counted, audit.gap_verdicts(tolerance), np.array(None)),
        }
    return by_metric


def _interval_columns(estimates: Estimates, errors: Array) -> Columns:
    errors = or_infinite(errors, estimates.known)
    return {"estimate": estimates.estimate, "standard_error": errors, "low": estimates.low, "high": estimates.high}


def _verdict_figures(findings: Findings, tolerance: Tolerance) -> VerdictFigures:
    by_segment = findings.decisions(tolerance)
    first = first_metric(findings.pooled)
    segment, decision = by_segment.worst()
    worst_pair = np.stack([decision.first, decision.second], -1)
    failed = decision.outcome == "fail"
    lower_first, deciding = _deciding(findings, decision, worst_pair, segment, failed)
    alone = _outcome_alone(deciding, tolerance)
    not_enough = ~failed & (alone == "fail")
    if not_enough.any():
        # This interval did not earn a fail, so it is shown at the level that a fail needs.
        lower_first, deciding = _deciding(findings, decision, worst_pair, segment, failed | not_enough)
        alone = _outcome_alone(deciding, tolerance)
    sensitive = first.max_response_ratio > 1 or first.max_misreport > 0
    return VerdictFigures(
        outcome=decision.outcome,
        worst_pair=worst_pair,
        lower_first=lower_first,
        metric=decision.metric,
        segment=segment if findings.each else None,
        deciding=deciding,
        deciding_alone=alone,
        by_segment=by_segment.outcome,
        without_sensitivity=findings.without_sensitivity().outcome(tolerance) if sensitive else None,
        with_everyone=None if first.contrast.included.all() else findings.with_everyone_included().outcome(tolerance),
    )


def _outcome_alone(deciding: Columns, tolerance: Tolerance) -> Array:
    gap = Interval(deciding["low"], deciding["high"])
    ratio = Interval(deciding["ratio_low"], deciding["ratio_high"])
    return outcomes(*excesses_by_rule(tolerance, lambda: gap, lambda: ratio))


def _deciding(
    findings: Findings, decision: Decisions, pairs: Array, segment: Array, has_failed: Array
) -> tuple[Array, Columns]:
    """Each data set's deciding pair with the lower rate first, and its figures, at a fail's level if so flagged."""
    ordered = pairs.copy()
    values = np.zeros((len(Comparison._fields), len(pairs)))
    judged = list(findings.judged.values())
    for metric, failed in set(zip(decision.metric.tolist(), has_failed.tolist(), strict=True)):
        chosen = np.flatnonzero((decision.metric == metric) & (has_failed == failed))
        at = (chosen, segment[chosen]) if findings.each else (chosen,)
        ordered[chosen], values[:, chosen] = judged[metric].deciding(pairs[chosen], failed, at)
    return ordered, dict(zip(Comparison._fields, values, strict=True))


def _diagnostics(findings: Findings, metric: MetricName) -> Columns:
    pooled = findings.pooled[metric]
    # What holds of all rows together holds of some segment too, and is said once.
    audit = findings.each[metric] if findings.each else pooled
    rates = audit.rates
    flags = {"unidentified": ~rates.known, "clipped": audit.clipped, "small_sample": audit.scarce}
    judged = findings.judged[metric]
    if judged.weighted.sums.fourth_powers:
        flags["heavy_tails"] = judged.heavy_tails
    if not audit.binary:
        flags["zero_variance"] = rates.known & (rates.low == rates.high)
        flags["skewed"] = audit.carried_by_few
        flags["may_be_negative"] = rates.known & (rates.low < 0) & (not audit.weighted.sums.logarithms)
    regression = (findings.without_leaves or {}).get(metric)
    if regression and regression.controls:
        flags["far_apart"] = regression.far_apart
        if regression is findings.judged[metric]:
            flags["depends_on_form"] = regression.depends_on_form
    diagnostics: Columns = {"groups": {name: groups & pooled.contrast.included for name, groups in flags.items()}}
    overall = pooled.answered.pooled_rate()[..., 0]
    is_constant = (overall == 0) | (overall == 1) if pooled.binary else standard_deviation(pooled.answered) == 0
    is_constant &= pooled.answered.h[..., 0] != 0
    diagnostics["constant_rate"] = or_infinite(overall, is_constant)
    if findings.adjusted:
        of_gaps = {
            "unidentified_once_adjusted": ~findings.adjusted[metric].gaps.known & audit.gaps.known,
            "reversed": findings.reversed_gaps()[metric],
        }
        diagnostics |= {name: gaps.any(axis=-2) if findings.each else gaps for name, gaps in of_gaps.items()}
    return diagnostics
