"""The people of many costs at once, where they are given as complete confusion counts."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ... import core
from ...core.planning.pilot import Pilot
from ...schemas import Scenario
from ..convert.people import Piloted, read_complete
from ..limits import Limits
from ..refusals import REFUSED

_PER_GROUP = ("shares", "variances", "mean_h", "mean_hh")


def piloted_together(requests: Mapping[int, Scenario], limits: Limits) -> dict[int, Piloted]:
    """Any that are left out, as a refused one and its like are, will be read alone.

    Other sums are never stacked, since the kind of their equality test depends on their values.
    """
    alike: dict[Hashable, list[tuple[int, core.Tally, core.Reporting]]] = defaultdict(list)
    for index, request in requests.items():
        people = request.population
        if people.type == "confusion_counts" and people.keyed_by == "true_group":
            with suppress(*REFUSED):
                tally, source = read_complete(people, limits)
                if tally.keys == {"report": source.groups}:
                    alike[people.metric, *source.groups].append((index, tally, source))
    piloted: dict[int, Piloted] = {}
    for cases in alike.values():
        indices, tallies, sources = zip(*cases, strict=True)
        with suppress(*REFUSED):
            piloted.update(zip(indices, map(Piloted, tallies, sources, _pilots(tallies, sources[0])), strict=True))
    return piloted


def _pilots(tallies: Sequence[core.Tally], source: core.Reporting) -> Iterator[Pilot]:
    sums = {metric: _stacked([tally.sums[metric] for tally in tallies]) for metric in tallies[0].sums}
    stack = core.pilot(core.Tally(tallies[0].keys, sums), source)
    for at, tally in enumerate(tallies):
        weighted = {metric: replace(one, sums=tally.sums[metric]) for metric, one in stack.weighted.items()}
        yield Pilot(tuple(_taken(one, at) for one in stack.populations), weighted, stack.rates_differ[at])


def _stacked(sums: Sequence[core.Moments]) -> core.Moments:
    count, events, eligible = np.array([(one.count, one.g, one.h) for one in sums]).swapaxes(0, 1)
    return core.Moments.from_counts(events, eligible, count)


def _taken(stack: core.Population, at: int) -> core.Population:
    kappa = np.asarray(stack.kappa)[at].item()
    return stack.with_fields(kappa=kappa, **{name: getattr(stack, name)[at] for name in _PER_GROUP})
