"""The audit: corrected rates and gaps, the equality test and the verdict."""

from ... import core
from ...core.sources.weighted import Weighted
from ...schemas import AuditRequest, AuditResult
from ...schemas.audit import AuditSegment, EqualityTest
from ...schemas.common import Notice
from ..limits import Limits, check_limit
from ..problems import Refusal
from ..read.names import group_warnings, ordered_response_rates, reference_index
from ..read.tallies import data_warnings, is_nonnegative, pointing_into, read_data
from ..refusing import blaming
from ..say.audit_summary import audit_summary
from ..say.audit_tables import gap_rows, rate_rows
from ..say.audit_warnings import audit_warnings
from ..say.numbers import finite
from ..say.warnings import notice


def answer(request: AuditRequest, limits: Limits) -> AuditResult:
    tolerance = _tolerance(request)
    tally, source = _read(request, limits)
    with pointing_into(request.population, tally.keys["report"]):
        found = core.audit_tally(
            tally,
            source,
            reference=request.reference,
            compare_to=request.compare_to or "reference",
            segments=request.segments,
            confidence=request.confidence or 0.95,
            simultaneous=bool(request.simultaneous),
            max_response_ratio=request.max_response_ratio or 1.0,
        )
    first, test, widened = (
        next(iter(found.pooled.values())),
        found.equality_test,
        request.max_response_ratio is not None,
    )
    with blaming("/max_gap"):
        decision = found.verdict(tolerance) if tolerance else None
    result = AuditResult(
        summary="",
        warnings=_input_warnings(request, tally, source, first.weighted)
        + audit_warnings(request, source, found, is_nonnegative(request.population)),
        groups=found.groups,
        reference=found.reference,
        epsilon=finite(float(source.mechanism.epsilon)),
        sample_size=float(tally.counts.sum()),
        confidence=first.level.confidence,
        rates=rate_rows(found.pooled)[0],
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
    )
    result.summary = audit_summary(request, result, decision, first.binary)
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


def _tolerance(request: AuditRequest) -> core.Tolerance | None:
    if request.max_gap is not None and request.min_ratio is not None:
        raise Refusal("/min_ratio", "conflicting_fields", "Give `max_gap` or `min_ratio`, not both.")
    given = request.max_gap is not None or request.min_ratio is not None
    return core.Tolerance(request.max_gap, request.min_ratio) if given else None


def _read(request: AuditRequest, limits: Limits) -> tuple[core.Tally, core.Reporting]:
    complete = request.population.keyed_by == "true_group"
    if complete and request.mechanism.type != "none":
        raise Refusal(
            "/population/keyed_by",
            "true_group_data",
            "Data keyed by `true_group` have no noise to undo. Use mechanism `none`, or key the data by "
            "`reported_group` if they came through the mechanism.",
        )
    tally, source = read_data(
        request.population, request.mechanism, None if complete else request.response_rates, limits
    )
    ordered_response_rates(request.response_rates, source.groups)
    if request.max_response_ratio is not None and not all(sums.binary for sums in tally.sums.values()):
        message = "This bound is defined for 0/1 metrics, and these sums are of a real-valued one. Remove it."
        raise Refusal("/max_response_ratio", "not_binary", message)
    if request.reference is not None:
        reference_index(request.reference, source.groups)
    _check_segments(request, tally, len(source.groups), limits)
    return tally, source


def _check_segments(request: AuditRequest, tally: core.Tally, groups: int, limits: Limits) -> None:
    if request.segments is None:
        if "segment" in tally.keys:
            message = (
                "The rows have segments. Add `segments`: `each` to judge every one, or `adjust` to allow for them."
            )
            raise Refusal("/segments", "missing_field", message)
        return
    if "segment" not in tally.keys:
        raise Refusal("/segments", "no_segments", "No row has a `segment`. Add one to each row, or remove this field.")
    segments, reports = len(tally.labels("segment")), max(len(tally.labels("report")), groups)
    remedy = "Use coarser segments, or fewer groups."
    if request.segments == "each":
        check_limit(segments * groups, limits.max_report_rows, "/segments", "Segments × groups", remedy)
    power, what = (
        (1, "Segments × reports × groups") if request.segments == "each" else (2, "Segments × reports × groups²")
    )
    check_limit(segments * reports * groups**power, limits.max_matrix_cells, "/segments", what, remedy)


def _input_warnings(
    request: AuditRequest, tally: core.Tally, source: core.Reporting, weighted: Weighted
) -> list[Notice]:
    unused = request.response_rates is not None and source.response_rates is None
    return [
        *data_warnings(request.population, tally, source, weighted),
        *([notice("unused_field.response_rates")] if unused else []),
        *([notice("unused_field.reference")] if request.compare_to == "overall" and request.reference else []),
        *group_warnings(source.groups, None if unused else request.response_rates),
    ]
