"""The people of a cost or a plan, in any of their four forms, and the mechanism that is used on them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ... import core
from ...core import safeguards
from ...core.data.population import Reference, group_index
from ...core.planning.choice import best_subset_selection
from ...core.planning.cost import constant_groups
from ...definitions.names import listing
from ...schemas import common
from ...schemas.common import Notice, notice
from ...schemas.populations import (
    RatesGroup,
    RatesPopulation,
    StatisticsGroup,
    StatisticsPopulation,
)
from ..limits import Limits
from ..problems import Refusal
from ..refusals import accepted_stops, error_location
from .mechanisms import Place, domain_of, read_mechanism, read_source
from .names import (
    check_distinct,
    check_group_count,
    described_group_warnings,
    ordered_response_rates,
    reference_index,
    response_rate_warnings,
    row_name,
    row_pointer,
)
from .pilots import Pilot, pilot_data, pilots
from .statistics import optional_columns, read_statistics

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
    variance_rows: Sequence[float] | None = None
    """How many of a pilot's rows each group's variance rests on, where that is known."""
    pilot: Pilot | None = None

    @property
    def groups_with_too_few_rows(self) -> list[str]:
        return self.groups_where(safeguards.small_pilot)

    def groups_where(self, too_few: Callable[[float], object]) -> list[str]:
        if self.variance_rows is None:
            return []
        return [name for name, rows in zip(self.names, self.variance_rows, strict=True) if too_few(rows)]


def read_scenario(request: common.Scenario, limits: Limits) -> tuple[People, core.Mechanism]:
    return scenario_from(request, _pilot(request, limits), limits)


def read_people(request: common.People, limits: Limits) -> People:
    """For a route that varies the mechanism, and so needs the true groups."""
    return _people_from(request, _pilot(request, limits), limits)


def scenario_from(request: common.Scenario, pilot: Pilot | None, limits: Limits) -> tuple[People, core.Mechanism]:
    people = _people_from(request, pilot, limits)
    mechanism = request.mechanism
    if pilot and getattr(request.population, "keyed_by", None) == "reported_group":
        return people, pilot.source.mechanism
    best = partial(best_subset_selection, populations=people.populations, reference=people.against)
    domain = domain_of(mechanism, limits)
    if domain is None:
        return people, read_mechanism(mechanism, Place(people.names, limits, best_subsets=best)).for_rows(people.rows)
    _check_same_groups(domain, people.names)
    source = read_source(mechanism, Place(domain, limits, best_subsets=best)).in_order(people.names)
    return people, source.mechanism.for_rows(people.rows)


def _pilot(request: common.People, limits: Limits) -> Pilot | None:
    data = pilot_data(request, limits)
    return pilots([data])[0] if data else None


def check_pilot_size(request: common.People, people: People) -> None:
    """A cost can show a small pilot's figures without limits, but a plan would be a promise."""
    names = people.groups_with_too_few_rows
    if names:
        stop = notice("pilot_too_small", names=listing(names), fewest=safeguards.MIN_PILOT_ROWS)
        people.warnings.extend(accepted_stops(request, "/population", [stop]))


def _people_from(request: common.People, pilot: Pilot | None, limits: Limits) -> People:
    population = request.population
    if population.type == "statistics" or population.type == "rates":
        people = _described(request, population, limits)
    else:
        assert pilot is not None
        people = _counted(request, pilot, planned_response=population.keyed_by == "true_group")
    people = _with_setting(request, people)
    people.warnings.extend(response_rate_warnings(request.response_rates))
    people.warnings.extend(_variance_warnings(people))
    return people


def _counted(request: common.People, pilot: Pilot, planned_response: bool) -> People:
    populations = pilot.populations
    names = pilot.source.groups
    if planned_response and request.response_rates is not None:
        response_rates = np.array(ordered_response_rates(request.response_rates, names))
        populations = [population.with_fields(response_rates=response_rates) for population in populations]
    return People(
        populations=populations,
        names=names,
        reference=pilot.largest_group,
        against=pilot.largest_group,
        rows=pilot.rows,
        warnings=pilot.warnings,
        variance_rows=pilot.variance_rows,
        pilot=pilot,
    )


def _described(request: common.People, population: StatisticsPopulation | RatesPopulation, limits: Limits) -> People:
    rows: Sequence[StatisticsGroup | RatesGroup] = population.groups
    names = _group_names(rows, limits)
    shares = [row.share for row in rows]
    warnings = _check_shares(shares) + described_group_warnings(names)
    response_rates = ordered_response_rates(request.response_rates, names)
    if population.type == "rates":
        mean_h = [row.mean_h or 1.0 for row in rows]
        at_one_rate = core.Population.from_rate(shares, population.rate, mean_h, response_rates, names=names)
        return People([at_one_rate], names, reference=0, against=0, rows=None, warnings=warnings)

    columns = optional_columns(population)
    reference = 0
    if population.reference is not None:
        with error_location("/population/reference"):
            reference = group_index(population.reference, names)
    return People(
        populations=read_statistics(population, columns, names, response_rates),
        names=names,
        reference=reference,
        against=reference,
        rows=population.sample_size,
        warnings=warnings,
        variance_rows=columns.get("variance_rows"),
    )


def _group_names(rows: Sequence[StatisticsGroup | RatesGroup], limits: Limits) -> list[str]:
    check_group_count(len(rows), limits, "/population/groups")
    names: list[str] = []
    for index, row in enumerate(rows):
        name = row_name(row, index, limits)
        if name is None:
            message = "Add the group's `name`. People who decline go in `response_rates`."
            raise Refusal(f"{row_pointer(index)}/name", "missing_field", message)
        names.append(name)
    check_distinct(names, "/population/groups", "/name")
    return names


def _check_shares(shares: Sequence[float]) -> list[Notice]:
    whole = sum(shares)
    if abs(whole - 1) > _SHARE_TOLERANCE + 1e-12:
        raise Refusal(
            "/population/groups",
            "shares_sum",
            "The shares sum to {total:.6g}. Give fractions that sum to 1, within {share_tolerance}.",
            total=whole,
            share_tolerance=_SHARE_TOLERANCE,
        )
    return [notice("shares_rescaled", total=whole)] if abs(whole - 1) > 1e-6 else []


def _with_setting(request: common.People, people: People) -> People:
    """The request's reference and sample size, in place of the population's defaults."""
    if request.reference is not None:
        reference = reference_index(request.reference, people.names)
        people = people._replace(reference=reference, against=reference)
    if not isinstance(request, common.Setting):
        return people
    if request.sample_size is not None:
        people = people._replace(rows=request.sample_size)
    if request.compare_to == "overall":
        people = people._replace(against="overall")
        if request.reference is not None:
            people.warnings.append(notice("unused_field.reference"))
    return people


def _variance_warnings(people: People) -> list[Notice]:
    warnings = []
    for population in people.populations:
        variances = population.variances.tolist()
        if min(variances) >= _SMALLEST_VARIANCE:
            continue
        for name, variance in zip(people.names, variances, strict=True):
            if 0 < variance < _SMALLEST_VARIANCE:
                message = "The variance of '{name}' is too small to compute with. Rescale the metric."
                raise Refusal("/population/groups", "out_of_range", message, name=name)
        with error_location("/population/groups"):
            constant = constant_groups(population, people.against)
        warnings.append(notice("zero_variance.plan", names=listing(constant)))
    rough = people.groups_where(safeguards.few_rows)
    if rough:
        warnings.append(notice("small_sample.pilot_variance", names=listing(rough)))
    return warnings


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
