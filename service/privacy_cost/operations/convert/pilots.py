"""A pilot's counts, as the group shares and variances that a cost or a plan needs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ... import core
from ...core.auditing.figures import data_figures
from ...core.data.population import largest_group
from ...core.data.tally import first_metric
from ...core.numerics.arrays import Array
from ...core.numerics.batches import common_value
from ...core.planning import pilot_error
from ...core.planning.intervals import PilotError
from ...core.planning.pilot import OwnModel
from ...core.planning.pilot import Pilot as StackedPilot
from ...definitions.names import listing, names_where
from ...schemas import common
from ...schemas.common import Notice, notice
from ...schemas.mechanisms import NoMechanism
from ..limits import Limits
from ..problems import Refusal
from ..render.unstacking import unstacked
from .controls import controls_of, has_logarithms
from .data import Data, data_warnings, read_data, stacked_source
from .equalized_odds import fpr_fields
from .labels import with_clean_labels
from .tallies import row_error_location, stacked_tally

_NO_MECHANISM = NoMechanism(type="none")


class Pilot(NamedTuple):
    populations: Sequence[core.Population]
    own_models: Sequence[OwnModel]
    source: core.Reporting
    largest_group: int
    rows: int
    variance_rows: list[float] | None
    """For real values, how many rows each group's variance rests on."""
    error: PilotError | None
    why_no_error: str
    """What would give the pilot's sampling error, where it is not known."""
    warnings: list[Notice]


def pilot_data(request: common.People, limits: Limits) -> Data | None:
    """None where the people are described, and not counted."""
    request, label_warnings = with_clean_labels(request)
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
    return data._replace(label_warnings=label_warnings)


def pilots(alike: Sequence[Data]) -> list[Pilot]:
    count = len(alike)
    tally = stacked_tally([data.counts for data in alike])
    source = stacked_source(alike)
    with row_error_location(alike[0].counts):
        stack = core.pilot(tally, source)
    for weighted in stack.weighted.values():
        weighted.require_one_method((count,))

    first = first_metric(stack.weighted)
    figures = unstacked(data_figures(first), count)
    sizes = first.weighted_sizes.tolist()
    variance_rows = [None] * count if first.sums.binary else pilot_error.variance_rows(first).tolist()
    uncertain_sizes = _uncertain_sizes(stack).tolist()
    errors, why_no_error = _errors(stack, source, count)

    found = []
    for at, data in enumerate(alike):
        if figures[at].rows >= 2**53:
            raise Refusal("/population/groups", "out_of_range", "The counts must add up to less than 2⁵³.")
        warnings = data_warnings(data, figures[at])
        if data.counts.population.proxy_groups:
            warnings.append(notice("unused_field.proxy"))
        if any(uncertain_sizes[at]):
            names = names_where(source.groups, uncertain_sizes[at])
            warnings.append(notice("small_sample.pilot_size", names=listing(names)))
        pilot = Pilot(
            populations=[_population_at(population, at) for population in stack.populations],
            own_models=[OwnModel._make(values[at] for values in model) for model in stack.own_models],
            source=data.source,
            largest_group=largest_group(data.source.groups, sizes[at]),
            rows=int(figures[at].rows),
            variance_rows=variance_rows[at],
            error=errors[at],
            why_no_error=why_no_error,
            warnings=warnings,
        )
        found.append(pilot)
    return found


def _uncertain_sizes(stack: StackedPilot) -> Array:
    uncertain = [pilot_error.has_uncertain_size(weighted) for weighted in stack.weighted.values()]
    return np.asarray(np.any(uncertain, axis=0) & (not first_metric(stack.weighted).groups_are_known))


def _errors(stack: StackedPilot, source: core.Reporting, count: int) -> tuple[Sequence[PilotError | None], str]:
    """Each data set's sampling error or, if there is none, what would give it."""
    first = first_metric(stack.weighted)
    if len(source.groups) > pilot_error.MAX_GROUPS:
        return [None] * count, f"at most {pilot_error.MAX_GROUPS} groups"
    if not all(pilot_error.has_needed_powers(weighted.sums) for weighted in stack.weighted.values()):
        return [None] * count, "the sums of fourth powers, which `privacy-cost sql` and `aggregate` give"
    if not first.sums.binary:
        lost = pilot_error.loses_fourth_powers(first, stack.populations[0].variances)
        if common_value(lost, (count,)).any():
            return [None] * count, "more digits: subtract a typical value from each value before adding them up"
    covariances = pilot_error.estimates_covariance(stack, observed_response=source.response_rates is None)
    return [PilotError(covariance, randomized=not first.groups_are_known) for covariance in covariances], ""


def _population_at(stack: core.Population, at: int) -> core.Population:
    rates = stack.response_rates
    if rates is not None and rates.ndim > 1:  # They were observed, and everyone may have answered.
        rates = rates[at] if rates[at, 0] < 1 else None
    per_group = {name: getattr(stack, name)[at] for name in ("shares", "variances", "mean_h", "mean_hh")}
    return stack.with_fields(kappa=np.asarray(stack.kappa)[at].item(), response_rates=rates, **per_group)
