"""The computing routes, on a FastAPI router."""

import inspect
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic.json_schema import SkipJsonSchema
from starlette.types import Receive, Scope, Send

from ..schemas.routes import COST, ROUTES, Route
from .admission import UNTIL_SENT, Admission
from .examples import COST_EXAMPLES, EXAMPLES
from .sending import PROBLEM_JSON
from .settings import Settings
from .telemetry import Telemetry

_DOCUMENTED_KEY = HTTPBearer(
    scheme_name="bearerKey", description="Needed only if the service was started with keys.", auto_error=False
)
_FAILURES = {
    400: "The body is not readable JSON, repeats a key or is nested too deeply.",
    401: "The service has keys, and the request has none of them.",
    408: "The body did not arrive before the deadline.",
    413: "The body is too large.",
    415: "The body is not `application/json`.",
    422: "Something else is wrong with the request; `errors` says where, and how to mend it.",
    503: "The heavy routes are full, or the work was cut short. Try again after `Retry-After`.",
}


def create_router(settings: Settings | None = None) -> APIRouter:
    """The `/v1` routes with their own limits, keys and pool, for `include_router`."""
    return router_for(Admission(settings or Settings(), Telemetry()))


def router_for(admission: Admission) -> APIRouter:
    router = APIRouter(route_class=_UnparsedRoute, responses=_failures())
    for route in ROUTES.values():
        _add(router, route, admission)
    return router


def _add(router: APIRouter, route: Route[Any, Any], admission: Admission) -> None:
    is_page = route.answer is str
    examples: dict[str, Any] = {"example": EXAMPLES[route.name]}
    if route is COST:
        examples = {
            "examples": {key: {"summary": title, "value": example} for key, (title, example) in COST_EXAMPLES.items()}
        }

    @router.post(
        route.path,
        name=route.name,
        operation_id=route.name,
        tags=[route.tag],
        summary=route.summary,
        description=inspect.getdoc(route.request),
        response_model=None if is_page else route.answer,
        response_class=HTMLResponse if is_page else JSONResponse,
        response_description="One self-contained page." if is_page else inspect.getdoc(route.answer) or "",
        # As a string, Java's client would read it as JSON.
        responses={200: {"content": {"text/html": {"schema": {"format": "binary"}}}}} if is_page else None,
        # FastAPI publishes the scheme once any route depends on it. `Admission` checks the keys, for every route.
        dependencies=[Depends(_DOCUMENTED_KEY)] if is_page else [],
        openapi_extra={
            # A tuple replaces FastAPI's list, in which the key would be required.
            "security": ({}, {_DOCUMENTED_KEY.scheme_name: []}),
            "requestBody": {"required": True, "content": {"application/json": examples}},
        },
    )
    async def answer(
        request: Request,
        documented_body: route.request | SkipJsonSchema[None] = None,  # type: ignore[name-defined]
    ) -> Response:
        return await admission.answer(route.name, request)


class _UnparsedRoute(APIRoute):
    """FastAPI would read and parse a body on the event loop before any dependency could refuse it. Here it is shown
    none, so that keys, limits and a host app's own dependencies all come first, and `Admission` reads it after."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            return await handler(_BodyWithheld(request.scope, request.receive))

        return handle

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        with ExitStack() as scope[UNTIL_SENT]:
            await super().handle(scope, receive, send)


class _BodyWithheld(Request):
    async def body(self) -> bytes:
        return b""


def _failures() -> dict[int | str, dict[str, Any]]:
    # Given as a `model`, FastAPI would publish it as application/json too.
    content = {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    failures: dict[int | str, dict[str, Any]] = {
        status: {"description": description, "content": content} for status, description in _FAILURES.items()
    }
    seconds = {"description": "Seconds to wait.", "schema": {"type": "integer", "format": "int64"}}
    failures[503]["headers"] = {"Retry-After": seconds}
    return failures
