"""Failures of the HTTP exchange itself, as problem documents."""

from collections.abc import Sequence

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Send

from ..operations.dispatch import Reply, reply_with
from ..operations.problems import problem

PROBLEM_JSON = "application/problem+json"
Headers = Sequence[tuple[bytes, bytes]]
_JSON_TYPE, _PROBLEM_TYPE = (b"content-type", b"application/json"), (b"content-type", PROBLEM_JSON.encode())


class HttpProblem(Exception):
    def __init__(self, status: int, code: str, detail: str, headers: Headers = ()) -> None:
        super().__init__(detail)
        self.reply, self.headers = reply_with(problem(status, code, detail), status), headers


async def send_reply(send: Send, reply: Reply, headers: Headers = ()) -> None:
    kind = _JSON_TYPE if reply.status == 200 else _PROBLEM_TYPE
    start = [kind, (b"content-length", b"%d" % len(reply.body)), *headers]
    await send({"type": "http.response.start", "status": reply.status, "headers": start})
    await send({"type": "http.response.body", "body": reply.body})


async def routing_problem(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code == 405:
        allowed = (error.headers or {}).get("Allow", "GET")
        code, detail = "method_not_allowed", f"This route takes {allowed}, not {request.method}."
    else:
        code, detail = "not_found", "There is nothing at this path. /docs lists the routes."
    body = reply_with(problem(error.status_code, code, detail)).body
    return Response(body, error.status_code, error.headers, PROBLEM_JSON)
