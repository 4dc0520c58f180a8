"""The audit: corrected rates and gaps, the equality test and the verdict."""

import hashlib
from collections.abc import Sequence

from ... import __version__, core
from ...core.auditing.figures import AuditFigures, audit_figures
from ...core.auditing.pipeline import Pipeline
from ...core.auditing.proxy_checks import ProxyFigures, proxy_figures
from ...core.auditing.robustness import Robustness, robustness
from ...core.inference.verdict import stacked_tolerance
from ...definitions.support import Feature
from ...schemas import AuditRequest, AuditResult
from ...schemas.common import Notice
from ...schemas.encoding import canonical
from ..batching import Batch
from ..convert.audits import PLACES, AuditCase, has_sensitivity, read_audit, unused_option_warnings
from ..convert.counts import is_nonnegative
from ..convert.data import data_warnings, stacked_source
from ..convert.names import group_warnings
from ..convert.tallies import row_error_location, stacked_tally
from ..convert.totals import check_totals
from ..limits import Limits
from ..problems import Json
from ..render.assumptions import assumptions, fragility_warnings, is_reported
from ..render.audit_summary import audit_summary
from ..render.audit_tables import deciding_fields, gap_rows, segment_rows, table_rows
from ..render.audit_warnings import audit_warnings, pass_warnings
from ..render.numbers import finite
from ..render.proxies import ANSWERING, PROXY_ONLY, answering_of, assumed_answering, proxy_fields, proxy_warnings
from ..render.unstacking import unstacked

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


def _answers(alike: Sequence[AuditCase]) -> list[AuditResult]:
    first, tolerances = alike[0], [case.tolerance for case in alike if case.tolerance]
    tally, source = stacked_tally([case.data.counts for case in alike]), stacked_source([case.data for case in alike])
    totals = check_totals(tally, first.request.population)
    tolerance = stacked_tolerance(tolerances) if tolerances else None
    with row_error_location(first.data.counts, **PLACES):
        pipeline = Pipeline(tally, source, first.spec)
        audit = pipeline.stratified()
        figures = audit_figures(audit, tolerance, has_sensitivity(first.request))
        withstood = robustness(pipeline, audit, figures, tolerance, is_reported(first.request))
    proxy = proxy_figures(pipeline, audit)
    each = (unstacked(arrays, len(alike)) for arrays in (figures, withstood, proxy))
    return list(map(build_response, alike, *each, totals))


def build_response(
    case: AuditCase, figures: AuditFigures, withstood: Robustness, proxy: ProxyFigures | None, of_totals: list[Notice]
) -> AuditResult:
    request, source, verdict = case.request, case.data.source, figures.verdict
    warnings = data_warnings(case.data, figures.data) + of_totals + unused_option_warnings(case)
    warnings += group_warnings(figures.groups, request.response_rates if source.response_rates else None)
    warnings += proxy_warnings(proxy, figures)
    if not (proxy and proxy.usual_gaps):
        warnings += audit_warnings(request, source, figures, is_nonnegative(request.population))
    passed = verdict is not None and verdict.outcome == "pass"
    rests_on = assumptions(request, source, figures.data, withstood.tipping if passed else None, proxy)
    if passed:
        warnings += pass_warnings(figures, withstood) + fragility_warnings(rests_on)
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
