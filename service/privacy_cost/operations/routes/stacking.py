"""Many costs at once. Most of a small one's time is numpy's overhead per call, which a stack of them pays once."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np
from pydantic import ValidationError

from ... import core
from ...core.sources.exchangeable import Exchangeable
from ...schemas import Scenario
from ..convert.people import People, read_scenario
from ..convert.validation import validation_problem
from ..limits import Limits
from ..problems import Json
from ..refusals import REFUSED, as_refusal
from .cost import Figures, build_response, figures
from .stacked_pilots import piloted_together

_CELLS_AT_ONCE = 100_000
_Read: TypeAlias = tuple[int, Scenario, People, core.Mechanism]


def answer_each(scenarios: dict[int, Any], limits: Limits, prefix: str) -> Iterator[tuple[int, bytes | Json]]:
    """Each scenario's index with its serialised answer or its problem, in no order. `prefix` starts a pointer."""
    validate = Scenario.__pydantic_validator__.validate_python
    # Each step is taken for all scenarios before the next, which keeps its code in the processor's cache.
    requests = {}
    for index, data in scenarios.items():
        try:
            requests[index] = validate(data)
        except ValidationError as error:
            yield index, validation_problem(error, data, prefix.format(index))
    piloted = piloted_together(requests, limits)
    alike: dict[Hashable, list[_Read]] = defaultdict(list)
    for index, request in requests.items():
        try:
            people, mechanism = read_scenario(request, limits, piloted.get(index))
            alike[_shape(people, mechanism)].append((index, request, people, mechanism))
        except REFUSED as error:
            yield index, as_refusal(error).problem(prefix.format(index))
    for cases in alike.values():
        at_once = max(_CELLS_AT_ONCE // cases[0][3].group_count ** 2, 1)
        for start in range(0, len(cases), at_once):
            yield from _answer_alike(cases[start : start + at_once], prefix)


def _answer_alike(cases: Sequence[_Read], prefix: str) -> Iterable[tuple[int, bytes | Json]]:
    indices, requests, people, mechanisms = zip(*cases, strict=True)
    try:
        answers = list(map(build_response, requests, people, mechanisms, _stacked_figures(people, mechanisms)))
    except REFUSED as error:
        if len(cases) == 1:
            return [(indices[0], as_refusal(error).problem(prefix.format(indices[0])))]
        # Alone, only the scenario at fault will fail.
        return [outcome for case in cases for outcome in _answer_alike([case], prefix)]
    return zip(indices, [answer.as_json() for answer in answers], strict=True)


def _shape(people: People, mechanism: core.Mechanism) -> Hashable:
    """Scenarios of one shape differ only in their numbers."""
    kind = mechanism.apart_from_epsilon() if isinstance(mechanism, Exchangeable) else mechanism
    first = people.populations[0]
    # Noise on counts is priced at the metric's own rate, and refuses a metric that has none.
    own = mechanism.count_noise is not None and (first.counted, *(float(one.kappa or 0) for one in people.populations))
    return kind, people.against, len(people.populations), first.response_rates is None, own


def _stacked_figures(people: Sequence[People], mechanisms: Sequence[core.Mechanism]) -> Iterator[Figures]:
    mechanism = mechanisms[0]
    if isinstance(mechanism, Exchangeable):
        mechanism = replace(mechanism, epsilon=np.array([one.epsilon for one in mechanisms]))
    metrics = [_stacked(alike) for alike in zip(*(one.populations for one in people), strict=True)]
    columns = figures(mechanism, metrics, people[0].against)
    return map(Figures, *(repeat(None) if column is None else column for column in columns))


def _stacked(populations: Sequence[core.Population]) -> core.Population:
    first = populations[0]
    fields = [name for name in ("shares", "variances", "mean_h", "response_rates") if getattr(first, name) is not None]
    return first.with_fields(**{name: np.array([getattr(one, name) for one in populations]) for name in fields})
