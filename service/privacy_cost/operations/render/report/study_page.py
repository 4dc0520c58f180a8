"""One report for a study: a line for each question, and then each one's own report."""

import html
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ....definitions.messages import READERS
from ....schemas.common import Answer, wording_of
from ....schemas.study import Stopped, StudyResult
from .pages import date_of, template


class Section(NamedTuple):
    name: str
    verdict: str | None
    line: str
    body: str
    """HTML of our own making."""


def study_page(
    heading: Mapping[str, Any], result: StudyResult, verdicts: Mapping[str, str | None], pages: Mapping[str, str]
) -> str:
    """`pages` has the reports of those questions that have one."""
    sections = [
        _section(position, name, answer, verdicts[name], pages.get(name))
        for position, (name, answer) in enumerate(result.results.items(), 1)
    ]
    facts = {"title": heading.get("title") or "Fairness study", "date": date_of(heading.get("date"))}
    return template("study.html").render(facts, verdict=result.verdict, sections=sections)


def _section(position: int, name: str, answer: Answer | Stopped, verdict: str | None, page: str | None) -> Section:
    if isinstance(answer, Stopped):
        return Section(name, "stopped", wording_of(answer.error).render(READERS), "")
    if page is None:
        return Section(name, verdict, answer.summary, f"<h1>{html.escape(name)}</h1>{answer._repr_html_()}")
    # An answer's own summary may hold figures that its report withholds.
    (line,) = re.findall(r'<meta name="description" content="([^"]*)"', page)
    body = page.partition("<body>")[2].rpartition("</body>")[0]
    return Section(
        name, verdict, html.unescape(line), body.replace('<pre id="request"', f'<pre id="request-{position}"')
    )
