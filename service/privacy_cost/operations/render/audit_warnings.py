"""What to know before relying on an audit."""

from collections.abc import Iterator, Sequence
from itertools import compress

from ... import core
from ...core.numerics.arrays import Array
from ...core.sources.weighted import Weighted
from ...definitions.metrics import in_words
from ...definitions.names import listing
from ...schemas import AuditRequest
from ...schemas.common import Notice
from .proxies import answering_of
from .warnings import notice


def audit_warnings(
    request: AuditRequest, source: core.Reporting, found: core.Findings, nonnegative: bool | None
) -> list[Notice]:
    mismatch = "mechanism_mismatch" + ".counts" * (request.population.type == "noisy_counts")
    warnings = [notice(mismatch, names=listing(found.misfit))] if found.misfit else []
    for metric, pooled in found.pooled.items():
        rate = in_words(metric)
        # What holds of all rows together holds of some segment too, and is said once.
        audit = pooled if found.each is None else found.each[metric]
        # Under the wrong mechanism, more rows would mend nothing.
        flags = (
            []
            if found.misfit
            else [(key, at & pooled.contrast.included) for key, at in _flags(request, source, audit, nonnegative)]
        )
        warnings += [
            notice(key, names=_whom(at, found.groups, found.segments), rate=rate) for key, at in flags if at.any()
        ]
        kappa = float(pooled.answered.pooled_rate()[0])
        if pooled.binary and kappa in (0, 1) and pooled.answered.h.any():
            warnings.append(notice(f"constant_outcome.{kappa:.0f}", rate=rate))
        if found.adjusted is not None:
            names = [found.groups[group] for group in pooled.compared]
            unknown = ~found.adjusted[metric].gaps.known & pooled.gaps.known
            flags = [("undetermined_rate.adjusted", unknown), ("gap_reversed", found.reversed_gaps()[metric])]
            warnings += [notice(key, names=_whom(at, names, ()), rate=rate) for key, at in flags if at.any()]
    return warnings + assumption_warnings(request, source, found.unmerged)


def assumption_warnings(request: AuditRequest, source: core.Reporting, weighted: Weighted) -> list[Notice]:
    warnings = []
    if request.max_response_ratio is None and answering_of(source) == "by_group" and weighted.has_nonrespondents:
        warnings.append(notice("missing_at_random"))
    if request.max_response_ratio is not None and request.compare_to == "overall" and not weighted.nonrespondent.any():
        warnings.append(notice("unreported_row_absent"))
    if request.min_ratio is not None and request.compare_to == "overall":
        warnings.append(notice("not_four_fifths"))
    if request.max_gap and not weighted.sums.binary and request.max_gap > (typical := weighted.sums.root_mean_square):
        warnings.append(notice("wide_tolerance", tolerance=request.max_gap, typical=typical))
    return warnings


def _flags(
    request: AuditRequest, source: core.Reporting, audit: core.Audit, nonnegative: bool | None
) -> Iterator[tuple[str, Array]]:
    """Each warning's key, and the groups that it is about."""
    rates = audit.rates
    cause = "exact" if source.mechanism.noiseless and audit.weighted.sums.count_noise is None else "noisy"
    yield f"undetermined_rate.{'proxy' if answering_of(source) == 'by_group_and_outcome' else cause}", ~rates.known
    yield "clipped", audit.clipped
    yield "small_sample.events" if audit.binary else "small_sample.rows", audit.scarce
    if not audit.binary:
        yield "zero_variance.audit", rates.known & (rates.low == rates.high)
        if nonnegative is not False:
            yield "skewed_loss.guarded" if nonnegative else "skewed_loss.unguarded", audit.carried_by_few
        if request.min_ratio is not None:
            yield "undefined_ratio", rates.known & (rates.low < 0)


def _whom(flagged: Array, groups: Sequence[str], segments: Sequence[str]) -> str:
    names = listing([*compress(groups, flagged.reshape(-1, len(groups)).max(axis=0))])
    if flagged.ndim == 1:
        return names
    return f"{names} in the segments {listing([*compress(segments, flagged.max(axis=1))])}"
