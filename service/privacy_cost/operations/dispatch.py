"""Bytes in, bytes out: parse, validate, compute and serialise. The event loop, the pool's workers and the
command line all answer through here."""

import gc
from collections.abc import Callable
from typing import Any, NamedTuple

import jiter
import orjson
from pydantic import ValidationError

from ..schemas.routes import ROUTES
from . import audit, batch, choice, cost, curve, long_tail, plans, risk_parity
from .guard import REFUSED, as_refusal, strict_arithmetic
from .limits import Limits, group_count
from .problems import Json, problem
from .validation import validation_problem

_OPERATIONS: dict[str, Callable[[Any, Limits], Json]] = {
    "cost": cost.answer,
    "cost_batch": batch.answer,
    "curve": curve.answer,
    "audit": audit.answer,
    "plan_sample_size": plans.sample_size,
    "plan_epsilon": plans.epsilon,
    "plan_detectable_gap": plans.detectable_gap,
    "plan_power": plans.power,
    "compare_mechanisms": choice.compare,
    "design_mechanism": choice.design_mechanism,
    "risk_parity": risk_parity.answer,
    "long_tail": long_tail.answer,
}
_ALWAYS_HEAVY = frozenset({"cost_batch", "design_mechanism", "risk_parity", "long_tail"})
_LIGHT_GROUPS = 12
_LIGHT_CELLS = 5000


class Reply(NamedTuple):
    status: int
    body: bytes


class TooHeavy(Exception):
    """The request is valid, but would hold the event loop for more than a few milliseconds."""


def reply_with(document: Json, status: int = 200) -> Reply:
    return Reply(status, orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY))


def respond(route: str, body: bytes, limits: Limits, light_only: bool = False) -> Reply:
    # A batch makes a million objects and no cycles; scanning them would take longer than the work.
    paused = len(body) > 100_000 and gc.isenabled()
    if paused:
        gc.disable()
    try:
        return _respond(route, body, limits, light_only)
    finally:
        if paused:
            gc.enable()


def _respond(route: str, body: bytes, limits: Limits, light_only: bool) -> Reply:
    try:
        data = jiter.from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError as error:
        return reply_with(_unreadable(str(error)), 400)
    try:
        request = (batch.Envelope if route == "cost_batch" else ROUTES[route].request).model_validate(data)
    except ValidationError as error:
        return reply_with(validation_problem(error, data), 422)
    if light_only and _is_heavy(route, request):
        raise TooHeavy
    try:
        with strict_arithmetic():
            return reply_with(_OPERATIONS[route](request, limits))
    except REFUSED as error:
        return reply_with(as_refusal(error).problem(), 422)


def _unreadable(cause: str) -> Json:
    if "duplicate key" in cause:
        code, remedy = "duplicate_key", "Give each key once; parsers disagree on which would count."
    elif "recursion limit" in cause:
        code, remedy = "nested_too_deeply", "No request is nested this deeply."
    else:
        code, remedy = "invalid_json", "Send one JSON object in UTF-8, with no NaN or Infinity."
    detail = f"{cause[:1].upper()}{cause[1:300]}. {remedy}"
    return problem(400, code, detail, [{"pointer": "", "code": code, "message": detail}])


def _is_heavy(route: str, request: Any) -> bool:
    if route in _ALWAYS_HEAVY:
        return True
    groups = group_count(request.population, getattr(request, "mechanism", None))
    points = len(request.epsilons or request.gammas or "") if route == "curve" else 1
    return groups > _LIGHT_GROUPS or points * groups * groups > _LIGHT_CELLS
