"""The audit: corrected rates and gaps, the equality test and the verdict."""

import hashlib

from ... import __version__, core
from ...schemas import AuditRequest, AuditResult, AuditSegment, Deciding, Provenance
from ...schemas.audit import EqualityTest
from ...schemas.encoding import canonical
from ..convert.audits import Read, findings, input_warnings, read_audit
from ..convert.tallies import is_nonnegative
from ..limits import Limits
from ..render.audit_summary import audit_summary
from ..render.audit_tables import deciding_figures, gap_rows, rate_rows
from ..render.audit_warnings import audit_warnings
from ..render.numbers import finite
from ..render.proxies import ASSUMPTIONS, PROXY_ONLY, answering_of, proxy_fields

_ECHOED = (
    "mechanism",
    "max_gap",
    "min_ratio",
    "response_rates",
    "max_response_ratio",
    "segments",
    "attributes",
    "combine",
    "exclude_below",
)


def answer(request: AuditRequest, limits: Limits) -> AuditResult:
    read = read_audit(request, limits)
    return build_response(request, read, findings(request, read))


def build_response(request: AuditRequest, read: Read, found: core.Findings) -> AuditResult:
    tally, source, tolerance = read
    test, widened, unmerged = found.equality_test, request.max_response_ratio is not None, found.unmerged
    decision = found.verdict(tolerance) if tolerance else None
    proxy, doubts = proxy_fields(tally, source, found)
    if "proxy_only" not in proxy:
        doubts += audit_warnings(request, source, found, is_nonnegative(request.population))
    result = AuditResult(
        summary="",
        warnings=input_warnings(request, read, found) + doubts,
        groups=found.groups,
        reference=found.reference,
        epsilon=finite(float(source.mechanism.epsilon)),
        sample_size=float(tally.counts.sum()),
        confidence=found.first.level.confidence,
        gaps=gap_rows(found.pooled, tolerance, widened)[0],
        equality_test=EqualityTest(
            statistic=float(test.statistic),
            degrees_of_freedom=int(test.degrees_of_freedom),
            p_value=float(test.p_value) if test.degrees_of_freedom else None,
        ),
        verdict=decision and decision.outcome,
        worst_pair=decision and decision.groups,
        segments=_segments(found, tolerance, widened),
        adjusted_gaps=found.adjusted and gap_rows(found.adjusted, tolerance, widened)[0],
        unknown_count=max(float(unmerged.sums.count[unmerged.nonrespondent].sum()), 0.0),
        deciding=decision and _deciding(found, decision),
        provenance=provenance(request, source, [*found.pooled], found.excluded),
        **{"rates": rate_rows(found.pooled)[0], **proxy},
    )
    assumption = f" {ASSUMPTIONS[source.answering]}" if isinstance(source, core.TwoPhase) else ""
    result.summary = PROXY_ONLY if result.proxy_only else audit_summary(request, result, found, tolerance) + assumption
    return result


def _segments(found: core.Findings, tolerance: core.Tolerance | None, widened: bool) -> list[AuditSegment] | None:
    if found.each is None:
        return None
    verdicts = [one.outcome for one in found.segment_verdicts(tolerance)] if tolerance else [None] * len(found.segments)
    columns = zip(
        found.segments, rate_rows(found.each), gap_rows(found.each, tolerance, widened), verdicts, strict=True
    )
    return [
        AuditSegment(segment=name, rates=rates, gaps=gaps, verdict=verdict) for name, rates, gaps, verdict in columns
    ]


def _deciding(found: core.Findings, decision: core.Decision) -> Deciding:
    groups, comparison = found.deciding(decision)
    return Deciding(groups=groups, metric=decision.metric, segment=decision.segment, **deciding_figures(comparison))


def provenance(
    request: AuditRequest, source: core.Reporting, metrics: list[str | None], excluded: list[str]
) -> Provenance:
    return Provenance(
        version=__version__,
        request_sha256=hashlib.sha256(canonical(request).encode()).hexdigest(),
        compare_to=request.compare_to or "reference",
        metrics=[metric for metric in metrics if metric],
        confidence=request.confidence or 0.95,
        simultaneous=bool(request.simultaneous),
        excluded=excluded,
        answering=answering_of(source),
        **{name: getattr(request, name) for name in _ECHOED},
    )
