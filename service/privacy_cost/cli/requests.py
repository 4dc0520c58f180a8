"""From files and flags to a request."""

import json
import sys
from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

import jiter

from ..tables import Aggregation, aggregate_file
from .errors import UsageError
from .parser import MECHANISMS

_PASSED_ON = (
    "reference",
    "compare_to",
    "sample_size",
    "confidence",
    "simultaneous",
    "max_gap",
    "min_ratio",
    "max_response_ratio",
    "objective",
    "power",
    "gap",
    "min_are",
)
_MECHANISM_FIELDS = ("epsilon", "gamma", "keep_probability", "variant", "subset_size")
_TABLE_FLAGS = (*(field.name for field in fields(Aggregation)), "sheet", "encoding", "decimal")
_MAX_JSON_BYTES = 64 * 2**20


def _given(arguments: Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


def aggregation_from(arguments: Namespace) -> Aggregation:
    if not arguments.group:
        raise UsageError("Give --group, the column that holds the attribute.")
    return Aggregation(**_given(arguments, tuple(field.name for field in fields(Aggregation))))


def population_from_file(arguments: Namespace) -> dict[str, Any]:
    def progress(line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    options = _given(arguments, ("sheet", "encoding", "decimal"))
    return aggregate_file(arguments.file, aggregation_from(arguments), progress=progress, **options)


def request_from(arguments: Namespace, route: str) -> dict[str, Any]:
    """Flags override what a JSON request says."""
    if _given(arguments, _TABLE_FLAGS):
        request = {"population": population_from_file(arguments)}
    else:
        request = read_json(arguments.file, " For a table, give --group and the other columns.")
        request = {"population": request} if "groups" in request else request
    request |= _given(arguments, _PASSED_ON)
    if arguments.response_rate:
        if len(dict(arguments.response_rate)) < len(arguments.response_rate):
            raise UsageError("--response-rate names a group twice.")
        request["response_rates"] = dict(arguments.response_rate)
    field = "family" if route == "plan_epsilon" else "mechanism"
    request[field] = _mechanism(arguments, request, field)
    return request


def _mechanism(arguments: Namespace, request: dict[str, Any], field: str) -> Any:
    options = _given(arguments, _MECHANISM_FIELDS) | ({"groups": arguments.domain} if arguments.domain else {})
    if arguments.mechanism in MECHANISMS:
        return {"type": arguments.mechanism, **options}
    if arguments.mechanism is not None:
        document = read_json(arguments.mechanism, f" --mechanism takes a file or one of {', '.join(MECHANISMS)}.")
        return {**document.get("mechanism", document), **options}
    if field in request:
        return {**request[field], **options} if isinstance(request[field], dict) else request[field]
    if options or field == "family":
        return {"type": "randomized_response", **options}
    population = request.get("population")
    if arguments.command == "audit" and isinstance(population, dict) and population.get("keyed_by") == "true_group":
        return {"type": "none"}
    # Assuming no noise would give the naive figures, with nothing to show that they are wrong.
    raise UsageError("Say how the attribute is privatized: --epsilon for randomized response, or --mechanism none.")


def read_json(name: str, hint: str) -> dict[str, Any]:
    try:
        raw = sys.stdin.buffer.read(_MAX_JSON_BYTES + 1) if name == "-" else _start_of(Path(name))
        if len(raw) > _MAX_JSON_BYTES:
            raise ValueError("it is larger than any request")
        # Windows PowerShell redirects output as UTF-16.
        text = raw.decode(json.detect_encoding(raw))
        document = jiter.from_json(text.encode(), allow_inf_nan=False, catch_duplicate_keys=True)
    except OSError as error:
        raise UsageError(f"{name} cannot be opened: {error.strerror}.{hint}") from None
    except ValueError as error:
        raise UsageError(f"{name} is not JSON in UTF-8: {error}.{hint}") from None
    if not isinstance(document, dict):
        raise UsageError(f"{name} must hold a JSON object.{hint}")
    return document


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_MAX_JSON_BYTES + 1)
