"""What every request passes before any work starts: its schema, and the limits on its size."""

from typing import Annotated, Any, NamedTuple

from pydantic import Field

from ...schemas.fields import MAX_SCENARIOS, Request
from ...schemas.routes import ROUTES
from ..limits import Limits
from ..work import Work, estimate
from .validation import validated


class Envelope(Request):
    """A batch whose scenarios are not validated yet, since each must be able to fail alone."""

    scenarios: Annotated[list[Any], Field(min_length=1, max_length=MAX_SCENARIOS)]


class Admitted(NamedTuple):
    request: Any
    work: Work


def admit(route: str, data: Any, limits: Limits) -> Admitted:
    request = validated(Envelope if route.endswith("_batch") else ROUTES[route].request, data)
    work = estimate(route, data, limits)
    work.check()
    return Admitted(request, work)
