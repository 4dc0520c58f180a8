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
    from jinja2 import Environment


class Page(NamedTuple):
    html: str
    warnings: list[Notice]
    """Of what it withholds, or shows of few people."""


def render(
    template: str, asked: Comparing, answer: Answer, disclosure: Disclosure, withheld: Collection[str], **facts: Any
) -> Page:
    """`withheld` has the groups some of whose figures are left out."""
    heading = disclosure.heading
    date = checked_date(heading.date, "/date") if heading.date else datetime.datetime.now(datetime.UTC).date()
    request_text = canonical(asked)
    warnings = disclosure.warnings(withheld)
    accepted = [*facts.pop("accepted", ()), *accepted_codes(asked, [*answer.warnings, *warnings])]
    shared = {
        "heading": heading,
        "date": date,
        "version": __version__,
        "asked": asked,
        "result": answer,
        "columns": getattr(asked.population, "columns", None),
        "accepted": list(dict.fromkeys(accepted)),
        "small_cells": plain_warnings(warnings),
        "withholds": disclosure.withholds,
        "request_text": None if disclosure.withholds or heading.omit_request else request_text,
        "request_sha256": hashlib.sha256(request_text.encode()).hexdigest(),
    }
    return Page(_environment().get_template(template).render(shared | facts), warnings)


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
