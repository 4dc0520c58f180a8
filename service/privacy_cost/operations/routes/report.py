"""The report: the audits that it shows, and the rules that it follows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ... import core
from ...core.data.tally import first_metric
from ...definitions.metrics import rate_names
from ...definitions.names import NAME_SEPARATOR
from ...schemas import AuditRequest, MonitorRequest, ReportRequest, ScoresRequest
from ...schemas.mechanisms import Mechanism
from ..convert.audits import read_audit
from ..convert.tallies import single_tally
from ..limits import Limits
from ..problems import Refusal
from ..render.report.audit_page import Table, audit_page
from ..render.report.monitor_page import monitor_page
from ..render.report.scores_page import scores_page
from . import audit, monitor, scores

_NYC_LL144 = {"compare_to": "highest", "min_ratio": 0.8, "exclude_below": 0.02}
# These name groups, and so belong to the one table whose groups they name.
_BY_NAME = ("reference", "combine", "exclude")


def answer(request: ReportRequest, limits: Limits) -> bytes:
    match request.audit, request.monitor, request.scores:
        case AuditRequest(), None, None:
            return _audit_report(request, limits).encode()
        case None, MonitorRequest() as watching, None if not request.rules:
            with _inside("/monitor"):
                watched, result = monitor.monitored(watching, limits)
                return monitor_page(request, watching, result, watched).encode()
        case None, None, ScoresRequest() as scoring if not request.rules:
            return _scores_report(request, scoring, limits).encode()
    message = "Give one of `audit`, `monitor` and `scores`, and `rules` only with an audit."
    raise Refusal("/rules" if request.rules else "/audit", "conflicting_fields", message)


def _scores_report(request: ReportRequest, asked: ScoresRequest, limits: Limits) -> str:
    """Its curves need their own metrics at the usual thresholds, and the impact ratio is against the highest."""
    drawn = asked.model_copy(update={"compare_to": "highest", "metrics": None, "thresholds": None})
    with _inside("/scores"):
        return scores_page(request, asked, scores.answer(asked, limits), scores.answer(drawn, limits))


def _audit_report(request: ReportRequest, limits: Limits) -> str:
    audits = table_audits(request, limits)
    with _inside("/audit"):
        # The audit as it was asked comes first, so that its own refusal is the one given.
        whole, *parts = (Table(names, one, audit.answer(one, limits)) for names, one in (audits[-1], *audits[:-1]))
        case = read_audit(whole.request, limits)
    return audit_page(request, [*parts, whole], case.tolerance, first_metric(single_tally(case.data.counts).sums))


def table_audits(request: ReportRequest, limits: Limits) -> list[tuple[list[str], AuditRequest]]:
    """Each table's attributes and its audit: one for each attribute of an intersection, and last the one asked."""
    assert request.audit is not None
    with _inside("/audit"):
        asked = _under_rules(request.audit) if request.rules else request.audit
        data = read_audit(asked, limits).data
        if request.rules:
            _check_selection_rate(asked, single_tally(data.counts))
    names = _attribute_names(request, asked.mechanism, data.source.groups)
    shown = asked.attributes or range(len(names))
    alone = [asked.model_copy(update={"attributes": [at], **dict.fromkeys(_BY_NAME)}) for at in shown if len(shown) > 1]
    return [([names[at] for at in one.attributes or shown], one) for one in (*alone, asked)]


@contextmanager
def _inside(field: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(field + refusal.pointer, refusal.code, refusal.wording) from None


def _under_rules(request: AuditRequest) -> AuditRequest:
    if request.population.proxy_groups:
        message = (
            "New York City does not allow imputed or inferred groups in a bias audit. Remove the proxy, or `rules`."
        )
        raise Refusal("/population/proxy_groups", "conflicting_fields", message)
    for field, value in {**_NYC_LL144, "max_gap": None}.items():
        # The rule allows small groups to be left out, and does not require it.
        allowed = (None, value, 0) if field == "exclude_below" else (None, value)
        if getattr(request, field) not in allowed:
            raise Refusal(
                f"/{field}", "conflicting_fields", "These rules set this themselves. Remove it, or remove `rules`."
            )
    return request.model_copy(
        update={field: value for field, value in _NYC_LL144.items() if getattr(request, field) is None}
    )


def _check_selection_rate(request: AuditRequest, tally: core.Tally) -> None:
    metric, sums = next(iter(tally.sums.items()))
    counts_everyone = sums.binary and ((sums.h == sums.count).all() or not sums.unit_weights)
    if len(tally.sums) > 1 or rate_names(metric or "selection_rate") != ("selection_rate",) or not counts_everyone:
        message = "These rules are about the selection rate, and these data are of another metric."
        raise Refusal("/metrics" if request.metrics else "/population", "conflicting_fields", message)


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
