"""The report: the audits that it shows, and the rules that it follows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ...core.data.tally import first_metric
from ...definitions.names import NAME_SEPARATOR
from ...schemas import AuditRequest, ModelsRequest, MonitorRequest, ReportRequest, ScoresRequest
from ...schemas.audit import Comparing
from ...schemas.common import Answer
from ..convert.audits import AuditCase, read_audit, read_tolerance
from ..convert.labels import with_clean_labels
from ..convert.names import attribute_values
from ..convert.nyc_rules import (
    attribute_warnings,
    check_exclusions,
    check_selection_rate,
    under_rules,
    with_ethnicity_in_race,
)
from ..convert.partial_answers import own_attributes
from ..convert.tallies import single_tally
from ..limits import Limits
from ..problems import Refusal
from ..render.report.audit_page import audit_page
from ..render.report.disclosure import Disclosure
from ..render.report.models_page import models_page
from ..render.report.monitor_page import monitor_page
from ..render.report.pages import Page
from ..render.report.scores_page import scores_page
from ..render.report.small_cells import Table
from . import audit, models, monitor, scores

# These name groups, and so belong to the one table whose groups they name.
_BY_NAME = ("reference", "only_reference", "combine", "exclude")


class Report(NamedTuple):
    page: str
    answers: dict[str, Answer]
    """Those that it shows, by the titles of their tables."""


def answer(request: ReportRequest, limits: Limits) -> bytes:
    return build(request, limits).page.encode()


def build(request: ReportRequest, limits: Limits) -> Report:
    if request.distribution_date and not request.rules:
        message = "This is for a report under `rules`. Add those, or remove it."
        raise Refusal("/distribution_date", "conflicting_fields", message)
    request = _with_its_accept(request)
    match request.audit, request.monitor, request.scores, request.models:
        case AuditRequest() as asked, None, None, None:
            return _audit_report(request, asked, limits)
        case None, MonitorRequest() as asked, None, None if not request.rules:
            return _monitor_report(request, asked, limits)
        case None, None, ScoresRequest() as scoring, None if not request.rules:
            return _scores_report(request, scoring, limits)
        case None, None, None, ModelsRequest() as asked if not request.rules:
            return _models_report(request, asked, limits)
    message = "Give one of `audit`, `monitor`, `scores` and `models`, and `rules` only with an audit."
    raise Refusal("/rules" if request.rules else "/audit", "conflicting_fields", message)


def _with_its_accept(request: ReportRequest) -> ReportRequest:
    """It may be given to the report, or to what the report is about."""
    for field in ("audit", "monitor", "scores", "models"):
        asked = getattr(request, field)
        if asked:
            accept = list(dict.fromkeys([*(asked.accept or ()), *(request.accept or ())])) or None
            return request.model_copy(update={"accept": accept, field: asked.model_copy(update={"accept": accept})})
    return request


def _audit_report(request: ReportRequest, asked: AuditRequest, limits: Limits) -> Report:
    """An intersection has a table for each attribute, and last the one that was asked for."""
    with _inside("/audit"):
        if request.rules:
            columns = asked.population.columns
            stated_names = request.attribute_names or (columns and columns.group) or ()
            asked, folded_names = with_ethnicity_in_race(under_rules(asked), stated_names)
            request = request.model_copy(update={"attribute_names": folded_names or None})
        case = read_audit(asked, limits)
        tally = single_tally(case.data.counts)
        if request.rules:
            check_selection_rate(asked, tally)
    names = _attribute_names(request, case)
    positions = asked.attributes or range(len(names))
    with _inside("/audit"):
        # It comes first, so that its own refusal is the one given.
        whole = Table([names[at] for at in positions], asked, audit.answer_case(case))
        if request.rules:
            check_exclusions(case, whole.result)
        tables = [_table_of(asked, at, names[at], limits) for at in positions] if len(positions) > 1 else []
    tables.append(whole)
    if request.rules:
        for table in tables:
            table.result.warnings += attribute_warnings(whole.attributes)
    page = audit_page(request, tables, case.tolerance, first_metric(tally.sums), _disclosure(request, asked))
    return _report(page, {table.title: table.result for table in tables})


def _disclosure(request: ReportRequest, asked: Comparing) -> Disclosure:
    return Disclosure.of(request, asked, with_clean_labels(asked)[0])


def _report(page: Page, answers: dict[str, Answer]) -> Report:
    for shown in answers.values():
        shown.warnings += page.warnings
    return Report(page.html, answers)


def _table_of(asked: AuditRequest, position: int, name: str, limits: Limits) -> Table:
    alone = asked.model_copy(update={"attributes": [position], **dict.fromkeys(_BY_NAME)})
    return Table([name], alone, audit.answer(alone, limits))


def _monitor_report(request: ReportRequest, asked: MonitorRequest, limits: Limits) -> Report:
    with _inside("/monitor"):
        watched, result = monitor.monitored(asked, limits)
    return _report(monitor_page(asked, result, watched, _disclosure(request, asked)), {"": result})


def _scores_report(request: ReportRequest, asked: ScoresRequest, limits: Limits) -> Report:
    """Its curves need their own metrics at the usual thresholds, and the impact ratio is against the highest."""
    for_curves = asked.model_copy(update={"compare_to": "highest", "metrics": None, "thresholds": None})
    with _inside("/scores"):
        result = scores.answer(asked, limits)
        curves = scores.answer(for_curves, limits)
    return _report(scores_page(asked, result, curves, _disclosure(request, asked)), {"": result})


def _models_report(request: ReportRequest, asked: ModelsRequest, limits: Limits) -> Report:
    with _inside("/models"):
        result = models.answer(asked, limits)
    tolerance = read_tolerance(asked.max_gap, asked.min_ratio)
    return _report(models_page(asked, result, tolerance, _disclosure(request, asked)), {"": result})


@contextmanager
def _inside(field: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(field + refusal.pointer, refusal.code, refusal.wording) from None


def _attribute_names(request: ReportRequest, case: AuditCase) -> Sequence[str]:
    width = _attribute_count(case)
    mechanism = case.request.mechanism
    if request.attribute_names is not None:
        if len(request.attribute_names) != width:
            message = "The groups have {width} attributes. Give a name for each."
            raise Refusal("/attribute_names", "size_mismatch", message, width=width)
        return request.attribute_names
    if mechanism.type == "product" and len(mechanism.attributes) == width:
        return [attribute.name for attribute in mechanism.attributes]
    columns = case.request.population.columns
    if columns and columns.group and len(columns.group) == width:
        return columns.group
    return ["group"] if width == 1 else [f"attribute {at + 1}" for at in range(width)]


def _attribute_count(case: AuditCase) -> int:
    if own_attributes(case.request) is not None:  # The source then knows only those that are audited.
        return max(len(attribute_values(row)) for row in case.request.population.groups)
    widths = {len(name.split(NAME_SEPARATOR)) for name in case.data.source.groups}
    return widths.pop() if len(widths) == 1 else 1
