"""A question's answer or its report, with the warnings of its table."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from ..definitions.messages import READERS, Spelling
from ..definitions.names import listing
from ..definitions.verdicts import gravest
from ..schemas import ReportRequest, routes
from ..schemas.common import Answer, Notice, wording_of
from ..schemas.routes import Envelope
from ..tables.engine import Progress
from ..tables.rows import Json, Reading
from .inputs import aggregation_of, read_input
from .options import QUESTIONS, Options, Question
from .requests import build_request
from .sending import refusals_as_errors, send, validated

_IN_EVERY_REPORT = ("no_group", "rows_left_out")
_MOST_NOTES = 50
_LONGEST_NOTE = 2000


class Answered(NamedTuple):
    answer: Answer
    table_warnings: list[Notice]
    """They are among the answer's too."""


class Reported(NamedTuple):
    page: str
    verdict: str | None
    answers: dict[str, Answer]
    """By the title of their tables. A service sends only the page, so with `url` an audit has none."""
    table_warnings: list[Notice]


def answer_question(question: Question, data: Any, options: Options, progress: Progress | None = None) -> Answered:
    assert question.route is not None
    if question.route is routes.AUDIT_BATCH:
        content = read_input(question, data, options)
        batch = validated(question, Envelope, content.population if isinstance(content, Reading) else content)
        return Answered(send(question, question.route, batch, options.url), [])
    request, warnings, _ = build_request(question, data, options, progress)
    return with_table_warnings(send(question, question.route, request, options.url), warnings)


def with_table_warnings(answer: Answer, table_warnings: list[Notice]) -> Answered:
    """Many files can give the same one, and so can the service."""
    distinct = list({warning.message: warning for warning in table_warnings}.values())
    answer.warnings = distinct + [warning for warning in answer.warnings if warning not in distinct]
    return Answered(answer, distinct)


def respell_warnings(answer: Answer, spelling: Spelling) -> None:
    for warning in (*answer.warnings, *(getattr(answer, "withheld", None) or ())):
        warning.message = wording_of(warning).render(spelling)


def write_report(question: Question, data: Any, options: Options, progress: Progress | None = None) -> Reported:
    """What the reader noted of the table goes into the report's notes."""
    subject, data, heading = _subject_of(question, data, options)
    assert subject.route is not None
    request, table_warnings, median = build_request(subject, data, options, progress)
    if median is not None and not options.below:
        heading["median_score"] = median
    heading |= options.values_of(question.page_fields)
    remarks = [
        wording_of(warning).render(READERS)[:_LONGEST_NOTE]
        for warning in table_warnings
        if warning.code not in _IN_EVERY_REPORT
    ]
    notes = list(dict.fromkeys([*(heading.get("notes") or ()), *remarks]))[:_MOST_NOTES]
    report = validated(question, ReportRequest, heading | {subject.route.name: request, "notes": notes or None})
    if options.url is None:
        page, answers = _build_here(question, report)
        verdict = gravest(getattr(answer, "verdict", None) for answer in answers.values())
        return Reported(page, verdict, answers, table_warnings)
    page = send(question, routes.REPORT, report, options.url)
    stated = re.search(r'<meta name="verdict" content="(pass|fail|inconclusive)"', page)
    answers = {} if question.name == "report" else {"": send(question, subject.route, request, options.url)}
    return Reported(page, stated[1] if stated else None, answers, table_warnings)


def _subject_of(question: Question, data: Any, options: Options) -> tuple[Question, Any, Json]:
    """The question that the report is about, its data, and the heading that those suggest."""
    if options.names_columns:
        heading: Json = {"outcome": aggregation_of(question, options).in_words()}
        if question.name == "report" and options.group and not options.patterns:
            heading["attribute_names"] = options.group
        if isinstance(data, str | os.PathLike):
            heading["data_source"] = f"The file {Path(data).name}."
        elif isinstance(data, list) and all(isinstance(part, str | os.PathLike) for part in data):
            heading["data_source"] = f"The files {listing([Path(part).name for part in data])}."
        return question, data, heading
    # A monitor's files may be dated by their names, so they stay files.
    if isinstance(data, list | tuple) or (question.name == "monitor" and isinstance(data, str | os.PathLike)):
        return question, data, {}
    content = read_input(question, data, options)
    for name in ("audit", "monitor", "scores", "models"):
        if isinstance(content, dict) and content.get(name):
            return QUESTIONS[name], content[name], content
    return question, content, {}


def _build_here(question: Question, request: ReportRequest) -> tuple[str, dict[str, Answer]]:
    from ..operations.dispatch import compute_report
    from ..operations.limits import Limits

    with refusals_as_errors(question):
        return compute_report(request, Limits())
