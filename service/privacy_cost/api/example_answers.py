"""Example answers for the OpenAPI document, made by answering its example requests."""

import json
from typing import Any

from ..operations.dispatch import respond
from ..operations.limits import Limits
from ..operations.problems import Json
from ..schemas.routes import ROUTES

# The others' answers are very long, or take long to compute.
_MAIN_ROUTES = (
    "cost",
    "curve",
    "audit",
    "monitor",
    "models",
    "read",
    "plan_sample_size",
    "plan_epsilon",
    "plan_detectable_gap",
    "plan_power",
    "plan_training",
    "compare_mechanisms",
)


def add_example_answers(document: Json) -> None:
    """This comes after FastAPI has made the document, since that would drop the answers' nulls."""
    for name in _MAIN_ROUTES:
        operation = document["paths"][ROUTES[name].path]["post"]
        asked, answered = (
            part["content"]["application/json"] for part in (operation["requestBody"], operation["responses"]["200"])
        )
        if "example" in asked:
            answered["example"] = _answer(name, asked["example"])
        else:
            answered["examples"] = {
                key: example | {"value": _answer(name, example["value"])} for key, example in asked["examples"].items()
            }


def _answer(route: str, request: Json) -> Any:
    """Rounded, so that it is easy to read and the same on every machine."""
    body = respond(route, json.dumps(request).encode(), Limits()).body
    return json.loads(body, parse_float=lambda text: round(float(f"{float(text):.6g}"), 12) + 0.0)
