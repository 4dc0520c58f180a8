"""Many costs or audits, where a bad one does not fail the others."""

from collections.abc import Callable, Iterator
from typing import Any

from ...schemas.common import Answer
from ...schemas.routes import Envelope
from ..batching import Batch
from ..convert.validation import admit
from ..limits import Limits
from ..problems import Refusal, serialise
from ..work import check_batch
from . import audit, cost

# Enough to spread numpy's overhead thin, and few enough to keep the arrays and objects in hand small.
_SCENARIOS_AT_ONCE = 1000
_CELLS_AT_ONCE = 100_000


def costs(request: Envelope, limits: Limits) -> bytes:
    return _serialised(request, "cost", cost.answer_each, limits)


def audits(request: Envelope, limits: Limits) -> bytes:
    return _serialised(request, "audit", audit.answer_each, limits)


def _serialised(
    request: Envelope, route: str, answer_each: Callable[[Batch[Any], Limits], Batch[Any]], limits: Limits
) -> bytes:
    """The answer, written out item by item: held whole as objects, the largest would take a gigabyte."""
    count = len(request.scenarios)
    refusals = dict[int, Refusal]()
    items = [b""] * count
    for part in _parts(request, route, limits, refusals):
        for position, answer in answer_each(part, limits).map(Answer.as_json).items.items():
            items[position] = b'{"result":%b,"error":null},' % answer
    for position, refusal in refusals.items():
        items[position] = b'{"result":null,"error":%b},' % serialise(refusal.problem(f"/scenarios/{position}"))
    summary = serialise(
        f"{count - len(refusals):,} of {count:,} scenarios were answered, and {len(refusals):,} refused."
    )
    items[-1] = items[-1].removesuffix(b",")
    return b"".join([b'{"summary":%b,"warnings":[],"results":[' % summary, *items, b"]}"])


def _parts(request: Envelope, route: str, limits: Limits, refusals: dict[int, Refusal]) -> Iterator[Batch[Any]]:
    admitted = Batch(dict(enumerate(request.scenarios)), refusals).map(lambda data: admit(route, data, limits))
    check_batch(route, (work for _, work in admitted.items.values()), limits)
    part = {}
    cells = 0.0
    for position, (scenario, work) in admitted.items.items():
        part[position] = scenario
        cells = cells + work.cells
        if len(part) == _SCENARIOS_AT_ONCE or cells >= _CELLS_AT_ONCE:
            yield Batch(part, refusals)
            part = {}
            cells = 0.0
    yield Batch(part, refusals)
