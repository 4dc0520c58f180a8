"""The application."""

from functools import cache
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles

from .. import __version__
from ..schemas.routes import ROUTES
from .auth import Keys
from .endpoint import Endpoint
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


def create_app(settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings()
    # Swagger UI would otherwise send the document's address to a validator on the internet.
    app = FastAPIOffline(
        title="privacy-cost", redoc_url=None, redirect_slashes=False, swagger_ui_parameters={"validatorUrl": None}
    )
    app.openapi = cache(build_document)  # type: ignore[method-assign]
    telemetry, keys, limits = Telemetry(), Keys(settings.api_keys), settings.limits()
    pool = Pool(settings.pool_size, settings.pool_queue, settings.deadline_seconds, telemetry)

    async def health(_: Request) -> Response:
        return JSONResponse({"status": "ok", "version": __version__})

    def metrics(_: Request) -> Response:
        return Response(telemetry.exposition(), media_type="text/plain; version=0.0.4")

    async def explorer(_: Request) -> Response:
        return FileResponse(_WEB / "index.html", headers=_EXPLORER_HEADERS)

    routes = [
        Route(route.path, Endpoint(route.name, keys, pool, limits, settings.max_body_bytes), methods=["POST"])
        for route in ROUTES.values()
    ]
    routes += [Route("/healthz", health), Route("/metrics", metrics), Route("/", explorer)]
    app.router.routes[:0] = routes  # Routes are tried in order, so the busy ones go first.
    app.mount("/static", _ExplorerFiles(directory=_WEB))
    app.add_exception_handler(HTTPException, routing_problem)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "Content-Type", "X-Request-ID"],
            expose_headers=["Retry-After", "X-Request-ID"],
        )
    paths = {"/docs", "/openapi.json", *(route.path for route in routes)}
    app.add_middleware(Observed, telemetry=telemetry, paths=paths, log_requests=settings.log_level == "info")
    return app
