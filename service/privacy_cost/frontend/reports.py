"""The request for a report, and the answers that the report shows."""

import os
import warnings
from pathlib import Path
from typing import Any, cast

from ..definitions.messages import Spelling
from ..definitions.verdicts import table_title
from ..schemas import AuditResult, ReportRequest
from ..schemas.common import Answer
from ..tables import TableWarning
from ..tables.engine import Progress
from ..tables.populations import SplitAtMedian
from .data import Given, Json, aggregation_from, among, names_columns, opened, with_defaults
from .options import PAGE
from .requests import request_from
from .transport import ask


def report_request(route: str, data: Any, given: Given, spelling: Spelling, progress: Progress | None = None) -> Json:
    """What the reader noted of the table goes into the report too."""
    page: Json = {}
    if names_columns(given):
        named = route == "audit" and "patterns" not in given and given.get("group")
        page = {"attribute_names": named} if named else {}
        completed = with_defaults(route, {"group": None, "keyed_by": "true_group", **given})
        page["outcome"] = aggregation_from(completed).in_words()
        page |= {"data_source": f"The file {Path(data).name}."} if isinstance(data, str | os.PathLike) else {}
    elif not isinstance(data, list | tuple):
        data = data if route == "monitor" and data != "-" else opened(data, with_defaults(route, given))
        for kind in ("audit", "monitor", "scores", "models") if isinstance(data, dict) else ():
            if data.get(kind):
                page, route, data = data, kind, data[kind]
                break
    with warnings.catch_warnings(record=True) as noted:
        warnings.simplefilter("always", TableWarning)
        asked = request_from(route, data, given, progress)
    for one in noted:
        warnings.warn(one.message, stacklevel=2)
    if isinstance(population := asked.get("population"), SplitAtMedian) and not given.get("below"):
        page["median_score"] = population.median
    page |= among(given, PAGE)
    of_table = [one.message.wording.render(spelling)[:2000] for one in noted if isinstance(one.message, TableWarning)]
    notes = [*page.get("notes", ()), *of_table]
    return page | {route: asked, "notes": list(dict.fromkeys(notes))[:50] or None}


def answers_in(report: Json, url: str | None) -> list[tuple[str, Answer]]:
    """Each table's title and audit, or the one answer of another route. The report must have been accepted."""
    from ..operations.limits import Limits
    from ..operations.render.report.disclosure import disclosure_warnings
    from ..operations.routes.report import report_warnings, table_audits

    request = ReportRequest.model_validate(report)
    for route in ("monitor", "scores", "models"):
        if report.get(route):
            answer = cast(Answer, ask(route, report[route], url))
            answer.warnings += disclosure_warnings(request)
            return [(route, answer)]
    tables = table_audits(request, Limits())
    answers = [
        (table_title(names), cast(AuditResult, ask("audit", audit.model_dump(exclude_none=True), url)))
        for names, audit in tables
    ]
    for _, result in answers:
        result.warnings += report_warnings(request, tables[-1][0], result)
    return [*answers]
