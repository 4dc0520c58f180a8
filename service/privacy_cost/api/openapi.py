"""The OpenAPI document, built from the table of routes. `python -m privacy_cost.api.openapi` prints it."""

import inspect
import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from .. import __version__
from ..operations.limits import MAX_BODY_BYTES, Limits
from ..operations.problems import Json
from ..schemas import Health, Problem
from ..schemas.routes import ROUTES
from .examples import EXAMPLES
from .sending import PROBLEM_JSON

_DESCRIPTION = f"""\
What it costs to hold race or sex only in privatized or incomplete form, which ε and how many people a study
needs, and how unfair a model really is. Requests hold aggregates only, and nothing is stored.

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
_FAILURES = {
    "400": "The body is not readable JSON, repeats a key or is nested too deeply.",
    "401": "The service has keys, and the request has none of them.",
    "408": "A large body did not arrive before the deadline.",
    "413": "The body is too large.",
    "415": "The body is not `application/json`.",
    "422": "Something else is wrong with the request; `errors` says where, and how to mend it.",
    "503": "The heavy routes are full, or the work was cut short. Try again after `Retry-After`.",
}
_UNIONS = {
    "Mechanism": "How the attribute is privatized, tagged by `type`.",
    "SquareMechanism": "A mechanism with one report for each group, tagged by `type`.",
    "Population": "The people, tagged by `type`.",
    "AggregatedPopulation": "Aggregated data, tagged by `type`.",
}


class _Schemas(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # Generators turn titles into class names, which then collide.


def _reference(model: type) -> Json:
    return {"$ref": f"#/components/schemas/{model.__name__}"}


def _failure(status: str) -> Json:
    response = {"description": _FAILURES[status], "content": {PROBLEM_JSON: {"schema": _reference(Problem)}}}
    retry = {"Retry-After": {"description": "Seconds to wait.", "schema": {"type": "integer", "format": "int64"}}}
    return {**response, "headers": retry} if status == "503" else response


def _success(model: type) -> Json:
    return {"description": inspect.getdoc(model), "content": {"application/json": {"schema": _reference(model)}}}


def build_document() -> Json:
    models = [model for route in ROUTES.values() for model in (route.request, route.answer)]
    _, definitions = models_json_schema(
        [(model, "validation") for model in (*models, Problem, Health)],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Schemas,
    )
    schemas = definitions["$defs"]
    for name, schema in schemas.items():
        if name in _UNIONS:
            schema["description"] = _UNIONS[name]
        for field in schema.get("properties", {}).values():
            field.pop("default", None)  # Always null, which is the same as absent.
    paths: Json = {
        route.path: {
            "post": {
                "operationId": route.name,
                "tags": [route.tag],
                "summary": route.summary,
                "description": inspect.getdoc(route.request),
                "security": [{}, {"bearerKey": []}],
                "requestBody": {
                    "required": True,
                    "content": {
                        "application/json": {"schema": _reference(route.request), "example": EXAMPLES[route.name]}
                    },
                },
                "responses": {"200": _success(route.answer), **{status: _failure(status) for status in _FAILURES}},
            }
        }
        for route in ROUTES.values()
    }
    health = _success(Health)
    health["content"]["application/json"]["example"] = {"status": "ok", "version": __version__}
    text = {"schema": {"type": "string"}, "example": "privacy_cost_heavy_requests 0.0\n"}
    metrics = {"description": "Prometheus's text format.", "content": {"text/plain": text}}
    for path, name, summary, response in (
        ("/healthz", "health", "Whether the service is up", health),
        ("/metrics", "metrics", "Prometheus metrics", metrics),
    ):
        paths[path] = {
            "get": {"operationId": name, "tags": ["operations"], "summary": summary, "responses": {"200": response}}
        }
    key = {"type": "http", "scheme": "bearer", "description": "Needed only if the service was started with keys."}
    return {
        "openapi": "3.1.0",
        "info": {"title": "privacy-cost", "version": __version__, "description": _DESCRIPTION},
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"bearerKey": key}},
    }


if __name__ == "__main__":
    print(json.dumps(build_document(), indent=2))
