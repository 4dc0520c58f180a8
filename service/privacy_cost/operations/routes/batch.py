"""Many costs or audits, where a bad one does not fail the others."""

from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any

from pydantic import Field, ValidationError

from ...schemas import AuditRequest
from ...schemas.fields import MAX_AUDITS, MAX_SCENARIOS, Request
from ..convert.validation import validation_problem
from ..limits import Limits, check_limit, group_count
from ..problems import Json, serialise
from ..refusals import REFUSED, as_refusal
from . import audit
from .stacking import answer_each

# Enough to spread numpy's overhead thin, and few enough that their objects stay in the processor's cache.
_SCENARIOS_AT_ONCE = 250
# An audit searches for each gap's p-value, which takes about this many times a cost's work.
_AUDIT_WORK = 20


class Envelope(Request):
    """A batch whose scenarios are not validated yet, since each must be able to fail alone."""

    scenarios: Annotated[list[Any], Field(min_length=1, max_length=MAX_SCENARIOS)]


def costs(request: Envelope, limits: Limits) -> bytes:
    check_limit(
        len(request.scenarios), limits.max_scenarios, "/scenarios", "The number of scenarios", "Split the batch."
    )
    cells = sum(_cells(scenario, limits) for scenario in request.scenarios)
    remedy = "Split the batch. Equalized odds counts four times, since its matrices have two rows for each group."
    check_limit(cells, limits.max_matrix_cells, "/scenarios", "The sum of groups² over the scenarios", remedy)
    return _written(request, limits, answer_each)


def audits(request: Envelope, limits: Limits) -> bytes:
    most = min(limits.max_scenarios, MAX_AUDITS)
    check_limit(len(request.scenarios), most, "/scenarios", "The number of audits", "Split the batch.")
    cells = sum(_cells(scenario, limits) for scenario in request.scenarios)
    check_limit(
        cells,
        limits.max_matrix_cells // _AUDIT_WORK,
        "/scenarios",
        "The sum of groups² over the audits",
        "Split the batch.",
    )
    return _written(request, limits, _audit_each)


def _audit_each(scenarios: dict[int, Any], limits: Limits, prefix: str) -> Iterator[tuple[int, bytes | Json]]:
    for index, data in scenarios.items():
        try:
            request = AuditRequest.model_validate(data)
        except ValidationError as error:
            yield index, validation_problem(error, data, prefix.format(index))
            continue
        try:
            yield index, audit.answer(request, limits).as_json()
        except REFUSED as error:
            yield index, as_refusal(error).problem(prefix.format(index))


def _written(
    request: Envelope,
    limits: Limits,
    answer: Callable[[dict[int, Any], Limits, str], Iterable[tuple[int, bytes | Json]]],
) -> bytes:
    """The answer, written out item by item: held whole as objects, the largest would take a gigabyte."""
    count = len(request.scenarios)
    items, refused = [b""] * count, 0
    for start in range(0, count, _SCENARIOS_AT_ONCE):
        some = dict(enumerate(request.scenarios[start : start + _SCENARIOS_AT_ONCE], start))
        for index, outcome in answer(some, limits, "/scenarios/{}"):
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
