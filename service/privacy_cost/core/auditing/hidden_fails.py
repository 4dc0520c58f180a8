"""What a pass can hide: a segment, a range of people or a member of a merged group that is treated worse, or a factor
or control that is the outcome itself."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..data.cross_products import explained_share
from ..data.moments import Moments, Outcome
from ..data.slicing import in_strata
from ..data.tally import MetricName, Tally, first_metric
from ..estimators.fixed_effects import by_level
from ..inference.verdict import Tolerance
from ..numerics.arrays import Array, divide
from ..sources.merging import new_names
from ..sources.weighted import Weighted
from .audit import Audit
from .findings import Findings
from .gaps import Gaps
from .pipeline import Pipeline

# Members are compared in pairs, in every row of the tally.
_MOST_COMPARISONS = 4_000_000
# A cut-off on a normal control explains 64% of the outcome's variance, and one on a uniform control 75%.
_EXPLAINED_BY_A_COPY = 0.99
_RANGE_SHARES = (0.05, 0.1, 0.25)
_RANGE_NAMES = [f"the {end} {share:.0%}" for end in ("lowest", "highest") for share in _RANGE_SHARES]


def failing_segments(pipeline: Pipeline, findings: Findings, tolerance: Tolerance) -> dict[str, Array]:
    """For each stratum of an adjusted audit, whether it fails alone, corrected for their number.

    In a regression those are the levels of each factor.
    """
    assert findings.adjusted is not None
    if findings.controlled:
        slices, factors = pipeline.strata(pipeline.has_leaves)
        parts = [
            (names, _adjusted_parts(pipeline, findings, slices, partial(by_level, levels=levels)))
            for names, levels in factors
            if len(names) > 1
        ]
    else:
        strata = {metric: gaps.weighted for metric, gaps in findings.adjusted.items()}
        parts = [(pipeline.tally.labels(pipeline.stratum_key), strata)]
    count = sum(len(names) for names, _ in parts)
    failing: dict[str, Array] = {}
    for names, strata in parts:
        audits = _audits_of_parts(pipeline, findings, strata, count)
        failing |= _by_name(names, _failing_pairs(audits.values(), tolerance), findings)
    return failing


def has_deciding_factor(pipeline: Pipeline, findings: Findings) -> Array:
    """Whether the segments, or one factor alone, decide a 0/1 outcome, as a column of statuses does. Then no gap is
    left within them, whatever the groups' rates are."""
    decides = np.zeros(pipeline.batch, bool)
    if first_metric(pipeline.tally.sums).kind is not Outcome.BINARY:
        return decides
    if findings.each and len(findings.segments) > 1:
        decides |= _is_constant(in_strata(pipeline.tally, "segment"), lambda values: values).all(axis=-1)
    if findings.adjusted:
        slices, factors = pipeline.strata(with_leaves=False)
        for names, levels in factors:
            is_constant = _is_constant(slices, partial(by_level, levels=levels))
            decides |= is_constant.all(axis=(-2, -1) if findings.each else -1) & (len(names) > 1)
    return decides


def has_deciding_controls(pipeline: Pipeline) -> Array:
    """Whether the controls all but restate a 0/1 outcome, as a code for each status does."""
    by_metric = pipeline.tally.sums
    if first_metric(by_metric).kind is not Outcome.BINARY:
        return np.zeros(pipeline.batch, bool)
    return np.asarray(np.all([explained_share(sums) > _EXPLAINED_BY_A_COPY for sums in by_metric.values()], axis=0))


def _is_constant(slices: Tally, add_up: Callable[[Array], Array]) -> Array:
    """For each part that the strata are added up into, whether nobody or everybody has the outcome, in every metric."""
    by_metric = []
    for sums in slices.sums.values():
        events = add_up(sums.g).sum(axis=-1)
        counted = add_up(sums.h).sum(axis=-1)
        by_metric.append((events == 0) | np.isclose(events, counted, rtol=1e-12, atol=0))
    return np.asarray(np.all(by_metric, axis=0))


