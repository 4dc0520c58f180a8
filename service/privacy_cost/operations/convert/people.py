"""The people of a cost or a plan, in any of their four forms, and the mechanism that is used on them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ... import core
from ...core.data.population import Reference, largest_group
from ...core.planning.choice import best_subset_selection
from ...core.planning.cost import constant_groups
from ...core.planning.pilot import Pilot
from ...definitions.names import listing
from ...schemas import common
from ...schemas.common import Notice
from ...schemas.mechanisms import NoMechanism
from ...schemas.populations import (
    ExactPopulation,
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
from .tallies import data_warnings, read_data, row_error_location

_SHARE_TOLERANCE = 0.02
_SMALLEST_VARIANCE = 1e-80
_NO_MECHANISM = NoMechanism(type="none")


class People(NamedTuple):
    """The arguments that the core's questions share, and what was noticed in reading them."""

    populations: Sequence[core.Population]
    names: Sequence[str]
    reference: int
    against: Reference
    rows: int | None
    warnings: list[Notice]


class Piloted(NamedTuple):
    """Aggregated data, and what they say of their people."""

    tally: core.Tally
    source: core.Reporting
    pilot: Pilot


def read_scenario(
    request: common.Scenario, limits: Limits, piloted: Piloted | None = None
) -> tuple[People, core.Mechanism]:
    """`piloted` is the request's complete data, if they have been read already."""
    population, mechanism = request.population, request.mechanism
    if population.type != "statistics" and population.type != "rates" and population.keyed_by == "reported_group":
        piloted = _piloted(population, *read_data(population, mechanism, request.response_rates, limits))
        return _aggregated(request, population, piloted), piloted.source.mechanism
    people = read_people(request, limits, piloted)
    best = partial(best_subset_selection, populations=people.populations, reference=people.against)
    if (domain := domain_of(mechanism, limits)) is None:
        return people, read_mechanism(mechanism, Place(people.names, limits, best_subsets=best)).for_rows(people.rows)
    _check_same_groups(domain, people.names)
    source = read_source(mechanism, Place(domain, limits, best_subsets=best)).in_order(people.names)
    return people, source.mechanism.for_rows(people.rows)


def read_people(request: common.People, limits: Limits, piloted: Piloted | None = None) -> People:
    """Their true groups must be known, since no mechanism is undone."""
    population = request.population
    if population.type == "statistics" or population.type == "rates":
        return _described(request, population, limits)
    if population.keyed_by == "reported_group":
        raise Refusal(
            "/population/keyed_by",
            "reported_data",
            "This route varies the mechanism, so it cannot take data that one has already privatized. Send them to "
            "`/v1/cost` with their mechanism, and send its answer's `population` here.",
        )
    return _aggregated(request, population, piloted or _piloted(population, *read_complete(population, limits)))


def read_complete(population: ExactPopulation, limits: Limits) -> tuple[core.Tally, core.Reporting]:
    """Nobody has declined yet: a request's response rates are those of the study being planned."""
    return read_data(population, _NO_MECHANISM, None, limits)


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
    answering = ordered_response_rates(request.response_rates, names)
    if population.type == "statistics":
        one = core.Population(shares, [row.variance for row in population.groups], mean_h, answering, names=names)
    else:
        one = core.Population.from_rate(shares, population.rate, mean_h, answering, names=names)
    return _people(request, [one], names, 0, None, [notice("shares_rescaled", total=whole)] if excess > 1e-6 else [])


def _piloted(population: ExactPopulation, tally: core.Tally, source: core.Reporting) -> Piloted:
    if "ask_chance" in tally.keys:
        raise Refusal(
            "/population/groups/0/ask_chance",
            "not_with_proxies",
            "This route is about asking everyone alike, and these people were not. Use `/v1/audit` or "
            "`/v1/plan/whom-to-ask`.",
        )
    with row_error_location(population, tally.keys["report"]):
        return Piloted(tally, source, core.pilot(tally, source))


def _aggregated(request: common.People, population: ExactPopulation, piloted: Piloted) -> People:
    tally, source, pilot = piloted
    if (rows := tally.counts.sum()) >= 2**53:
        raise Refusal("/population/groups", "out_of_range", "The counts must add up to less than 2⁵³.")
    populations, names = pilot.populations, source.groups
    if population.keyed_by == "true_group" and (answering := ordered_response_rates(request.response_rates, names)):
        populations = tuple(one.with_fields(response_rates=np.array(answering)) for one in populations)
    weighted = next(iter(pilot.weighted.values()))
    warnings = data_warnings(population, tally, source, weighted)
    warnings += [notice("unused_field.proxy")] if population.proxy_groups else []
    warnings += [notice("rates_differ")] if pilot.rates_differ else []
    largest = largest_group(names, weighted.weighted_sizes.tolist())
    return _people(request, populations, names, largest, int(rows), warnings)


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
