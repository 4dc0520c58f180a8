"""An audit's request, as the core's findings."""

from typing import NamedTuple

from ... import core
from ...definitions.metrics import rate_names
from ...schemas import AuditRequest, ScoresRequest
from ...schemas.common import Notice
from ..limits import Limits, check_limit
from ..problems import Refusal
from ..refusals import error_location
from ..render.warnings import notice
from .names import group_warnings, ordered_response_rates
from .proxies import with_answering
from .tallies import data_warnings, read_data, row_error_location

PLACES = {
    "conflicting_fields": "/max_response_ratio",
    "unknown_attribute": "/attributes",
    "unknown_member": "/combine",
    "too_few_groups": "/combine",
    "unknown_excluded": "/exclude",
    "too_few_included": "/exclude",
    "unknown_group": "/reference",
    "beyond_horizon": "/horizon",
    "not_with_proxies": "/population",
    "not_with_noisy_counts": "/population",
}
# Against the highest, every ordered pair of every segment is searched for its p-value.
_HIGHEST_WORK = 20


class Read(NamedTuple):
    tally: core.Tally
    source: core.Reporting
    tolerance: core.Tolerance | None


def read_tolerance(max_gap: float | None, min_ratio: float | None) -> core.Tolerance | None:
    if max_gap is not None and min_ratio is not None:
        raise Refusal("/min_ratio", "conflicting_fields", "Give `max_gap` or `min_ratio`, not both.")
    return None if max_gap is None and min_ratio is None else core.Tolerance(max_gap, min_ratio)


def read_counts(request: AuditRequest | ScoresRequest, limits: Limits) -> tuple[core.Tally, core.Reporting]:
    complete = request.population.keyed_by == "true_group"
    if complete and request.mechanism.type != "none":
        raise Refusal(
            "/population/keyed_by",
            "true_group_data",
            "Data keyed by `true_group` have no noise to undo. Use mechanism `none`, or key the data by "
            "`reported_group` if they came through the mechanism.",
        )
    response_rates = None if complete else request.response_rates
    tally, source = read_data(request.population, request.mechanism, response_rates, limits, request.metrics)
    ordered_response_rates(request.response_rates, source.groups)
    return tally, source


def read_audit(request: AuditRequest, limits: Limits) -> Read:
    tolerance, (tally, source) = read_tolerance(request.max_gap, request.min_ratio), read_counts(request, limits)
    binary = all(sums.binary for sums in tally.sums.values())
    if request.max_response_ratio is not None and not binary:
        message = "This bound is defined for 0/1 metrics, and these sums are of a real-valued one. Remove it."
        raise Refusal("/max_response_ratio", "not_binary", message)
    if tolerance and binary:
        with error_location("/max_gap"):
            tolerance.check_for_rates()
    _check_segments(request, tally, len(source.groups), limits)
    if request.answering or {"proxy", "ask_chance"} & {*tally.keys}:
        cells = len(tally.sums) * len(tally.counts) * len(source.groups)
        check_limit(
            cells, limits.max_matrix_cells, "/population/groups", "Metrics × rows × groups", "Use fewer of them."
        )
    return Read(tally, with_answering(request, tally, source), tolerance)


def findings(request: AuditRequest, read: Read) -> core.Findings:
    with row_error_location(request.population, read.tally.keys["report"], **PLACES):
        return core.audit_tally(
            read.tally,
            read.source,
            reference=request.reference,
            compare_to=request.compare_to or "reference",
            segments=request.segments,
            attributes=request.attributes,
            combine=request.combine,
            exclude=request.exclude or (),
            exclude_below=request.exclude_below or 0.0,
            confidence=request.confidence or 0.95,
            simultaneous=bool(request.simultaneous),
            max_response_ratio=request.max_response_ratio or 1.0,
        )


def input_warnings(request: AuditRequest, read: Read, found: core.Findings) -> list[Notice]:
    population, warnings = (
        request.population,
        data_warnings(request.population, read.tally, read.source, found.unmerged),
    )
    if unused := request.response_rates is not None and read.source.response_rates is None:
        warnings.append(notice("unused_field.response_rates"))
    if "period" in read.tally.keys and len(read.tally.labels("period")) > 1:
        warnings.append(notice("repeated_looks"))
    if request.reference and request.compare_to in ("overall", "highest"):
        warnings.append(notice("unused_field.reference"))
    if population.type == "confusion_counts" and not {*rate_names(population.metric)} <= {*found.pooled}:
        warnings.append(notice("unused_field.metric", metric=population.metric))
    return warnings + group_warnings(found.groups, None if unused else request.response_rates)


def _check_segments(request: AuditRequest, tally: core.Tally, groups: int, limits: Limits) -> None:
    if request.segments is None and "segment" in tally.keys:
        message = "The rows have segments. Add `segments`: `each` to judge every one, or `adjust` to allow for them."
        raise Refusal("/segments", "missing_field", message)
    if request.segments is not None and "segment" not in tally.keys:
        raise Refusal("/segments", "no_segments", "No row has a `segment`. Add one to each row, or remove this field.")
    tables = len(tally.sums) * (len(tally.labels("segment")) if request.segments else 1)
    reports, remedy = max(len(tally.labels("report")), groups), "Use coarser segments, or fewer groups or metrics."
    pointer, what = ("/segments", "Metrics × segments") if request.segments else ("/metrics", "Metrics")
    if request.compare_to == "highest" and request.segments != "adjust":
        check_limit(tables * groups**2, limits.max_matrix_cells // _HIGHEST_WORK, pointer, f"{what} × groups²", remedy)
    if request.segments == "each":
        check_limit(tables * groups, limits.max_report_rows, pointer, f"{what} × groups", remedy)
        check_limit(tables * reports * groups, limits.max_matrix_cells, pointer, f"{what} × reports × groups", remedy)
    if request.segments == "adjust":
        check_limit(
            tables * reports * groups**2, limits.max_matrix_cells, pointer, f"{what} × reports × groups²", remedy
        )
