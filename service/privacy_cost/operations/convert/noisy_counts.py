"""The rules for the rows of counts with noise."""

from itertools import product
from typing import Any

from ...definitions.metrics import rate_names
from ...definitions.support import Feature, features_among, first_conflict
from ...definitions.totals import named_like_a_total
from ...schemas.populations import NoisyPopulation
from ..problems import Refusal
from .names import row_pointer


def check_noisy_rows(population: NoisyPopulation, keys: dict[str, list[Any]]) -> None:
    rates = rate_names(population.metric or "")
    of_metric = features_among({Feature.SEVERAL_RATES: rates[1:], Feature.F1: "f1" in rates})
    if conflict := first_conflict({Feature.NOISY_COUNTS, *of_metric}):
        raise Refusal("/population/metric", conflict.code, conflict.message)
    for index, name in enumerate(keys["report"]):
        # With noise, a total is no longer the sum of the other rows, so only its name shows it.
        if name and named_like_a_total(name) and "other" not in name.casefold():
            message = "'{name}' looks like a total. Remove it, or rename it."
            raise Refusal(row_pointer(index), "total_row", message, name=name)
    # An absent row would count as exactly nobody, where a tool may have withheld it for being small.
    for key in {"segment", "period"} & {*keys}:
        given = set(zip(keys[key], keys["report"], strict=True))
        for part, name in product(dict.fromkeys(keys[key]), filter(None, dict.fromkeys(keys["report"]))):
            if (part, name) not in given:
                message = "The {key} '{part}' has no row for '{name}'. Every group needs its noisy counts in each."
                raise Refusal("/population/groups", "missing_group", message, key=key, part=part, name=name)
