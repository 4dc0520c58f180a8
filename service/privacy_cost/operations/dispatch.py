"""Bytes in, bytes out: parse, validate, compute and serialise. The event loop, the pool's workers and the
command line all answer through here."""

import gc
from collections.abc import Callable
from typing import Any, NamedTuple

import jiter
from pydantic import ValidationError

from ..schemas.common import Answer
from ..schemas.fields import Request
from ..schemas.routes import ROUTES
from .convert.validation import validation_problem
from .limits import Limits, group_count
from .problems import Json, Refusal, problem, serialise
from .refusals import REFUSED, as_refusal, strict_arithmetic
from .routes import (
    audit,
    batch,
    choice,
    cost,
    curve,
    long_tail,
    monitor,
    plans,
    read,
    report,
    risk_parity,
    scores,
    whom_to_ask,
)
from .routes.stacking import answer_each

OPERATIONS: dict[str, Callable[[Any, Limits], Answer | bytes]] = {
    "cost": cost.answer,
    "cost_batch": batch.costs,
    "curve": curve.answer,
    "audit": audit.answer,
    "audit_batch": batch.audits,
    "monitor": monitor.answer,
    "scores": scores.answer,
    "report": report.answer,
    "read": read.answer,
    "plan_sample_size": plans.sample_size,
    "plan_epsilon": plans.epsilon,
    "plan_detectable_gap": plans.detectable_gap,
    "plan_power": plans.power,
    "plan_whom_to_ask": whom_to_ask.answer,
    "compare_mechanisms": choice.compare,
    "design_mechanism": choice.design_mechanism,
    "risk_parity": risk_parity.answer,
    "long_tail": long_tail.answer,
}
_ALWAYS_HEAVY = frozenset(
    {
        "cost_batch",
        "audit_batch",
        "monitor",
        "scores",
        "report",
        "plan_epsilon",
        "plan_detectable_gap",
        "plan_whom_to_ask",
        "design_mechanism",
        "risk_parity",
        "long_tail",
    }
)
# So many groups and rows take a few milliseconds. Audits and plans search, and so get far fewer than a cost.
_LIGHT_GROUPS = {"cost": 12, "curve": 12, "compare_mechanisms": 12}
_LIGHT_GROUPS_OTHERWISE, _LIGHT_ROWS, _LIGHT_TEXT = 4, 64, 4000
_LIGHT_CELLS = 5000
_SLOW_OPTIONS = ("segments", "metrics", "answering")


class Reply(NamedTuple):
    status: int
    body: bytes


def reply_with(document: Json, status: int = 200) -> Reply:
    return Reply(status, serialise(document))


def respond(route: str, body: bytes, limits: Limits) -> Reply:
    # A batch makes a million objects and no cycles; scanning them would take longer than the work.
    paused = len(body) > 100_000 and gc.isenabled()
    if paused:
        gc.disable()
    try:
        data = _parsed(body)
        return data if isinstance(data, Reply) else _computed(route, data, limits)
    finally:
        if paused:
            gc.enable()


def respond_if_light(route: str, body: bytes, limits: Limits) -> Reply | None:
    """None for a valid request that would hold the event loop for more than a few milliseconds."""
    data = _parsed(body)
    if isinstance(data, Reply):
        return data
    if not _is_heavy(route, data):
        return _computed(route, data, limits)
    request = _validated(route, data)
    return request if isinstance(request, Reply) else None


def respond_to_light_costs(bodies: list[bytes], limits: Limits) -> list[Reply | None]:
    """`respond_if_light` for several cost requests, computed together."""
    if len(bodies) == 1:
        return [respond_if_light("cost", bodies[0], limits)]
    parsed = enumerate(map(_parsed, bodies))
    light = {index: data for index, data in parsed if not (isinstance(data, Reply) or _is_heavy("cost", data))}
    with strict_arithmetic():
        answers = {index: one for index, one in answer_each(light, limits, "") if isinstance(one, bytes)}
    return [
        Reply(200, answers[index]) if index in answers else respond_if_light("cost", body, limits)
        for index, body in enumerate(bodies)
    ]


def _parsed(body: bytes) -> Any:
    """The JSON, or the reply that refuses it."""
    try:
        return jiter.from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError as error:
        return reply_with(_unreadable(str(error)), 400)


def _validated(route: str, data: Any) -> Request | Reply:
    try:
        return (batch.Envelope if route.endswith("_batch") else ROUTES[route].request).model_validate(data)
    except ValidationError as error:
        return reply_with(validation_problem(error, data), 422)


def _computed(route: str, data: Any, limits: Limits) -> Reply:
    request = _validated(route, data)
    if isinstance(request, Reply):
        return request
    try:
        with strict_arithmetic():
            answer = OPERATIONS[route](request, limits)
        return Reply(200, answer if isinstance(answer, bytes) else answer.as_json())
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
    return problem(400, code, detail, [Refusal("", code, "{detail}", detail=detail).entry()])


def _is_heavy(route: str, data: Any) -> bool:
    if route == "read":
        return isinstance(data, dict) and len(str(data.get("text"))) > _LIGHT_TEXT
    if route in _ALWAYS_HEAVY or not (groups := group_count(data)):
        return route in _ALWAYS_HEAVY
    population = data["population"] if isinstance(data.get("population"), dict) else {}
    values, rows = data.get("epsilons") or data.get("gammas"), population.get("groups")
    points, rows = (len(one) if isinstance(one, list) else 1 for one in (values, rows))
    return bool(
        groups > _LIGHT_GROUPS.get(route, _LIGHT_GROUPS_OTHERWISE)
        or points * groups * groups > _LIGHT_CELLS
        or rows > _LIGHT_ROWS
        or any(map(data.get, _SLOW_OPTIONS))
        or population.get("proxy_groups")
        or data.get("objective") == "verdict"
        or (route != "cost" and _is_slow_to_search(data, population))
    )


def _is_slow_to_search(data: Json, population: Json) -> bool:
    kinds = [part.get("type") for part in (data.get("mechanism"), data.get("family")) if isinstance(part, dict)]
    return "central" in kinds or population.get("metric") == "equalized_odds" or data.get("compare_to") == "highest"
