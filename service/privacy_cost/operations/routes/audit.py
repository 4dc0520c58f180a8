"""The audit: corrected rates and gaps, the equality test and the verdict."""

import hashlib
from collections.abc import Sequence

from ... import __version__, core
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
from ..convert.data import stacked_source
from ..convert.tallies import row_error_location, stacked_tally
from ..convert.totals import check_totals
from ..limits import Limits
from ..problems import Json
from ..render.assumptions import is_reported
from ..render.audit_summary import audit_summary
from ..render.audit_tables import deciding_fields, gap_rows, segment_rows, table_rows
from ..render.numbers import finite
from ..render.proxies import ANSWERING, PROXY_ONLY, answering_of, assumed_answering, proxy_fields
from ..render.unstacking import unstacked
from .caveats import Audited, audit_caveats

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
    totals = check_totals(tally, first.request.population)
    tolerances = [case.tolerance for case in alike if case.tolerance]
    tolerance = stacked_tolerance(tolerances) if tolerances else None
    with row_error_location(first.data.counts, **PLACES):
        pipeline = Pipeline(tally, source, first.spec)
        findings = pipeline.findings()
        figures = audit_figures(findings, tolerance, has_sensitivity(first.request))
        withstood = robustness(pipeline, findings, figures, tolerance, is_reported(first.request))
    proxy = proxy_figures(pipeline, findings)
    each = [unstacked(arrays, len(alike)) for arrays in (figures, withstood, proxy)]
    return list(map(_result, map(Audited, alike, *each), totals))


def _result(audited: Audited, of_totals: list[Notice]) -> AuditResult:
    case, figures, _, proxy = audited
    request = case.request
    source = case.data.source
    verdict = figures.verdict
    warnings, rests_on = audit_caveats(audited, passed=verdict is not None and verdict.outcome == "pass")
    warnings += of_totals
    if len(set(case.data.counts.keys.get("period", ()))) > 1:
        warnings.append(notice("repeated_looks"))
    deciding = verdict and deciding_fields(figures, verdict)
    result = AuditResult(
        summary="",
        warnings=warnings,
        groups=figures.groups,
        reference=figures.groups[figures.reference],
        epsilon=finite(float(source.mechanism.epsilon)),
        sample_size=figures.data.rows,
        confidence=case.spec.confidence,
        gaps=table_rows(figures.compared, figures.gaps),
        equality_test=figures.equality_test,
        verdict=verdict and verdict.outcome,
        worst_pair=verdict and figures.names_of(verdict.worst_pair),
        segments=segment_rows(figures),
        adjusted_gaps=gap_rows(figures, figures.adjusted_gaps),
        linear_gaps=gap_rows(figures, figures.linear_gaps),
        unknown_count=figures.data.nonrespondents,
        deciding=deciding,
        compared_share=figures.compared_share,
        binary=figures.binary,
        assumptions=rests_on,
        provenance=provenance(request, source, [*figures.rates], figures.excluded),
        **{"rates": table_rows(figures.groups, figures.rates), **proxy_fields(proxy, figures, source.groups)},
    )
    assumption = f" {ANSWERING[assumed_answering(source, proxy)]}" if Feature.PROXY in source.features else ""
    result.summary = (
        PROXY_ONLY if result.proxy_only else audit_summary(request, result, figures, case.tolerance) + assumption
    )
    return result


def provenance(
    request: AuditRequest, source: core.Reporting, metrics: list[str | None], excluded: Sequence[str]
) -> Json:
    return {
        "version": __version__,
        "request_sha256": hashlib.sha256(canonical(request).encode()).hexdigest(),
        "compare_to": request.compare_to or "reference",
        "metrics": [metric for metric in metrics if metric],
        "confidence": request.confidence or 0.95,
        "simultaneous": bool(request.simultaneous),
        "excluded": excluded,
        "answering": answering_of(source),
        **{name: getattr(request, name) for name in _ECHOED},
    }
