"""Counts with noise."""

from itertools import product
from typing import Any

from ... import core
from ...definitions.metrics import rate_names
from ...definitions.totals import named_like_a_total
from ...schemas.populations import NoisyPopulation
from ..problems import Refusal
from ..refusals import error_location
from .names import row_pointer


def noisy_tally(population: NoisyPopulation, keys: dict[str, list[Any]]) -> core.Tally:
    metrics = rate_names(population.metric) if population.metric else (None,)
    if len(metrics) > 1:
        raise Refusal(
            "/population/metric",
            "conflicting_fields",
            "Noisy counts are of one rate. Audit {metrics} one at a time.",
            metrics=" and ".join(map(str, metrics)),
        )
    for index, name in enumerate(keys["report"]):
        # With noise, a total is no longer the sum of the other rows, so only its name shows it.
        if name and named_like_a_total(name) and "other" not in name.casefold():
            raise Refusal(
                row_pointer(index), "total_row", "'{name}' looks like a total. Remove it, or rename it.", name=name
            )
    events, others = zip(*((row.events, row.others) for row in population.groups), strict=True)
    with error_location("/population/noise_deviation"):
        return core.Tally(
            keys, {metrics[0]: core.Moments.from_noisy_counts(events, others, population.noise_deviation)}
        )


def check_whole_grid(tally: core.Tally) -> None:
    """An absent row would count as exactly nobody, where a tool may have withheld it for being small."""
    for key in {"segment", "period"} & {*tally.keys}:
        given = set(zip(tally.keys[key], tally.keys["report"], strict=True))
        for part, name in product(tally.labels(key), filter(None, tally.labels("report"))):
            if (part, name) not in given:
                raise Refusal(
                    "/population/groups",
                    "missing_group",
                    "The {key} '{part}' has no row for '{name}'. Every group needs its noisy counts in each.",
                    key=key,
                    part=part,
                    name=name,
                )
