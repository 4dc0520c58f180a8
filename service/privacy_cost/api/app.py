"""The application."""

from functools import cache
from pathlib import Path
from typing import Any

from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from .. import __version__
from ..operations.dispatch import Reply, respond_if_light
from ..schemas.routes import ROUTES
from .auth import Keys
from .endpoint import Endpoint
from .gathering import CostGatherer
from .openapi import build_document
from .pool import Pool
from .problems import routing_problem
from .settings import Settings
from .telemetry import Observed, Telemetry

_WEB = Path(__file__).parent.parent / "web"
_EXPLORER_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


class _ExplorerFiles(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_EXPLORER_HEADERS)
        return response


class _Shortcut:
    """Hands a POST straight to its endpoint; FastAPI's layers would only slow a small call down."""

    def __init__(self, app: ASGIApp, endpoints: dict[str, Endpoint]) -> None:
        self._app, self._endpoints = app, endpoints

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        endpoint = self._endpoints.get(scope["path"]) if scope.get("method") == "POST" else None
        await (endpoint or self._app)(scope, receive, send)


def create_app(settings: Settings | None = None) -> ASGIApp:
    settings = settings or Settings()
    # Swagger UI would otherwise send the document's address to a validator on the internet.
    app = FastAPIOffline(
        title="privacy-cost", redoc_url=None, redirect_slashes=False, swagger_ui_parameters={"validatorUrl": None}
    )
    app.openapi = cache(build_document)  # type: ignore[method-assign]
    telemetry, keys, limits = Telemetry(), Keys(settings.api_keys), settings.limits()
    pool = Pool(settings.pool_size, settings.pool_queue, settings.deadline_seconds, telemetry)

    def endpoint_for(route: str) -> Endpoint:
        async def at_once(body: bytes) -> Reply | None:
            return respond_if_light(route, body, limits)

        light = CostGatherer(limits).respond if route == "cost" else at_once
        return Endpoint(route, light, keys, pool, limits, settings.max_body_bytes)

    async def health(_: Request) -> Response:
        return JSONResponse({"status": "ok", "version": __version__})

    def metrics(_: Request) -> Response:
        return Response(telemetry.exposition(), media_type="text/plain; version=0.0.4")

    async def explorer(_: Request) -> Response:
        return FileResponse(_WEB / "index.html", headers=_EXPLORER_HEADERS)

    endpoints = {route.path: endpoint_for(route.name) for route in ROUTES.values()}
    routes = [Route("/healthz", health), Route("/metrics", metrics), Route("/", explorer)]
    routes += [Route(path, endpoint, methods=["POST"]) for path, endpoint in endpoints.items()]
    app.router.routes[:0] = routes
    app.mount("/static", _ExplorerFiles(directory=_WEB))
    app.add_exception_handler(HTTPException, routing_problem)
    service: ASGIApp = _Shortcut(app, endpoints)
    if settings.cors_origins:
        service = CORSMiddleware(
            service,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "Content-Type", "X-Request-ID"],
            expose_headers=["Retry-After", "X-Request-ID"],
        )
    paths = {"/docs", "/openapi.json", *(route.path for route in routes)}
    return Observed(service, telemetry, paths, log_requests=settings.log_level == "info")
