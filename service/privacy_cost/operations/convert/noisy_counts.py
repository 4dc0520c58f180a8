"""The rules for the rows of counts with noise."""

from itertools import product
from typing import Any

from ...definitions.support import Feature, features_among, first_conflict
from ...schemas.populations import NoisyPopulation
from ..problems import Refusal


def check_noisy_rows(population: NoisyPopulation, keys: dict[str, list[Any]]) -> None:
    conflict = first_conflict(features_among({Feature.NOISY_COUNTS: True, Feature.F1: population.metric == "f1"}))
    if conflict:
        raise Refusal("/population/metric", conflict.code, conflict.message)
    # An absent row would count as exactly nobody, where a tool may have withheld it for being small.
    slicing = [key for key in ("segment", "stratum", "period") if key in keys]
    rows = list(zip(zip(*(keys[key] for key in slicing), strict=True), keys["report"], strict=False))
    given = set(rows)
    names = list(filter(None, dict.fromkeys(keys["report"])))
    for part, name in product(dict.fromkeys(part for part, _ in rows), names):
        if (part, name) not in given:
            message = "The {key} '{part}' has no row for '{name}'. Every group needs its noisy counts in each."
            place = {"key": " and ".join(slicing), "part": ", ".join(map(str, part))}
            raise Refusal("/population/groups", "missing_group", message, name=name, **place)
