"""The application: the routes, with health, metrics, the explorer and the reference around them."""

from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.responses import PlainTextResponse
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from .. import __version__
from ..operations.limits import MAX_BODY_BYTES, Limits
from ..schemas import Health
from ..schemas.routes import ROUTES
from .admission import Admission
from .example_answers import add_example_answers
from .explorer import add_explorer
from .problems import routing_problem
from .routes import router_for
from .settings import Settings
from .telemetry import Observed, Telemetry

_DESCRIPTION = f"""\
What it costs to hold race or sex only in privatized or incomplete form, which ε and how many people a study
needs, and how unfair a model really is. Requests hold aggregates only, and nothing is stored.

Start with `POST /v1/cost`: send a mechanism and your moments, and get ψ, σ², σ̃², the asymptotic relative efficiency
(ARE), the covariances of the gaps, and the efficiency under missing data. Its examples show each case.
To plan or audit without code, use [the explorer](./).

Requests are closed: an unknown field is an error. Null means the same as leaving a field out. Every field of
an answer is always present, and null where it does not apply. A gap is a group's rate minus the reference's.

Default limits:

- {MAX_BODY_BYTES // 2**20} MiB a body, {Limits.max_name_length} characters a name
- {Limits.max_groups} groups (16 for a design), {Limits.max_report_rows:,} report rows
- {Limits.max_scenarios:,} scenarios a batch, {Limits.max_points:,} points a curve
- {Limits.max_matrix_cells:,} for the sum of groups² in a batch or a curve, and for the entries of a matrix;
  in a batch, equalized odds counts as twice the groups
- {Limits.max_simulation_work:,} units of work in a simulation: for risk parity,
  replicates × (sample_size + 1,000) × (points + 4) × (features + 1); for the long tail,
  4 × replicates × subpopulations × labels × (points + 2)
"""
_TAGS = {
    "cost": "Find what privatized or missing attributes cost in precision.",
    "plans": "Choose ε, the number of people, whom to ask, or the bound to train with.",
    "mechanisms": "Choose how to randomize the attribute.",
    "audit": "Measure how unfair a model really is, once or over time, and choose among models.",
    "experiments": "Run the simulations of the two papers behind the method.",
    "operations": "Check that the service is up, and scrape its metrics.",
}


def create_app(settings: Settings | None = None) -> FastAPI:
    """The whole service, to run or to `mount`. Without `settings`, they are read from the environment."""
    settings = settings or Settings()
    telemetry = Telemetry()
    admission = Admission(settings, telemetry)
    app = FastAPIOffline(
        routes=router_for(admission).routes,
        title="privacy-cost",
        version=__version__,
        description=_DESCRIPTION,
        openapi_tags=[{"name": name, "description": purpose} for name, purpose in _TAGS.items()],
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        # The service has its own, which is sure to hold nothing of a request.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        # Swagger UI would otherwise send the document's address to a validator on the internet.
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.include_router(_operating_routes(telemetry))
    _publish_example_answers(app)
    add_explorer(app)
    app.add_exception_handler(HTTPException, routing_problem)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "Content-Type", "X-Request-ID"],
            expose_headers=["Retry-After", "X-Request-ID"],
        )
    paths = {"/", "/docs", "/openapi.json", "/healthz", "/metrics", *(route.path for route in ROUTES.values())}
    app.add_middleware(Observed, telemetry, paths, log_requests=settings.log_level == "info")
    return app


def _publish_example_answers(app: FastAPI) -> None:
    generated = app.openapi

    def openapi() -> dict[str, Any]:
        if app.openapi_schema is None:
            add_example_answers(generated())
        return generated()

    app.openapi = openapi  # type: ignore[method-assign]


def _operating_routes(telemetry: Telemetry) -> APIRouter:
    router = APIRouter(tags=["operations"])

    @router.head("/healthz", include_in_schema=False)
    @router.get("/healthz", operation_id="health", summary="Whether the service is up")
    async def health() -> Health:
        return Health(status="ok", version=__version__)

    @router.head("/metrics", include_in_schema=False)
    @router.get("/metrics", operation_id="metrics", summary="Prometheus metrics", response_class=PlainTextResponse)
    def metrics() -> PlainTextResponse:
        return PlainTextResponse(telemetry.exposition(), media_type="text/plain; version=0.0.4")

    return router
