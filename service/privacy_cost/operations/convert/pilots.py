"""What aggregated data say of their people, for a cost or a plan."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ... import core
from ...core.auditing.figures import data_figures
from ...core.data.population import largest_group
from ...core.data.tally import first_metric
from ...schemas import common
from ...schemas.common import Notice
from ...schemas.mechanisms import NoMechanism
from ..limits import Limits
from ..problems import Refusal
from ..render.unstacking import unstacked
from ..render.warnings import notice
from .controls import controls_of, has_logarithms
from .data import Data, data_warnings, read_data, stacked_source
from .equalized_odds import fpr_fields
from .tallies import row_error_location, stacked_tally
from .totals import check_totals

_NO_MECHANISM = NoMechanism(type="none")


class Pilot(NamedTuple):
    populations: Sequence[core.Population]
    source: core.Reporting
    largest_group: int
    rows: int
    warnings: list[Notice]


def pilot_data(request: common.People, limits: Limits) -> Data | None:
    """None where the people are described, and not counted."""
    population = request.population
    if population.type == "statistics" or population.type == "rates":
        return None
    if controls_of(population) or has_logarithms(population):
        message = "This route takes no controls or logarithms. Aggregate the table without them."
        raise Refusal("/population", "conflicting_fields", message)
    if population.type == "moments" and population.clustered and fpr_fields(population):
        message = "A person's two rates go together, which this route can't allow for. Take one rate at a time."
        raise Refusal("/population", "conflicting_fields", message)
    if population.keyed_by == "true_group":
        # Nobody has declined yet: the request's response rates are those of the study being planned.
        data = read_data(population, _NO_MECHANISM, None, limits)
    elif isinstance(request, common.Scenario):
        data = read_data(population, request.mechanism, request.response_rates, limits)
    else:
        raise Refusal(
            "/population/keyed_by",
            "reported_data",
            "This route varies the mechanism, so it cannot take data that one has already privatized. Send "
            "them to `/v1/cost` with their mechanism, and send its answer's `population` here.",
        )
    if "ask_chance" in data.counts.keys:
        raise Refusal(
            "/population/groups/0/ask_chance",
            "not_with_proxies",
            "This route is about asking everyone alike, and these people were not. Use `/v1/audit` or "
            "`/v1/plan/whom-to-ask`.",
        )
    return data


def pilots(alike: Sequence[Data]) -> list[Pilot]:
    tally, count = stacked_tally([data.counts for data in alike]), len(alike)
    totals = check_totals(tally, alike[0].counts.population)
    with row_error_location(alike[0].counts):
        stack = core.pilot(tally, stacked_source(alike))
    for weighted in stack.weighted.values():
        weighted.require_one_method((count,))
    weighted = first_metric(stack.weighted)
    figures = unstacked(data_figures(weighted), count)
    sizes, rates_differ = weighted.weighted_sizes.tolist(), stack.rates_differ.tolist()
    found = []
    for at, data in enumerate(alike):
        if figures[at].rows >= 2**53:
            raise Refusal("/population/groups", "out_of_range", "The counts must add up to less than 2⁵³.")
        warnings = data_warnings(data, figures[at]) + totals[at]
        warnings += [notice("unused_field.proxy")] if data.counts.population.proxy_groups else []
        warnings += [notice("rates_differ")] if rates_differ[at] else []
        populations = [_taken(population, at) for population in stack.populations]
        largest = largest_group(data.source.groups, sizes[at])
        found.append(Pilot(populations, data.source, largest, int(figures[at].rows), warnings))
    return found


def _taken(stack: core.Population, at: int) -> core.Population:
    rates = stack.response_rates
    if rates is not None and rates.ndim > 1:  # They were observed, and everyone may have answered.
        rates = rates[at] if rates[at, 0] < 1 else None
    per_group = {name: getattr(stack, name)[at] for name in ("shares", "variances", "mean_h", "mean_hh")}
    return stack.with_fields(kappa=np.asarray(stack.kappa)[at].item(), response_rates=rates, **per_group)
