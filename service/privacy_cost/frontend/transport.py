"""Getting a request answered, here or by a service."""

import json
import os
from typing import Any

from ..definitions.messages import Message, Spelling
from ..schemas import Problem
from ..schemas.common import Answer, FieldError, wording_of
from ..schemas.encoding import encoded
from ..schemas.routes import ROUTES
from .errors import QuestionError
from .options import QUESTIONS, Option


def ask(route: str, request: dict[str, Any], url: str | None = None) -> Answer | str:
    try:
        body = encoded(request)
    except (TypeError, ValueError) as error:
        raise QuestionError(
            "An option is not a finite number, a name or a list of those: {cause}", cause=error
        ) from None
    answer = _ask_here(route, body) if url is None else _ask_service(route, request, url)
    if isinstance(answer, Problem):
        # One option can fill several fields, each with the same fault.
        lines = {str(line): line for line in (_explained(error, route, json.loads(body)) for error in answer.errors)}
        raise QuestionError(Message.joined("\n", lines.values() or [Message("{detail}", detail=answer.detail)]))
    return answer


def _ask_here(route: str, body: str) -> Answer | str | Problem:
    from ..operations.dispatch import respond
    from ..operations.limits import Limits

    reply = respond(route, body.encode(), Limits())
    return ROUTES[route].decoded(reply.body) if reply.status == 200 else Problem.model_validate_json(reply.body)


def _ask_service(route: str, request: dict[str, Any], url: str) -> Answer | str | Problem:
    import httpx

    from ..client import Client, ServiceError

    try:
        with Client(url, api_key=os.environ.get("PRIVACY_COST_API_KEY")) as client:
            answer: Answer | str = getattr(client, route)(request)
            return answer
    except ServiceError as error:
        if error.problem.status == 401:
            raise QuestionError("The service needs a key. Put a valid one in PRIVACY_COST_API_KEY.") from None
        return error.problem
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise QuestionError(
            "The service at `url` did not answer: {cause}", cause=error or type(error).__name__
        ) from None


def _explained(error: FieldError, route: str, request: Any) -> Message:
    """The place is named by its option where it has one, and otherwise by its pointer."""
    inside = ""
    if route == "report" and (
        kind := next((one for one in ("monitor", "scores", "models", "audit") if request.get(one)), None)
    ):
        request, inside, route = request[kind], f"/{kind}", route if kind == "audit" else kind
    first, second, *_ = [*error.pointer.removeprefix(inside).split("/")[1:], "", ""]
    options = QUESTIONS[route].options
    inner = {"groups": "domain"}.get(second, second) if first in ("mechanism", "family") else None
    if first == "mechanism" and request["mechanism"].get("type") in ("transition_matrix", "product"):
        inner = None
    option: Option | None = options.get(inner or "") or (
        None if second and first == "mechanism" else options.get(first)
    )
    if (first, second) == ("population", "keyed_by") or first == "metrics":
        option = options.get("metric" if first == "metrics" else second)
    if option is not None:
        return Message("`{option}`: {cause}", option=option.name, cause=wording_of(error))
    return (
        Message("{place}: {cause}", place=error.pointer, cause=wording_of(error))
        if error.pointer
        else wording_of(error)
    )


def respell_warnings(answer: Answer, spelling: Spelling) -> None:
    for warning in answer.warnings:
        warning.message = wording_of(warning).render(spelling)
