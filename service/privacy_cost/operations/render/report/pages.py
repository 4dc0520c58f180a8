"""What every page shares: the templates, the date, and warnings in plain words."""

import datetime
import re
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from .... import __version__
from ....schemas.common import Notice
from ....schemas.report import Heading
from ...problems import Refusal

if TYPE_CHECKING:
    from jinja2 import Environment

_FOR_PROGRAMMERS = re.compile(r"`\w+`|\s--[a-z]")


def render(template: str, heading: Heading, **facts: Any) -> str:
    try:
        date = datetime.date.fromisoformat(heading.date) if heading.date else datetime.datetime.now(datetime.UTC).date()
    except ValueError:
        raise Refusal("/date", "out_of_range", "There is no such day. Write it as YYYY-MM-DD.") from None
    return _environment().get_template(template).render(heading=heading, date=date, version=__version__, **facts)


def plain_warnings(warnings: Iterable[Notice]) -> list[str]:
    """Each once, and without the sentences that tell a programmer which field to set."""
    plain = []
    for warning in warnings:
        first, *rest = re.split(r"(?<=[a-z\]']\.) (?=[A-Z`])", warning.message)
        plain.append(" ".join([first, *(sentence for sentence in rest if not _FOR_PROGRAMMERS.search(sentence))]))
    return list(dict.fromkeys(plain))


@cache
def _environment() -> "Environment":
    import jinja2  # Only reports need it.

    loader = jinja2.PackageLoader(__name__.rpartition(".")[0])
    return jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
