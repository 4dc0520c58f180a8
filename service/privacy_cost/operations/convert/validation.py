"""What every request passes before any work starts: its schema, and the limits on its size.

pydantic's errors become errors that point into the request and say how to mend it.
"""

from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from ...schemas.errors import explain
from ...schemas.fields import Request
from ...schemas.routes import ROUTES, Envelope
from ..limits import Limits
from ..problems import MAX_LISTED_ERRORS, Json, Refusal, invalid_request, pointer_token
from ..work import Work, estimate

Model = TypeVar("Model", bound=Request)


_NO_MECHANISM = "Add `mechanism`. If the answers are only incomplete, and not randomized, its type is `none`."


class InvalidRequest(Refusal):
    """A request that does not fit its schema, perhaps in several places."""

    def __init__(self, error: ValidationError, data: object) -> None:
        super().__init__("", "invalid_request", "The request does not fit its schema.")
        self._error = error
        self._data = data

    def problem(self, prefix: str = "") -> Json:
        return _problem(self._error, self._data, prefix)


def validated(model: type[Model], data: object) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InvalidRequest(error, data) from None


def _problem(error: ValidationError, data: object, prefix: str) -> Json:
    details = error.errors(include_url=False, include_input=False)[:MAX_LISTED_ERRORS]
    # A misspelt field also shows as a missing one, and the misspelling is the cause.
    details.sort(key=lambda detail: detail["type"] != "extra_forbidden")
    errors: list[Json] = []
    for detail in details:
        code, message = explain(detail, with_hint=len(errors) < 2 and not prefix)
        lacks_a_mechanism = code == "missing_field" and detail["loc"] == ("mechanism",)
        if lacks_a_mechanism and isinstance(data, dict) and data.get("response_rates"):
            message = _NO_MECHANISM
        pointer = _pointer(detail["loc"], data) + ("/type" if detail["type"].startswith("union_tag") else "")
        errors.append(Refusal(pointer, code, message).entry(prefix))
    return invalid_request(errors, error.error_count())


def _pointer(location: tuple[int | str, ...], node: Any) -> str:
    """The location without the tags that pydantic puts after each union."""
    pointer = ""
    tag_due = False
    for index, part in enumerate(location):
        if tag_due and index < len(location) - 1 and isinstance(node, dict) and node.get("type") == part:
            tag_due = False
            continue
        # pydantic goes on past the data, to blame an object's key or to name a member of the period's union.
        if part == "[key]" or pointer.endswith("/period"):
            break
        pointer += pointer_token(part)
        tag_due = part in ("mechanism", "population")
        node = _child(node, part)
    return pointer


def _child(node: Any, key: int | str) -> Any:
    if isinstance(node, list):
        return node[int(key)]
    return node.get(key) if isinstance(node, dict) else None


class Admitted(NamedTuple):
    request: Any
    work: Work


def admit(route: str, data: Any, limits: Limits) -> Admitted:
    request = validated(Envelope if route.endswith("_batch") else ROUTES[route].request, data)
    work = estimate(route, request, limits)
    work.check()
    return Admitted(request, work)
