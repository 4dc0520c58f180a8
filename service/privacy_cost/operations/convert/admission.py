"""What every request passes before any work starts: its schema, and the limits on its size."""

from typing import Any, NamedTuple

from ...schemas.routes import ROUTES, Envelope
from ..limits import Limits
from ..work import Work, estimate
from .validation import validated


class Admitted(NamedTuple):
    request: Any
    work: Work


def admit(route: str, data: Any, limits: Limits) -> Admitted:
    request = validated(Envelope if route.endswith("_batch") else ROUTES[route].request, data)
    work = estimate(route, request, limits)
    work.check()
    return Admitted(request, work)
