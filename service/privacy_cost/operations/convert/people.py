"""The people of a cost or a plan, in any of their four forms, and the mechanism that is used on them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ... import core
from ...core.data.population import Reference
from ...core.planning.choice import best_subset_selection
from ...core.planning.cost import constant_groups
from ...definitions.names import listing
from ...schemas import common
from ...schemas.common import Notice
from ...schemas.populations import (
    RatesGroup,
    RatesPopulation,
    StatisticsGroup,
    StatisticsPopulation,
)
from ..limits import Limits
from ..problems import Refusal
from ..refusals import error_location
from ..render.warnings import notice
from .mechanisms import Place, domain_of, read_mechanism, read_source
from .names import (
    check_distinct,
    check_group_count,
    group_warnings,
    ordered_response_rates,
    reference_index,
    row_name,
    row_pointer,
)
from .pilots import Pilot, pilot_data, pilots

_SHARE_TOLERANCE = 0.02
_SMALLEST_VARIANCE = 1e-80


class People(NamedTuple):
    """The arguments that the core's questions share, and what was noticed in reading them."""

    populations: Sequence[core.Population]
    names: Sequence[str]
    reference: int
    against: Reference
    rows: int | None
    warnings: list[Notice]


def read_scenario(request: common.Scenario, limits: Limits) -> tuple[People, core.Mechanism]:
    return scenario_from(request, _pilot(request, limits), limits)


def read_people(request: common.People, limits: Limits) -> People:
    """For a route that varies the mechanism, and so needs the true groups."""
    return _people_from(request, _pilot(request, limits), limits)


def scenario_from(request: common.Scenario, pilot: Pilot | None, limits: Limits) -> tuple[People, core.Mechanism]:
    people, mechanism = _people_from(request, pilot, limits), request.mechanism
    if pilot and getattr(request.population, "keyed_by", None) == "reported_group":
        return people, pilot.source.mechanism
    best = partial(best_subset_selection, populations=people.populations, reference=people.against)
    if (domain := domain_of(mechanism, limits)) is None:
        return people, read_mechanism(mechanism, Place(people.names, limits, best_subsets=best)).for_rows(people.rows)
    _check_same_groups(domain, people.names)
    source = read_source(mechanism, Place(domain, limits, best_subsets=best)).in_order(people.names)
    return people, source.mechanism.for_rows(people.rows)


def _pilot(request: common.People, limits: Limits) -> Pilot | None:
    return pilots([data])[0] if (data := pilot_data(request, limits)) else None


def _people_from(request: common.People, pilot: Pilot | None, limits: Limits) -> People:
    population = request.population
    if population.type == "statistics" or population.type == "rates":
        return _described(request, population, limits)
    assert pilot is not None
    populations, names = pilot.populations, pilot.source.groups
    if population.keyed_by == "true_group" and (rates := ordered_response_rates(request.response_rates, names)):
        populations = [one.with_fields(response_rates=np.array(rates)) for one in populations]
    return _people(request, populations, names, pilot.largest_group, pilot.rows, pilot.warnings)


def _described(request: common.People, population: StatisticsPopulation | RatesPopulation, limits: Limits) -> People:
    rows: Sequence[StatisticsGroup | RatesGroup] = population.groups
    check_group_count(len(rows), limits, "/population/groups")
    names: list[str] = []
    for index, row in enumerate(rows):
        if (name := row_name(row, index, limits)) is None:
            message = "Add the group's `name`. People who decline go in `response_rates`."
            raise Refusal(f"{row_pointer(index)}/name", "missing_field", message)
        names.append(name)
    check_distinct(names, "/population/groups", "/name")
    shares, mean_h = [row.share for row in rows], [row.mean_h or 1.0 for row in rows]
    if (excess := abs((whole := sum(shares)) - 1)) > _SHARE_TOLERANCE + 1e-12:
        raise Refusal(
            "/population/groups",
            "shares_sum",
            "The shares sum to {total:.6g}. Give fractions that sum to 1, within {share_tolerance}.",
            total=whole,
            share_tolerance=_SHARE_TOLERANCE,
        )
    response_rates = ordered_response_rates(request.response_rates, names)
    if population.type == "statistics":
        one = core.Population(shares, [row.variance for row in population.groups], mean_h, response_rates, names=names)
    else:
        one = core.Population.from_rate(shares, population.rate, mean_h, response_rates, names=names)
    return _people(request, [one], names, 0, None, [notice("shares_rescaled", total=whole)] if excess > 1e-6 else [])


def _people(
    request: common.People,
    populations: Sequence[core.Population],
    names: Sequence[str],
    default_reference: int,
    rows: int | None,
    warnings: list[Notice],
) -> People:
    reference = default_reference if request.reference is None else reference_index(request.reference, names)
    against: Reference = reference
    if isinstance(request, common.Setting):
        against, rows = "overall" if request.compare_to == "overall" else reference, request.sample_size or rows
    warnings += [notice("unused_field.reference")] if against == "overall" and request.reference else []
    warnings += group_warnings(names, request.response_rates)
    for one in populations:
        if min(one.variances.tolist()) < _SMALLEST_VARIANCE:
            if tiny := [name for name, v in zip(names, one.variances, strict=True) if 0 < v < _SMALLEST_VARIANCE]:
                raise Refusal(
                    "/population/groups",
                    "out_of_range",
                    "The variance of '{name}' is too small to compute with. Rescale the metric.",
                    name=tiny[0],
                )
            with error_location("/population/groups"):
                warnings.append(notice("zero_variance.plan", names=listing(constant_groups(one, against))))
    return People(populations, names, reference, against, rows, warnings)


def _check_same_groups(domain: Sequence[str], names: Sequence[str]) -> None:
    known = set(domain)
    for index, name in enumerate(names):
        if name not in known:
            raise Refusal(
                f"/population/groups/{index}",
                "unknown_group",
                "'{name}' is not among the mechanism's groups, which are {names}.",
                name=name,
                names=listing(domain, 10),
            )
    if len(domain) > len(names):
        raise Refusal(
            "/population/groups",
            "missing_group",
            "The mechanism also has {names}, where the population has nobody, so no gap can be measured. Add the "
            "group's share, or remove it from the mechanism.",
            names=listing(sorted(known.difference(names))),
        )
