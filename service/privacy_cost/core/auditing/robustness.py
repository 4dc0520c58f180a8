"""What a pass can withstand, and what speaks against it: a hidden fail, or selective answering."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...definitions.support import Feature
from ..inference.verdict import Tolerance
from ..numerics.arrays import Array, divide
from ..sources.randomized_response import RandomizedResponse
from ..sources.reporting import Reporting
from .figures import AuditFigures, Figure
from .findings import Findings
from .hidden_fails import (
    failing_members,
    failing_segments,
    has_deciding_controls,
    has_deciding_factor,
    penalized_ranges,
)
from .pipeline import Pipeline
from .spec import AuditSpec
from .tipping import TippingPoints, tipping_points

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
    has_deciding_factor: Figure = False
    has_deciding_controls: Figure = False
    penalized_ranges: dict[str, Figure] | None = None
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
    if findings.adjusted or findings.each:
        hidden = hidden._replace(has_deciding_factor=has_deciding_factor(pipeline, findings))
    if pipeline.spec.controls:
        hidden = hidden._replace(has_deciding_controls=has_deciding_controls(pipeline))
    if findings.adjusted:
        hidden = hidden._replace(failing_segments=failing_segments(pipeline, findings, tolerance))
    if findings.controlled and pipeline.has_leaves:
        hidden = hidden._replace(penalized_ranges=penalized_ranges(pipeline, findings, tolerance))
    if pipeline.spec.combine:
        members = failing_members(pipeline, tolerance)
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
