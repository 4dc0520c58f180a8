"""Getting a request answered, here or by a service, and putting a refusal in the options' terms."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from ..definitions.errors import QuestionError
from ..definitions.messages import Message
from ..operations.convert import validation
from ..operations.problems import Refusal
from ..schemas import Problem
from ..schemas.common import FieldError, wording_of
from ..schemas.fields import Request
from ..schemas.routes import AnswerT, Route
from ..tables.rows import Json
from .options import Question

RequestT = TypeVar("RequestT", bound=Request)
_REPORTED = ("audit", "monitor", "scores", "models")


def validated(question: Question, model: type[RequestT], document: Json) -> RequestT:
    with refusals_as_errors(question):
        return validation.validated(model, document)


def send(question: Question, route: Route[Any, AnswerT], request: Request, url: str | None) -> AnswerT:
    if url is not None:
        return _send_to_service(question, route, request, url)
    from ..operations.dispatch import compute
    from ..operations.limits import Limits

    with refusals_as_errors(question):
        return route.decoded(compute(route.name, request, Limits()))


@contextmanager
def refusals_as_errors(question: Question) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise _error_from(question, Problem.model_validate(refusal.problem())) from None


def _send_to_service(question: Question, route: Route[Any, AnswerT], request: Request, url: str) -> AnswerT:
    import httpx

    from ..client import Client, ServiceError

    try:
        with Client(url, api_key=os.environ.get("PRIVACY_COST_API_KEY")) as client:
            answer: AnswerT = getattr(client, route.name)(request)
            return answer
    except ServiceError as error:
        if error.problem.status == 401:
            raise QuestionError("The service needs a key. Put a valid one in PRIVACY_COST_API_KEY.") from None
        raise _error_from(question, error.problem) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error) or type(error).__name__
        raise QuestionError("The service at `url` did not answer: {cause}", cause=cause) from None


def _error_from(question: Question, problem: Problem) -> QuestionError:
    lines = [_explained(question, error) for error in problem.errors] or [Message("{detail}", detail=problem.detail)]
    # One option can fill several fields, each with the same fault.
    distinct = {str(line): line for line in lines}
    error = QuestionError(Message.joined("\n", distinct.values()))
    error.code = problem.code
    return error


def _explained(question: Question, error: FieldError) -> Message:
    """The place is named by its option where it has one, and otherwise by its pointer."""
    option = _option_at(error.pointer)
    if option == "metrics" and option not in question.options:
        option = "metric"
    if option in question.options:
        return Message("`{option}`: {cause}", option=option, cause=wording_of(error))
    if error.pointer:
        return Message("{place}: {cause}", place=error.pointer, cause=wording_of(error))
    return wording_of(error)


def _option_at(pointer: str) -> str | None:
    parts = pointer.split("/")[1:]
    if parts and parts[0] in _REPORTED:
        del parts[0]
    match parts:
        case ["mechanism" | "family", "groups", *_]:
            return "domain"
        case ["mechanism" | "family", "attributes" | "matrix" | "reports", *_]:
            return None
        case ["mechanism" | "family", "type"]:
            return "mechanism"
        case ["population", "controls", *_]:
            return "control"
        case ["mechanism" | "family", field, *_] | ["population", "keyed_by" as field] | [field, *_]:
            return field
    return None
