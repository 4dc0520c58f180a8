"""Failures of the HTTP exchange itself, as problem documents."""

from collections.abc import Mapping

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from ..definitions.errors import PrivacyCostError
from ..operations.dispatch import reply_with
from ..operations.problems import problem
from .sending import as_response

CLIENT_LEFT = 499


class HttpProblem(PrivacyCostError):
    def __init__(self, status: int, code: str, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.response = as_response(reply_with(problem(status, code, detail), status), headers)


async def routing_problem(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code == 405:
        allowed = (error.headers or {}).get("Allow", "GET")
        code = "method_not_allowed"
        detail = f"This route takes {allowed}, not {request.method}."
    else:
        code = "not_found"
        detail = "There is nothing at this path. /docs lists the routes."
    return HttpProblem(error.status_code, code, detail, error.headers).response
