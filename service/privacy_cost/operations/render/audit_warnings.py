"""What to know of an audit's figures. These only describe: evidence against a verdict is in `routes/evidence.py`."""

from collections.abc import Iterator

from ... import core
from ...core.auditing.figures import AuditFigures, Columns
from ...definitions.metrics import in_words
from ...definitions.names import listing, names_where
from ...schemas import AuditRequest
from ...schemas.common import Notice, notice
from .proxies import answering_of


def flagged_groups(figures: AuditFigures, trouble: str) -> list[str]:
    """For each metric in which some groups have this trouble, their names in words."""
    named = (_flagged(diagnostics, trouble, figures) for diagnostics in figures.diagnostics.values())
    return list(dict.fromkeys(filter(None, named)))


def _flagged(diagnostics: Columns, trouble: str, figures: AuditFigures) -> str | None:
    flags = diagnostics["groups"].get(trouble, ())
    if figures.segment_rates is None:
        return listing(names_where(figures.groups, flags)) if any(flags) else None
    segments = names_where(figures.segments, map(any, flags))
    groups = names_where(figures.groups, map(any, zip(*flags, strict=True)))
    return f"{listing(groups)} in the segments {listing(segments)}" if segments else None


def rate_warnings(
    request: AuditRequest, source: core.Reporting, figures: AuditFigures, nonnegative: bool | None, passed: bool
) -> Iterator[Notice]:
    keys = _keys(request, source, figures, nonnegative)
    for metric, diagnostics in figures.diagnostics.items():
        rate = in_words(metric) if figures.binary else "mean"
        for trouble, key in keys.items():
            if not key:
                continue
            names = _flagged(diagnostics, trouble, figures)
            if names:
                yield notice(key, names=names, rate=rate)
        unidentified = names_where(figures.compared, diagnostics.get("unidentified_once_adjusted", ()))
        if unidentified:
            key = "undetermined_rate.controls" if figures.controls else "undetermined_rate.adjusted"
            yield notice(key, names=listing(unidentified), rate=rate)
        reversed_gaps = names_where(figures.compared, diagnostics.get("reversed", ()))
        if reversed_gaps:
            yield notice("gap_reversed", names=listing(reversed_gaps), rate=rate)
    constant = [
        metric for metric, diagnostics in figures.diagnostics.items() if diagnostics["constant_rate"] is not None
    ]
    if 0 < len(constant) < len(figures.diagnostics):
        yield notice("constant_outcome.some", rate=in_words(constant[0]))
    if passed and figures.unchecked_tails and figures.binary:
        yield notice("heavy_tails.weights")


def _keys(
    request: AuditRequest, source: core.Reporting, figures: AuditFigures, nonnegative: bool | None
) -> dict[str, str | None]:
    """For each of the core's flags on a group, the warning that words it for these data."""
    if answering_of(source) in ("by_group_and_outcome", "either"):
        unidentified = "undetermined_rate.proxy"
    elif source.mechanism.noiseless and not getattr(request.population, "noise_deviation", 0):
        unidentified = "undetermined_rate.exact"
    else:
        unidentified = "undetermined_rate.noisy"
    return {
        "unidentified": unidentified,
        "clipped": "clipped",
        "small_sample": "small_sample.events" if figures.binary else "small_sample.rows",
        "zero_variance": "zero_variance.audit",
        "skewed": {True: "skewed_loss.guarded", None: "skewed_loss.unguarded"}.get(nonnegative),
        "may_be_negative": None if request.min_ratio is None else "undefined_ratio",
    }


def option_warnings(request: AuditRequest, figures: AuditFigures) -> Iterator[Notice]:
    if request.compare_to != "overall":
        return
    if request.max_response_ratio is not None and not figures.data.has_nonrespondent_row:
        yield notice("unreported_row_absent")
    if request.min_ratio is not None:
        yield notice("not_four_fifths")
