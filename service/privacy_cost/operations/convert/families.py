"""Mechanisms whose ε is left open, and their members back on the wire."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ... import core
from ...core.planning.choice import Family, best_subset_selection
from ...schemas import mechanisms as wire
from ...schemas.fields import MAX_NAME_LENGTH
from ..problems import Refusal
from ..refusals import error_location
from .people import People


def read_family(family: wire.Family, people: People) -> Family:
    for field, owner in (("variant", "unary_encoding"), ("subset_size", "subset_selection")):
        if getattr(family, field) is not None and family.type != owner:
            raise Refusal(
                f"/family/{field}",
                "unknown_field",
                "`{option}` is only for `{owner}`. Remove it.",
                option=field,
                owner=owner,
            )
    size = len(people.names)
    if family.type == "randomized_response":
        return partial(core.RandomizedResponse, group_count=size)
    if family.type == "central":
        return partial(core.CentralNoise, group_count=size, rows=people.rows)
    if family.type == "unary_encoding":
        return partial(core.UnaryEncoding, group_count=size, variant=family.variant or "optimized")
    if family.subset_size is None:
        return partial(best_subset_selection, populations=people.populations, reference=people.against)
    subsets = partial(core.SubsetSelection, group_count=size, subset_size=family.subset_size)
    with error_location("/family/subset_size"):
        subsets(1.0)
    return subsets


def epsilons_of(gammas: Sequence[float], group_count: int) -> list[float]:
    epsilons = []
    for index, gamma in enumerate(gammas):
        with error_location(f"/gammas/{index}"):
            epsilons.append(float(core.RandomizedResponse.from_gamma(gamma, group_count).epsilon))
    return epsilons


def write_mechanism(member: core.Mechanism, groups: Sequence[str]) -> wire.Mechanism:
    """Ready to be sent again."""
    # An intersection's joined name can be too long to send; the default domain is the same list.
    domain = list(groups) if max(map(len, groups)) <= MAX_NAME_LENGTH else None
    epsilon = float(member.epsilon)
    if isinstance(member, core.CentralNoise):
        return wire.Central(type="central", epsilon=epsilon, groups=domain)
    if isinstance(member, core.UnaryEncoding):
        return wire.UnaryEncoding(type="unary_encoding", epsilon=epsilon, variant=member.variant, groups=domain)
    if isinstance(member, core.SubsetSelection):
        size = int(np.max(member.subset_size))
        return wire.SubsetSelection(type="subset_selection", epsilon=epsilon, subset_size=size, groups=domain)
    return wire.RandomizedResponse(type="randomized_response", epsilon=epsilon, groups=domain)
