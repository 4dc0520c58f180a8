"""Bytes in, bytes out: parse, validate, compute and serialise. The event loop, the pool's workers and the
command line all answer through here."""

import gc
from collections.abc import Callable
from typing import Any, NamedTuple

import jiter

from ..schemas import ReportRequest
from ..schemas.audit import Comparing
from ..schemas.common import Answer, People
from ..schemas.fields import Request
from .batching import Batch
from .convert.validation import Admitted, admit
from .limits import Limits
from .problems import Json, Refusal, problem, serialise
from .refusals import strict_arithmetic, strict_refusals
from .render.trouble import complete_summary
from .routes import (
    audit,
    batch,
    choice,
    cost,
    curve,
    long_tail,
    models,
    monitor,
    plans,
    read,
    report,
    risk_parity,
    scores,
    training,
    whom_to_ask,
)
from .work import estimate

OPERATIONS: dict[str, Callable[[Any, Limits], Answer | bytes]] = {
    "cost": cost.answer,
    "cost_batch": batch.costs,
    "curve": curve.answer,
    "audit": audit.answer,
    "audit_batch": batch.audits,
    "monitor": monitor.answer,
    "scores": scores.answer,
    "models": models.answer,
    "report": report.answer,
    "read": read.answer,
    "plan_sample_size": plans.sample_size,
    "plan_epsilon": plans.epsilon,
    "plan_detectable_gap": plans.detectable_gap,
    "plan_power": plans.power,
    "plan_whom_to_ask": whom_to_ask.answer,
    "plan_training": training.answer,
    "compare_mechanisms": choice.compare,
    "design_mechanism": choice.design_mechanism,
    "risk_parity": risk_parity.answer,
    "long_tail": long_tail.answer,
}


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
        admitted = _admitted(route, body, limits)
        return admitted if isinstance(admitted, Reply) else _computed(route, admitted.request, limits)
    finally:
        if paused:
            gc.enable()


def respond_if_light(route: str, body: bytes, limits: Limits) -> Reply | None:
    """None for a valid request that would hold the event loop for more than a few milliseconds."""
    admitted = _admitted(route, body, limits)
    if isinstance(admitted, Reply):
        return admitted
    return _computed(route, admitted.request, limits) if admitted.work.is_light else None


def respond_to_light_costs(bodies: list[bytes], limits: Limits) -> list[Reply | None]:
    """`respond_if_light` for several cost requests, computed together."""
    admitted = [_admitted("cost", body, limits) for body in bodies]
    replies = [entry if isinstance(entry, Reply) else None for entry in admitted]
    light = {
        at: entry.request for at, entry in enumerate(admitted) if isinstance(entry, Admitted) and entry.work.is_light
    }
    with strict_arithmetic():
        answers = cost.answer_each(Batch(light), limits).map(Answer.as_json)
    for position, answer in answers.items.items():
        replies[position] = Reply(200, answer)
    for position, refusal in answers.refusals.items():
        replies[position] = reply_with(refusal.problem(), 422)
    return replies


def compute(route: str, request: Request, limits: Limits) -> bytes:
    """For a caller in this process, which has validated its request. It raises a `Refusal`."""
    with strict_refusals():
        estimate(route, request, limits).check()
        return _answered(route, request, limits)


def compute_report(request: ReportRequest, limits: Limits) -> report.Report:
    with strict_refusals():
        estimate("report", request, limits).check()
        return report.build(request, limits)


def _answered(route: str, request: Request, limits: Limits) -> bytes:
    answer = OPERATIONS[route](request, limits)
    if isinstance(answer, bytes):
        return answer
    # Costs and audits state it themselves, since they also come in batches and reports.
    if isinstance(request, People) and route != "cost" and not isinstance(request, Comparing):
        complete_summary(answer, request)
    return answer.as_json()


def _admitted(route: str, body: bytes, limits: Limits) -> Admitted | Reply:
    """The request, or the reply that refuses it before any work is done."""
    try:
        data = jiter.from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError as error:
        return reply_with(_unreadable(str(error)), 400)
    try:
        return admit(route, data, limits)
    except Refusal as refusal:
        return reply_with(refusal.problem(), 422)


def _computed(route: str, request: Request, limits: Limits) -> Reply:
    try:
        with strict_refusals():
            return Reply(200, _answered(route, request, limits))
    except Refusal as refusal:
        return reply_with(refusal.problem(), 422)


def _unreadable(cause: str) -> Json:
    if "duplicate key" in cause:
        code = "duplicate_key"
        remedy = "Give each key once; parsers disagree on which would count."
    elif "recursion limit" in cause:
        code = "nested_too_deeply"
        remedy = "No request is nested this deeply."
    else:
        code = "invalid_json"
        remedy = "Send one JSON object in UTF-8, with no NaN or Infinity."
    detail = f"{cause[:1].upper()}{cause[1:300]}. {remedy}"
    return problem(400, code, detail, [Refusal("", code, "{detail}", detail=detail).entry()])
