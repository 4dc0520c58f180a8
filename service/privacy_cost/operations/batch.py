"""The cost of many scenarios, where a bad one does not fail the others."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Annotated, Any

from pydantic import Field, ValidationError

from ..schemas import Scenario
from ..schemas.fields import MAX_SCENARIOS, Request
from .cost import Case, answer_alike
from .guard import REFUSED, as_refusal
from .limits import Limits, check_limit, group_count
from .problems import Json
from .setting import resolve_scenario
from .validation import validation_problem


class Envelope(Request):
    """A batch whose scenarios are not validated yet, since each must be able to fail alone."""

    scenarios: Annotated[list[Any], Field(min_length=1, max_length=MAX_SCENARIOS)]


def answer(request: Envelope, limits: Limits) -> Json:
    check_limit(
        len(request.scenarios), limits.max_scenarios, "/scenarios", "The number of scenarios", "Split the batch."
    )
    errors: dict[int, Json] = {}
    scenarios: dict[int, Scenario] = {}
    for index, data in enumerate(request.scenarios):
        try:
            scenarios[index] = Scenario.model_validate(data)
        except ValidationError as error:
            errors[index] = validation_problem(error, data, f"/scenarios/{index}")
    sizes = [group_count(scenario.population, scenario.mechanism) for scenario in scenarios.values()]
    cells = sum(size * size for size in sizes if size <= limits.max_groups)
    check_limit(
        cells, limits.max_matrix_cells, "/scenarios", "The sum of groups² over the scenarios", "Split the batch."
    )

    alike: dict[Hashable, dict[int, Case]] = defaultdict(dict)
    for index, scenario in scenarios.items():
        try:
            case = Case(scenario, *resolve_scenario(scenario, limits))
            alike[case.shape()][index] = case
        except REFUSED as error:
            errors[index] = as_refusal(error).problem(f"/scenarios/{index}")
    results: dict[int, Json] = {}
    pending = list(alike.values())
    while pending:
        cases = pending.pop()
        try:
            results.update(zip(cases, answer_alike(list(cases.values())), strict=True))
        except REFUSED as error:
            if len(cases) > 1:
                pending.extend({index: case} for index, case in cases.items())
            else:
                errors.update({index: as_refusal(error).problem(f"/scenarios/{index}") for index in cases})
    count = len(request.scenarios)
    return {
        "summary": f"{len(results):,} of {count:,} scenarios were answered, and {len(errors):,} refused.",
        "warnings": [],
        "results": [{"result": results.get(index), "error": errors.get(index)} for index in range(count)],
    }
