"""Failures of the HTTP exchange itself, as problem documents."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from ..operations.dispatch import reply_with
from ..operations.problems import problem
from .sending import PROBLEM_JSON, Headers


class HttpProblem(Exception):
    def __init__(self, status: int, code: str, detail: str, headers: Headers = ()) -> None:
        super().__init__(detail)
        self.reply, self.headers = reply_with(problem(status, code, detail), status), headers


async def routing_problem(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code == 405:
        allowed = (error.headers or {}).get("Allow", "GET")
        code, detail = "method_not_allowed", f"This route takes {allowed}, not {request.method}."
    else:
        code, detail = "not_found", "There is nothing at this path. /docs lists the routes."
    body = reply_with(problem(error.status_code, code, detail)).body
    return Response(body, error.status_code, error.headers, PROBLEM_JSON)
