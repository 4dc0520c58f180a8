"""The cost of many scenarios, where a bad one does not fail the others."""

from typing import Annotated, Any

from pydantic import Field

from ...schemas.fields import MAX_SCENARIOS, Request
from ..limits import Limits, check_limit, group_count
from ..problems import serialise
from .stacking import answer_each

# Enough to spread numpy's overhead thin, and few enough that their objects stay in the processor's cache.
_SCENARIOS_AT_ONCE = 250


class Envelope(Request):
    """A batch whose scenarios are not validated yet, since each must be able to fail alone."""

    scenarios: Annotated[list[Any], Field(min_length=1, max_length=MAX_SCENARIOS)]


def answer(request: Envelope, limits: Limits) -> bytes:
    """A `BatchResult`, written out item by item: held whole as objects, the largest would take a gigabyte."""
    count = len(request.scenarios)
    check_limit(count, limits.max_scenarios, "/scenarios", "The number of scenarios", "Split the batch.")
    cells = sum(_cells(scenario, limits) for scenario in request.scenarios)
    remedy = "Split the batch. Equalized odds counts four times, since its matrices have two rows for each group."
    check_limit(cells, limits.max_matrix_cells, "/scenarios", "The sum of groups² over the scenarios", remedy)
    items, refused = [b""] * count, 0
    for start in range(0, count, _SCENARIOS_AT_ONCE):
        some = dict(enumerate(request.scenarios[start : start + _SCENARIOS_AT_ONCE], start))
        for index, outcome in answer_each(some, limits, "/scenarios/{}"):
            if isinstance(outcome, bytes):
                items[index] = b'{"result":%b,"error":null},' % outcome
            else:
                items[index], refused = b'{"result":null,"error":%b},' % serialise(outcome), refused + 1
    summary = serialise(f"{count - refused:,} of {count:,} scenarios were answered, and {refused:,} refused.")
    return b"".join([b'{"summary":%b,"warnings":[],"results":[' % summary, *items[:-1], items[-1][:-1], b"]}"])


def _cells(scenario: Any, limits: Limits) -> int:
    """The size of each matrix in a scenario's answer. It is capped, so that one with too many groups fails alone."""
    side = min(group_count(scenario), limits.max_groups)
    population = scenario.get("population") if side else None
    if isinstance(population, dict) and population.get("metric") == "equalized_odds":
        side *= 2
    return side * side
