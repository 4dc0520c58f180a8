"""The cost of many scenarios, where a bad one does not fail the others."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Annotated, Any

import orjson
from pydantic import Field, ValidationError

from ..schemas import Scenario
from ..schemas.fields import MAX_SCENARIOS, Request
from .cost import Case, answer_alike
from .guard import REFUSED, as_refusal
from .limits import Limits, check_limit, group_count
from .problems import Json, serialise
from .validation import validation_problem

# Enough to spread numpy's overhead thin, and few enough that their objects stay in the processor's cache.
_SCENARIOS_AT_ONCE = 1000
_ANSWERED = b'{"result":%b,"error":null}'


class Envelope(Request):
    """A batch whose scenarios are not validated yet, since each must be able to fail alone."""

    scenarios: Annotated[list[Any], Field(min_length=1, max_length=MAX_SCENARIOS)]


def answer(request: Envelope, limits: Limits) -> Json:
    count = len(request.scenarios)
    check_limit(count, limits.max_scenarios, "/scenarios", "The number of scenarios", "Split the batch.")
    cells = sum(_cells(scenario, limits) for scenario in request.scenarios)
    remedy = "Split the batch. Equalized odds counts four times, since its matrices have two rows for each group."
    check_limit(cells, limits.max_matrix_cells, "/scenarios", "The sum of groups² over the scenarios", remedy)
    results, refused = [], 0
    for start in range(0, count, _SCENARIOS_AT_ONCE):
        some = dict(enumerate(request.scenarios[start : start + _SCENARIOS_AT_ONCE], start))
        answers, errors = answer_each(some, limits, "/scenarios/{}")
        items = [
            _ANSWERED % answers.pop(index) if index in answers else serialise({"result": None, "error": errors[index]})
            for index in some
        ]
        results.append(orjson.Fragment(b",".join(items)))
        refused += len(errors)
    summary = f"{count - refused:,} of {count:,} scenarios were answered, and {refused:,} refused."
    return {"summary": summary, "warnings": [], "results": results}


def _cells(scenario: Any, limits: Limits) -> int:
    """The size of each matrix in a scenario's answer. It is capped, so that one with too many groups fails alone."""
    side = min(group_count(scenario), limits.max_groups)
    population = scenario.get("population") if side else None
    if isinstance(population, dict) and population.get("metric") == "equalized_odds":
        side *= 2
    return side * side


def answer_each(scenarios: dict[int, Any], limits: Limits, prefix: str) -> tuple[dict[int, bytes], dict[int, Json]]:
    """Each scenario's serialised answer or its problem, by index. `prefix` makes a pointer's start from that index."""
    validate = Scenario.__pydantic_validator__.validate_python
    errors: dict[int, Json] = {}
    alike: dict[Hashable, dict[int, Case]] = defaultdict(dict)
    for index, data in scenarios.items():
        try:
            case = Case(validate(data), limits)
            alike[case.shape()][index] = case
        except ValidationError as error:
            errors[index] = validation_problem(error, data, prefix.format(index))
        except REFUSED as error:
            errors[index] = as_refusal(error).problem(prefix.format(index))
    results: dict[int, bytes] = {}
    pending = list(alike.values())
    while pending:
        cases = pending.pop()
        try:
            results.update(zip(cases, map(serialise, answer_alike(list(cases.values()))), strict=True))
        except REFUSED as error:
            if len(cases) > 1:
                pending.extend({index: case} for index, case in cases.items())
            else:
                errors.update({index: as_refusal(error).problem(prefix.format(index)) for index in cases})
    return results, errors
