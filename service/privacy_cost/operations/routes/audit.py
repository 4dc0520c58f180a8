"""The audit: corrected rates and gaps, the equality test and the verdict."""

import hashlib
from collections.abc import Sequence

from ... import __version__
from ...core.auditing.figures import audit_figures
from ...core.auditing.pipeline import Pipeline
from ...core.auditing.proxy_checks import proxy_figures
from ...core.auditing.robustness import robustness
from ...core.inference.verdict import stacked_tolerance
from ...definitions.support import Feature
from ...schemas import AuditRequest, AuditResult
from ...schemas.common import Notice, notice
from ...schemas.encoding import canonical
from ..batching import Batch
from ..convert.audits import PLACES, AuditCase, has_sensitivity, read_audit
from ..convert.counts import unknown_without_outcome
from ..convert.data import stacked_source
from ..convert.tallies import row_error_location, single_tally, stacked_tally
from ..limits import Limits
from ..problems import Json
from ..render.assumptions import is_reported
from ..render.audit_summary import audit_summary
from ..render.audit_tables import deciding_fields, gap_rows, segment_rows, table_rows
from ..render.proxies import ANSWERING, PROXY_ONLY, answering_of, assumed_answering, proxy_fields
from ..render.trouble import accepted_codes, complete_summary
from ..render.unstacking import unstacked_together
from .caveats import audit_caveats, withhold_from
from .evidence import Audited

_ECHOED = (
    "mechanism",
    "max_gap",
    "min_ratio",
    "response_rates",
    "max_response_ratio",
    "max_misreport",
    "only_reference",
    "segments",
    "attributes",
    "combine",
    "exclude_below",
)


def answer(request: AuditRequest, limits: Limits) -> AuditResult:
    return answer_each(Batch.of(request), limits).only()


def answer_each(requests: Batch[AuditRequest], limits: Limits) -> Batch[AuditResult]:
    return requests.map(lambda request: read_audit(request, limits)).map_alike(lambda case: case.shape, _answers)


def answer_case(case: AuditCase) -> AuditResult:
    return _answers([case])[0]


def _answers(alike: Sequence[AuditCase]) -> list[AuditResult]:
    first = alike[0]
    tally = stacked_tally([case.data.counts for case in alike])
    source = stacked_source([case.data for case in alike])
    tolerances = [case.tolerance for case in alike if case.tolerance]
    tolerance = stacked_tolerance(tolerances) if tolerances else None
    with row_error_location(first.data.counts, **PLACES):
        pipeline = Pipeline(tally, source, first.spec)
        findings = pipeline.findings()
        figures = audit_figures(findings, tolerance, has_sensitivity(first.request))
        checks = robustness(pipeline, findings, figures, tolerance, is_reported(first.request))
    proxy = proxy_figures(pipeline, findings)
    return [
        _result(Audited(case, own_figures, own_checks, own_proxy, _verdict_of))
        for case, (own_figures, own_checks, own_proxy) in zip(
            alike, unstacked_together((figures, checks, proxy), len(alike)), strict=True
        )
    ]


def _verdict_of(case: AuditCase) -> str:
    assert case.tolerance is not None
    with row_error_location(case.data.counts, **PLACES):
        findings = Pipeline(single_tally(case.data.counts), case.data.source, case.spec).findings()
        return findings.verdict(case.tolerance).outcome


def _result(audited: Audited) -> AuditResult:
    case = audited.case
    figures = audited.figures
    proxy = audited.proxy
    request = case.request
    source = case.data.source
    verdict = figures.verdict
    caveats = audit_caveats(audited, verdict and verdict.outcome)
    warnings = caveats.warnings
    if len(set(case.data.counts.keys.get("period", ()))) > 1:
        warnings.append(notice("repeated_looks"))
    rates = {"rates": table_rows(figures.groups, figures.rates)}  # A proxy alone replaces them.
    result = AuditResult(
        summary="",
        warnings=warnings,
        groups=figures.groups,
        reference=figures.groups[figures.reference],
        epsilon=case.data.epsilon,
        sample_size=figures.data.rows,
        confidence=case.spec.confidence,
        gaps=table_rows(figures.compared, figures.gaps),
        equality_test=figures.equality_test,
        verdict=caveats.verdict,
        withheld=caveats.withheld,
        worst_pair=verdict and figures.names_of(verdict.worst_pair),
        segments=segment_rows(figures),
        adjusted_gaps=gap_rows(figures, figures.adjusted_gaps),
        linear_gaps=gap_rows(figures, figures.linear_gaps),
        unknown_count=figures.data.nonrespondents + unknown_without_outcome(case.data.counts),
        deciding=verdict and deciding_fields(figures, verdict),
        compared_share=figures.compared_share,
        binary=figures.binary,
        assumptions=caveats.assumptions,
        provenance=provenance(case, list(figures.rates), figures.excluded, warnings),
        **(rates | proxy_fields(proxy, figures, source.groups)),
    )
    withhold_from([result], caveats)
    result.summary = PROXY_ONLY if result.proxy_only else audit_summary(request, result, figures, case.tolerance)
    if Feature.PROXY in source.features and not result.proxy_only:
        result.summary += f" {ANSWERING[assumed_answering(source, proxy)]}"
    complete_summary(result, request, caveats.withheld)
    return result


def provenance(case: AuditCase, metrics: list[str | None], excluded: Sequence[str], warnings: list[Notice]) -> Json:
    request = case.stated
    return {
        "version": __version__,
        "request_sha256": hashlib.sha256(canonical(request).encode()).hexdigest(),
        "compare_to": request.compare_to or "reference",
        "metrics": [metric for metric in metrics if metric],
        "confidence": request.confidence or 0.95,
        "simultaneous": bool(request.simultaneous),
        "excluded": excluded,
        "answering": answering_of(case.data.source),
        "accepted": accepted_codes(request, warnings),
        **{name: getattr(request, name) for name in _ECHOED},
    }
