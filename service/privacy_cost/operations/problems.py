"""Problem documents (RFC 9457)."""

from typing import Any, TypeAlias

import orjson

from ..definitions.errors import PrivacyCostError
from ..definitions.messages import Message
from ..schemas.common import message_fields

Json: TypeAlias = dict[str, Any]

MAX_LISTED_ERRORS = 20
_KINDS = {
    400: ("unreadable-json", "The body is not readable JSON"),
    401: ("unauthorized", "A valid key is needed"),
    404: ("not-found", "No such route"),
    405: ("method-not-allowed", "The route does not take this method"),
    408: ("request-timeout", "The request came too slowly"),
    413: ("body-too-large", "The body is too large"),
    415: ("unsupported-media-type", "The body must be JSON"),
    422: ("invalid-request", "The request cannot be answered"),
    431: ("head-too-large", "The request's head is too large"),
    500: ("internal-error", "The service failed"),
    503: ("unavailable", "The service cannot take this request now"),
}


def serialise(document: object) -> bytes:
    return orjson.dumps(document)


def problem(status: int, code: str, detail: str, errors: list[Json] | None = None) -> Json:
    kind, title = _KINDS.get(status, _KINDS[400])
    return {
        "type": f"urn:privacy-cost:problem:{kind}",
        "title": title,
        "status": status,
        "detail": detail,
        "code": code,
        "errors": errors or [],
    }


def invalid_request(errors: list[Json], count: int = 1) -> Json:
    first = errors[0]
    detail = f"{first['pointer']}: {first['message']}" if first["pointer"] else first["message"]
    if count > 1:
        detail += f" There are {count:,} errors; {min(count, len(errors))} are listed."
    return problem(422, first["code"], detail, errors)


class Refusal(PrivacyCostError):
    """A request that has no right answer, and the place in it that is to blame."""

    def __init__(self, pointer: str, code: str, message: str | Message, /, **parameters: object) -> None:
        super().__init__(message, **parameters)
        self.pointer = pointer
        self.code = code

    def entry(self, prefix: str = "") -> Json:
        return {"pointer": prefix + self.pointer, **message_fields(self.code, self.wording)}

    def problem(self, prefix: str = "") -> Json:
        return invalid_request([self.entry(prefix)])


def pointer_token(key: str | int) -> str:
    return "/" + str(key).replace("~", "~0").replace("/", "~1")
