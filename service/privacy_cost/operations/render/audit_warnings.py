"""What to know before relying on an audit."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

from ... import core
from ...core.auditing.figures import AuditFigures, Columns
from ...core.auditing.robustness import Robustness
from ...definitions.metrics import in_words
from ...definitions.names import listing
from ...schemas import AuditRequest
from ...schemas.common import Notice, notice
from .numbers import percent
from .proxies import answering_of


def rate_warnings(
    request: AuditRequest, source: core.Reporting, figures: AuditFigures, nonnegative: bool | None
) -> list[Notice]:
    warnings = []
    for metric, diagnostics in figures.diagnostics.items():
        measure = in_words(metric) if figures.binary else "mean"
        # Under the wrong mechanism, more rows would mend nothing.
        troubles = () if any(figures.lack_of_fit) else _troubles(diagnostics, figures)
        for trouble, names in troubles:
            if key := _warning_key(trouble, request, source, figures.binary, nonnegative):
                warnings.append(notice(key, names=names, rate=measure))
        if (constant := diagnostics["constant_rate"]) is not None:
            warnings.append(notice(f"constant_outcome.{constant:.0f}", rate=measure))
        for trouble, key in (
            (
                "unidentified_once_adjusted",
                "undetermined_rate.controls" if figures.controls else "undetermined_rate.adjusted",
            ),
            ("reversed", "gap_reversed"),
        ):
            if groups := [*compress(figures.compared, diagnostics.get(trouble, ()))]:
                warnings.append(notice(key, names=listing(groups), rate=measure))
    if figures.compared_share is not None and figures.compared_share < 0.5:
        warnings.append(notice("little_overlap", share=percent(figures.compared_share)))
    return warnings


def pass_warnings(figures: AuditFigures, robustness: Robustness) -> list[Notice]:
    warnings = [notice("heavy_tails.unchecked")] if figures.unchecked_tails else []
    if segments := [*compress(figures.segments, robustness.failing_segments or ())]:
        names = f"{'each of the segments' if segments[1:] else 'the segment'} {listing(segments)}"
        warnings.append(notice("segment_fails", names=names))
    if members := [member for member, fails in (robustness.failing_members or {}).items() if fails]:
        warnings.append(notice("member_fails", names=listing(members)))
    return warnings


def option_warnings(request: AuditRequest, figures: AuditFigures) -> list[Notice]:
    data = figures.data
    warnings = []
    if request.max_response_ratio is not None and request.compare_to == "overall" and not data.has_nonrespondent_row:
        warnings.append(notice("unreported_row_absent"))
    if request.min_ratio is not None and request.compare_to == "overall":
        warnings.append(notice("not_four_fifths"))
    if request.max_gap and not figures.binary and request.max_gap > data.typical_value:
        warnings.append(notice("wide_tolerance", tolerance=request.max_gap, typical=data.typical_value))
    return warnings


def _troubles(diagnostics: Columns, figures: AuditFigures) -> Iterator[tuple[str, str]]:
    """Each trouble that some groups have, with their names."""
    for trouble, flags in diagnostics["groups"].items():
        if figures.segment_rates is None and any(flags):
            yield trouble, listing([*compress(figures.groups, flags)])
        elif figures.segment_rates is not None and any(map(any, flags)):
            yield trouble, _in_segments(flags, figures.groups, figures.segments)


def _in_segments(flags: list[Any], groups: Sequence[str], segments: Sequence[str]) -> str:
    names = listing([*compress(groups, map(any, zip(*flags, strict=True)))])
    return f"{names} in the segments {listing([*compress(segments, map(any, flags))])}"


def _warning_key(
    trouble: str, request: AuditRequest, source: core.Reporting, binary: bool, nonnegative: bool | None
) -> str | None:
    match trouble:
        case "unidentified" if answering_of(source) in ("by_group_and_outcome", "either"):
            return "undetermined_rate.proxy"
        case "unidentified":
            exact = source.mechanism.noiseless and not getattr(request.population, "noise_deviation", 0)
            return "undetermined_rate.exact" if exact else "undetermined_rate.noisy"
        case "small_sample":
            return "small_sample.events" if binary else "small_sample.rows"
        case "skewed":
            return {True: "skewed_loss.guarded", None: "skewed_loss.unguarded"}.get(nonnegative)
        case "may_be_negative":
            return "undefined_ratio" if request.min_ratio is not None else None
    return {"zero_variance": "zero_variance.audit", "far_apart": "little_overlap.controls"}.get(trouble, trouble)
