"""What every page shares: the templates, the date, and warnings in plain words."""

import datetime
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from .... import __version__
from ....definitions.messages import FieldSpelling
from ....schemas.common import Notice, wording_of
from ....schemas.report import Heading
from ...problems import Refusal

if TYPE_CHECKING:
    from jinja2 import Environment
from .disclosure import tiny_rows


def render(template: str, heading: Heading, **facts: Any) -> str:
    date = checked_date(heading.date, "/date") if heading.date else datetime.datetime.now(datetime.UTC).date()
    return (
        _environment()
        .get_template(template)
        .render(heading=heading, date=date, version=__version__, tiny_rows=tiny_rows, **facts)
    )


def checked_date(text: str, pointer: str) -> datetime.date:
    try:
        return datetime.date.fromisoformat(text)
    except ValueError:
        raise Refusal(pointer, "out_of_range", "There is no such day. Write it as YYYY-MM-DD.") from None


class _ForReaders(FieldSpelling):
    """A report's reader can set no option, and so gets no advice that names one."""

    def option(self, name: str, value: str) -> str:
        return f"“{name.replace('_', ' ')}”"

    def lacks(self, name: str) -> bool:
        return True


def plain_warnings(warnings: Iterable[Notice]) -> list[str]:
    return list(dict.fromkeys(wording_of(warning).render(_ForReaders()) for warning in warnings))


@cache
def _environment() -> "Environment":
    import jinja2  # Only reports need it.

    loader = jinja2.PackageLoader(__name__.rpartition(".")[0])
    return jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