def penalized_ranges(pipeline: Pipeline, findings: Findings, tolerance: Tolerance) -> dict[str, Array]:
    """For the people with the lowest and the highest expected outcomes, whether their gap is beyond the tolerance,
    and larger than the overall gap by more than chance.

    A regression weighs most the people whom the other group resembles, so it understates a penalty on a group's
    weakest or strongest members. That spreads over several leaves of the tree, and under noise none can fail alone.
    """
    assert findings.adjusted is not None
    slices, factors = pipeline.strata(with_leaves=True)
    leaves = factors[-1].levels
    in_range = _leaves_in_ranges(first_metric(slices.sums), leaves)
    if not in_range.any():  # A few large leaves may all have their middle person outside every range.
        return {}
    ranges = _adjusted_parts(pipeline, findings, slices, lambda values: in_range @ by_level(values, leaves))
    penalized = []
    # This only withholds a pass, and each end's ranges are nested, so the two ends need not share one level.
    for metric, gaps in _audits_of_parts(pipeline, findings, ranges, len(_RANGE_SHARES)).items():
        overall = findings.adjusted[metric].estimated_excesses(tolerance)
        is_beyond_tolerance = gaps.estimated_excesses(tolerance) > 0
        is_beyond_overall = gaps.least_excesses(tolerance) > overall[..., None, :]
        penalized.append(is_beyond_tolerance & is_beyond_overall)
    return _by_name(_RANGE_NAMES, np.any(penalized, axis=0), findings)


def failing_members(pipeline: Pipeline, tolerance: Tolerance) -> dict[str, Array] | None:
    """For each member of a combined group, whether it is in a comparison that fails, corrected for their number.

    None if they are too many to check.
    """
    spec = pipeline.spec
    source = pipeline.stated_source
    union_of = dict(zip(new_names(source.groups, spec.attributes, None), pipeline.names, strict=True))
    if len(union_of) ** 2 * len(pipeline.tally.keys["report"]) > _MOST_COMPARISONS:
        return None
    is_judged = dict(zip(pipeline.groups, pipeline.included, strict=True))
    judged_members = [member for member, union in union_of.items() if is_judged[union]]
    keeps_reference = spec.only_reference and spec.reference in union_of
    apart = replace(
        spec,
        combine=None,
        exclude=[member for member in union_of if member not in judged_members],
        exclude_below=0.0,
        reference=spec.reference if keeps_reference else judged_members[0],
        only_reference=keeps_reference,
    )
    judged = Pipeline(pipeline.tally, source, apart).findings().judged
    failing = _failing_pairs(judged.values(), tolerance)
    if spec.segments == "each":
        failing = np.asarray(failing.any(axis=-2))
    first, second = first_metric(judged).contrast.judged
    unions = list(union_of.values())
    return {
        member: np.asarray(failing[..., (first == position) | (second == position)].any(axis=-1))
        for position, member in enumerate(union_of)
        if unions.count(unions[position]) > 1
    }


def _adjusted_parts(
    pipeline: Pipeline, findings: Findings, slices: Tally, add_up: Callable[[Array], Array]
) -> dict[MetricName, Weighted]:
    """Sums of the adjusted outcome, with the strata added up into parts. Within a part the groups still differ in the
    controls and the other factors, so their raw outcomes would mislead."""
    sums = {metric: gaps.adjusted_sums(slices.sums[metric]).map(add_up) for metric, gaps in findings.controlled.items()}
    return pipeline.weigh(replace(slices, sums=sums))


def _audits_of_parts(
    pipeline: Pipeline, findings: Findings, parts: dict[MetricName, Weighted], count: int
) -> dict[MetricName, Audit]:
    """At the level for `count` parts, in every metric and every segment that is judged alone."""
    overall = first_metric(findings.judged)
    tests = count * len(parts) * (len(findings.segments) if findings.each else 1)
    return pipeline.audits(parts, overall.contrast, pipeline.level(tests), overall.lack_of_fit[..., None, :])


def _by_name(names: Iterable[str], flagged_pairs: Array, findings: Findings) -> dict[str, Array]:
    """The parts with a flagged pair, in any segment and in any data set of the batch."""
    flagged = np.asarray(flagged_pairs.any(axis=-1))
    if findings.each:
        flagged = np.asarray(flagged.any(axis=-2))
    return {name: flagged[..., at] for at, name in enumerate(names) if flagged[..., at].any()}


def _leaves_in_ranges(sums: Moments, leaves: Array) -> Array:
    """Indexed [range, leaf]: 1 where the leaf's middle person is in that range of the leaves' mean outcomes."""
    sizes = by_level(sums.h, leaves).sum(axis=-1)
    means = divide(by_level(sums.g, leaves).sum(axis=-1), sizes, 0.0)
    shares = divide(sizes, sizes.sum(axis=-1, keepdims=True), 0.0)
    is_lower = means[..., None, :] < means[..., :, None]
    ranks = (is_lower * shares[..., None, :]).sum(axis=-1) + shares / 2
    in_range = [from_the_end < share for from_the_end in (ranks, 1 - ranks) for share in _RANGE_SHARES]
    return np.stack(in_range, axis=-2).astype(float)


def _failing_pairs(judged: Iterable[Gaps[Any]], tolerance: Tolerance) -> Array:
    return np.asarray(np.any([gaps.fail_excesses(tolerance) > 0 for gaps in judged], axis=0))
