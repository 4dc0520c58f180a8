"""What a pass can withstand, and what it hides: a segment or a member that fails alone, or selective answering."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...definitions.support import Feature
from ..data.moments import Moments
from ..data.tally import MetricName, first_metric
from ..estimators.fixed_effects import by_level
from ..inference.verdict import Tolerance
from ..numerics.arrays import Array, divide
from ..sources.merging import new_names
from ..sources.randomized_response import RandomizedResponse
from ..sources.reporting import Reporting
from ..sources.weighted import Weighted
from .figures import AuditFigures, Figure
from .findings import Findings
from .gaps import Gaps
from .pipeline import Pipeline
from .spec import AuditSpec
from .tipping import TippingPoints, tipping_points

# Members are compared in pairs, in every row of the tally.
_MOST_COMPARISONS = 4_000_000
_TAIL_SHARES = (0.05, 0.1, 0.25)
_TAIL_NAMES = [
    f"the {share:.0%} with the {end} expected outcomes" for end in ("lowest", "highest") for share in _TAIL_SHARES
]
_SIGNIFICANCE = 0.01
_LARGEST_ODDS_RATIO = 1e6
_ANSWERED_OR_NOT = Reporting(RandomizedResponse(np.inf, 2), ["answered", "did not"])


class Departure(NamedTuple):
    """How far the respondents' outcomes are from everyone's, where that is beyond chance. It is a floor on how
    selective the answering was, and no bound, since groups can depart in opposite directions."""

    odds_ratio: Figure
    """Γ̂: the odds of the respondents' rate over those of everyone's, or the inverse. 1 for real values."""
    shift: Figure
    """The difference between those two rates."""
    relative_shift: Figure
    """The same as a part of the rate."""


class Robustness(NamedTuple):
    """Read these only for a data set that passes."""

    tipping: TippingPoints = TippingPoints()
    failing_segments: dict[str, Figure] | None = None
    failing_members: dict[str, Figure] | None = None
    members_unchecked: bool = False
    departure: Departure | None = None
    bounds_nonresponse: bool = False
    """Whether this audit can take a `max_response_ratio`."""


def robustness(
    pipeline: Pipeline, findings: Findings, figures: AuditFigures, tolerance: Tolerance | None, reported: bool
) -> Robustness:
    """`reported` says that people gave their own groups, and so may have given wrong ones."""
    if tolerance is None or figures.verdict is None:
        return Robustness()
    passed = figures.verdict.outcome == "pass"
    if not passed.any():
        return Robustness()
    hidden = what_a_pass_hides(pipeline, findings, figures, tolerance)
    of_nonresponse = hidden.bounds_nonresponse and bool(figures.data.has_nonrespondents.any())
    return hidden._replace(
        tipping=tipping_points(findings.judged.values(), tolerance, passed, of_nonresponse, reported)
    )


def what_a_pass_hides(
    pipeline: Pipeline, findings: Findings, figures: AuditFigures, tolerance: Tolerance | None
) -> Robustness:
    # With a proxy or a drawn sample the nonrespondents may differ by design, and there are other checks.
    has_declined = figures.data.has_nonrespondents.any() and Feature.PROXY not in pipeline.features
    hidden = Robustness(
        departure=_departure(pipeline) if has_declined else None,
        bounds_nonresponse=pipeline.supports(Feature.RESPONSE_RATIO),
    )
    if tolerance is None:
        return hidden
    if findings.adjusted:
        hidden = hidden._replace(failing_segments=_failing_segments(pipeline, findings, tolerance))
    if pipeline.spec.combine:
        members = _failing_members(pipeline, tolerance)
        hidden = hidden._replace(failing_members=members, members_unchecked=members is None)
    return hidden


def _departure(pipeline: Pipeline) -> Departure:
    """From an audit whose two groups are those who answered and those who did not, with the same segments and
    controls."""
    tally = pipeline.tally
    answered, declined = _ANSWERED_OR_NOT.groups
    reports = [declined if report is None else answered for report in tally.keys["report"]]
    adjustment = {name: getattr(pipeline.spec, name) for name in ("segments", "controls", "factors")}
    spec = AuditSpec(reference=answered, **adjustment)
    findings = Pipeline(replace(tally, keys={**tally.keys, "report": reports}), _ANSWERED_OR_NOT, spec).findings()
    tests = len(findings.judged) * (len(findings.segments) if findings.each else 1)
    departures = []
    for metric, judged in findings.judged.items():
        plain = (findings.each or findings.pooled)[metric]
        differs = judged.gaps.known & (judged.p_values < _SIGNIFICANCE / tests)
        gap = np.where(differs, judged.gaps.estimate.filled(0), 0.0)[..., 0]
        sizes = plain.denominators.clip(0)
        shift = gap * divide(sizes[..., 1], sizes.sum(axis=-1), 0.0)
        rate = plain.rates.estimate.filled(0)[..., 0]
        odds_ratio = _odds_ratio(rate, (rate + shift).clip(0, 1)) if plain.binary else np.ones_like(rate)
        relative = np.tanh(shift) if plain.weighted.sums.logarithms else divide(shift, np.abs(rate), 1.0) * (shift != 0)
        departures.append([odds_ratio, np.abs(shift), np.abs(relative)])
    largest = np.max(departures, axis=0)
    return Departure(*(largest.max(axis=-1) if findings.each else largest))


def _odds_ratio(first: Array, second: Array) -> Array:
    """The larger odds over the smaller."""
    low = np.minimum(first, second)
    high = np.maximum(first, second)
    ratio = divide(high * (1 - low), low * (1 - high), _LARGEST_ODDS_RATIO)
    return np.where(low == high, 1.0, ratio.clip(1, _LARGEST_ODDS_RATIO))


def _failing_segments(pipeline: Pipeline, findings: Findings, tolerance: Tolerance) -> dict[str, Array]:
    """For each stratum of an adjusted audit, whether it fails alone, corrected for their number."""
    assert findings.adjusted is not None
    if findings.controlled:
        parts = _adjusted_levels(pipeline, findings)
    else:
        strata = {metric: gaps.weighted for metric, gaps in findings.adjusted.items()}
        parts = [(pipeline.tally.labels(pipeline.stratum_key), strata)]
    first = first_metric(findings.adjusted)
    tests = sum(len(names) * len(strata) for names, strata in parts) * (len(findings.segments) if findings.each else 1)
    failing: dict[str, Array] = {}
    for names, strata in parts:
        each = pipeline.audits(strata, first.contrast, pipeline.level(tests), first.misfit[..., None, :])
        fails = np.asarray(_failing_pairs(each.values(), tolerance).any(axis=-1))
        if findings.each:
            fails = np.asarray(fails.any(axis=-2))
        failing |= {name: fails[..., at] for at, name in enumerate(names) if fails[..., at].any()}
    return failing


def _adjusted_levels(pipeline: Pipeline, findings: Findings) -> list[tuple[Sequence[str], dict[MetricName, Weighted]]]:
    """For each factor of a regression, its levels' names and their sums of the adjusted outcome. Within a level the
    groups still differ in the controls and the other factors, so their raw outcomes would mislead."""
    slices, factors = pipeline.strata(pipeline.has_leaves)
    adjusted = {metric: gaps.adjusted_sums(slices.sums[metric]) for metric, gaps in findings.controlled.items()}
    parts = []
    for names, levels in factors:
        if len(names) > 1:
            sums = {metric: own.map(partial(by_level, levels=levels)) for metric, own in adjusted.items()}
            parts.append((names, pipeline.weigh(replace(slices, sums=sums))))
    if pipeline.has_leaves:
        leaves = factors[-1].levels
        sums = {
            metric: own.map(partial(_in_tails, leaves=leaves, tails=_tails(slices.sums[metric], leaves)))
            for metric, own in adjusted.items()
        }
        parts.append((_TAIL_NAMES, pipeline.weigh(replace(slices, sums=sums))))
    return parts


def _tails(sums: Moments, leaves: Array) -> Array:
    """Indexed [tail, leaf]: whether the leaf is among those with the lowest, or the highest, mean outcomes.

    A penalty on a group's weakest or strongest members spreads over several leaves, each too small to fail alone.
    """
    sizes = by_level(sums.h, leaves).sum(axis=-1)
    means = divide(by_level(sums.g, leaves).sum(axis=-1), sizes, 0.0)
    shares = divide(sizes, sizes.sum(axis=-1, keepdims=True), 0.0)
    is_lower = means[..., None, :] < means[..., :, None]
    ranks = (is_lower * shares[..., None, :]).sum(axis=-1) + shares / 2
    tails = [distance < share for distance in (ranks, 1 - ranks) for share in _TAIL_SHARES]
    return np.stack(tails, axis=-2).astype(float)


def _in_tails(values: Array, leaves: Array, tails: Array) -> Array:
    return np.asarray(tails @ by_level(values, leaves))


def _failing_members(pipeline: Pipeline, tolerance: Tolerance) -> dict[str, Array] | None:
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


def _failing_pairs(judged: Iterable[Gaps[Any]], tolerance: Tolerance) -> Array:
    return np.asarray(np.any([gaps.fail_excesses(tolerance) > 0 for gaps in judged], axis=0))
