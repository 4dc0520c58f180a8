"""What every page shares: the templates, the date, and warnings in plain words."""

import datetime
import hashlib
from collections.abc import Collection, Iterable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from .... import __version__
from ....definitions.messages import READERS
from ....schemas.audit import Comparing
from ....schemas.common import Answer, Notice, wording_of
from ....schemas.encoding import canonical
from ...problems import Refusal
from ..trouble import accepted_codes
from .disclosure import Disclosure

if TYPE_CHECKING:
    from jinja2 import Environment, Template


class Page(NamedTuple):
    html: str
    warnings: list[Notice]
    """Of what it withholds, or shows of few people."""


def render(
    name: str, asked: Comparing, answer: Answer, disclosure: Disclosure, withheld: Collection[str], **facts: Any
) -> Page:
    """`withheld` has the groups some of whose figures are left out."""
    heading = disclosure.heading
    request_text = canonical(asked)
    warnings = disclosure.warnings(withheld)
    accepted = [*facts.pop("accepted", ()), *accepted_codes(asked, [*answer.warnings, *warnings])]
    shared = {
        "heading": heading,
        "date": date_of(heading.date),
        "version": __version__,
        "asked": asked,
        "result": answer,
        "summary": answer.summary,
        "columns": getattr(asked.population, "columns", None),
        "accepted": list(dict.fromkeys(accepted)),
        "small_cells": plain_warnings(warnings),
        "withholds": disclosure.withholds,
        "request_text": None if disclosure.withholds or heading.omit_request else request_text,
        "request_sha256": hashlib.sha256(request_text.encode()).hexdigest(),
    }
    return Page(template(name).render(shared | facts), warnings)


def template(name: str) -> "Template":
    return _environment().get_template(name)


def date_of(stated: str | None) -> datetime.date:
    return checked_date(stated, "/date") if stated else datetime.datetime.now(datetime.UTC).date()


def checked_date(text: str, pointer: str) -> datetime.date:
    try:
        return datetime.date.fromisoformat(text)
    except ValueError:
        raise Refusal(pointer, "out_of_range", "There is no such day. Write it as YYYY-MM-DD.") from None


def plain_warnings(warnings: Iterable[Notice]) -> list[str]:
    return list(dict.fromkeys(wording_of(warning).render(READERS) for warning in warnings))


@cache
def _environment() -> "Environment":
    import jinja2  # Only reports need it.

    loader = jinja2.PackageLoader(__name__.rpartition(".")[0])
    return jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
