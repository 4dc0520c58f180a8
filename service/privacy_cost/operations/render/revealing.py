"""What ε reveals of each group."""

import math
from collections.abc import Sequence
from operator import itemgetter

from ... import core
from ..problems import Json
from .numbers import at_most, percent

_MOST_QUOTED = 6


def disclosure_rows(names: Sequence[str], population: core.Population, greatest_chances: Sequence[float]) -> list[Json]:
    columns = zip(names, population.shares.tolist(), greatest_chances, _chances_if_declined(population), strict=True)
    return [
        {"group": name, "share": share, "greatest_chance": chance, "chance_if_declined": if_declined}
        for name, share, chance, if_declined in columns
    ]


def _chances_if_declined(population: core.Population) -> Sequence[float | None]:
    if population.response_rates is None or (population.response_rates == 1).all():
        return [None] * population.group_count
    declining = population.shares * (1 - population.response_rates)
    return list((declining / declining.sum()).tolist())


def revealed_in_words(mechanism: core.Mechanism, disclosure: Sequence[Json]) -> str:
    """To follow a summary. Of many groups it quotes the two ends: the smallest, and the one that can become surest."""
    if mechanism.epsilon == math.inf:
        return ""
    if len(disclosure) > _MOST_QUOTED:
        smallest = min(disclosure, key=itemgetter("share"))
        surest = max(disclosure, key=itemgetter("greatest_chance"))
        disclosure = [smallest] if smallest is surest else [smallest, surest]
    moves = [
        f"in '{row['group']}' from {percent(row['share'])} to at most {at_most(row['greatest_chance'])}"
        for row in disclosure
    ]
    seen = "One report" if mechanism.count_noise is None else "To all but the party that counts, the release"
    return f" {seen} moves the chance that a person is {'; '.join(moves)}."
