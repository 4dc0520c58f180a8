"""The report: the audits that it shows, and the rules that it follows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ...core.data.tally import first_metric
from ...definitions.names import NAME_SEPARATOR
from ...schemas import AuditRequest, AuditResult, ModelsRequest, MonitorRequest, ReportRequest, ScoresRequest
from ...schemas.common import Notice
from ...schemas.mechanisms import Mechanism
from ..convert.audits import read_audit, read_audited_data, read_tolerance
from ..convert.nyc_rules import attribute_warnings, check_exclusions, check_selection_rate, under_rules
from ..convert.partial_answers import own_attributes
from ..convert.tallies import single_tally
from ..convert.totals import check_totals
from ..limits import Limits
from ..problems import Refusal
from ..render.report.audit_page import Table, audit_page
from ..render.report.disclosure import disclosure_warnings
from ..render.report.models_page import models_page
from ..render.report.monitor_page import monitor_page
from ..render.report.scores_page import scores_page
from . import audit, models, monitor, scores

# These name groups, and so belong to the one table whose groups they name.
_BY_NAME = ("reference", "only_reference", "combine", "exclude")


def answer(request: ReportRequest, limits: Limits) -> bytes:
    if request.distribution_date and not request.rules:
        message = "This is for a report under `rules`. Add those, or remove it."
        raise Refusal("/distribution_date", "conflicting_fields", message)
    for kind in ("audit", "monitor", "scores", "models"):
        if asked := getattr(request, kind):
            with _inside(f"/{kind}"):
                check_totals(single_tally(read_audited_data(asked, limits).counts), asked.population, to_sign=True)
    match request.audit, request.monitor, request.scores, request.models:
        case AuditRequest(), None, None, None:
            return _audit_report(request, limits).encode()
        case None, MonitorRequest() as watching, None, None if not request.rules:
            with _inside("/monitor"):
                watched, result = monitor.monitored(watching, limits)
                result.warnings += disclosure_warnings(request)
                return monitor_page(request, watching, result, watched).encode()
        case None, None, ScoresRequest() as scoring, None if not request.rules:
            return _scores_report(request, scoring, limits).encode()
        case None, None, None, ModelsRequest() as choosing if not request.rules:
            with _inside("/models"):
                chosen = models.answer(choosing, limits)
                chosen.warnings += disclosure_warnings(request)
                return models_page(
                    request, choosing, chosen, read_tolerance(choosing.max_gap, choosing.min_ratio)
                ).encode()
    message = "Give one of `audit`, `monitor`, `scores` and `models`, and `rules` only with an audit."
    raise Refusal("/rules" if request.rules else "/audit", "conflicting_fields", message)


def _scores_report(request: ReportRequest, asked: ScoresRequest, limits: Limits) -> str:
    """Its curves need their own metrics at the usual thresholds, and the impact ratio is against the highest."""
    drawn = asked.model_copy(update={"compare_to": "highest", "metrics": None, "thresholds": None})
    with _inside("/scores"):
        result = scores.answer(asked, limits)
        result.warnings += disclosure_warnings(request)
        return scores_page(request, asked, result, scores.answer(drawn, limits))


def _audit_report(request: ReportRequest, limits: Limits) -> str:
    audits = table_audits(request, limits)
    with _inside("/audit"):
        # The audit as it was asked comes first, so that its own refusal is the one given.
        whole, *parts = (Table(names, one, audit.answer(one, limits)) for names, one in (audits[-1], *audits[:-1]))
        case = read_audit(whole.request, limits)
        if request.rules:
            check_exclusions(whole.request, whole.result)
    for table in (*parts, whole):
        table.result.warnings += report_warnings(request, whole.attributes, table.result)
    return audit_page(request, [*parts, whole], case.tolerance, first_metric(single_tally(case.data.counts).sums))


def report_warnings(request: ReportRequest, attributes: Sequence[str], result: AuditResult) -> list[Notice]:
    """Those that are not an audit's own."""
    exact = result.rates if request.audit and request.audit.mechanism.type == "none" else ()
    return (attribute_warnings(attributes) if request.rules else []) + disclosure_warnings(request, exact)


def table_audits(request: ReportRequest, limits: Limits) -> list[tuple[list[str], AuditRequest]]:
    """Each table's attributes and its audit: one for each attribute of an intersection, and last the one asked."""
    assert request.audit is not None
    with _inside("/audit"):
        asked = under_rules(request.audit) if request.rules else request.audit
        data = read_audit(asked, limits).data
        whole = data if own_attributes(asked) is None else read_audit(_without_merging(asked), limits).data
        if request.rules:
            check_selection_rate(asked, single_tally(data.counts))
    names = _attribute_names(request, asked.mechanism, whole.source.groups)
    shown = asked.attributes or range(len(names))
    alone = [asked.model_copy(update={"attributes": [at], **dict.fromkeys(_BY_NAME)}) for at in shown if len(shown) > 1]
    return [([names[at] for at in one.attributes or shown], one) for one in (*alone, asked)]


def _without_merging(request: AuditRequest) -> AuditRequest:
    return request.model_copy(update={"attributes": None})


@contextmanager
def _inside(field: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(field + refusal.pointer, refusal.code, refusal.wording) from None


def _attribute_names(request: ReportRequest, mechanism: Mechanism, groups: Sequence[str]) -> list[str]:
    widths = {len(name.split(NAME_SEPARATOR)) for name in groups}
    width = min(widths) if len(widths) == 1 else 1
    if request.attribute_names is not None and len(request.attribute_names) != width:
        raise Refusal(
            "/attribute_names",
            "size_mismatch",
            "The groups have {width} attributes. Give a name for each.",
            width=width,
        )
    if request.attribute_names is None and mechanism.type == "product" and len(mechanism.attributes) == width:
        return [attribute.name for attribute in mechanism.attributes]
    return request.attribute_names or (["group"] if width == 1 else [f"attribute {at + 1}" for at in range(width)])
