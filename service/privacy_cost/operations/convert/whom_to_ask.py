"""The people of a plan of whom to ask, by proxy cell and outcome."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.data.population import largest_group
from ...core.numerics.arrays import Array, divide
from ...core.planning.whom_to_ask import MAX_GROUPS, Allocation
from ...core.sources.proxy import outcome_counts, proxy_features
from ...definitions.names import listing
from ...schemas import WhomToAskRequest
from ...schemas.common import Notice, Scenario, notice
from ...schemas.populations import ExactPopulation
from ..limits import Limits, check_limit
from ..problems import Refusal
from ..refusals import error_location
from .counts import read_counts
from .labels import with_clean_labels
from .mechanisms import Place, domain_of, read_mechanism
from .names import reference_index
from .people import read_scenario
from .tallies import row_error_location, single_tally

_ONE_RATE = "A sample is planned for one rate. Choose one of the two."
_SAMPLE_SIZE = "Give `sample_size` with a `rates` population, and not with counts, which have their own."


class Candidates(NamedTuple):
    allocation: Allocation
    names: Sequence[str]
    proxies: Sequence[Sequence[float] | None]
    warnings: list[Notice]


def read_candidates(request: WhomToAskRequest, limits: Limits) -> Candidates:
    request, label_warnings = with_clean_labels(request)
    population = request.population
    if request.response_rates is not None:
        message = (
            "This plan counts on an answer from everyone who is asked. Remove this, and raise the budget to match."
        )
        raise Refusal("/response_rates", "conflicting_fields", message)
    if request.mechanism.type == "central":
        message = (
            "This plan is for answers that are randomized one by one, or not at all. It can't price noise on counts"
            " yet."
        )
        raise Refusal("/mechanism/type", "conflicting_fields", message)
    if population.type == "statistics" or population.type == "rates":
        return _described(request, limits)
    if request.sample_size is not None:
        raise Refusal("/sample_size", "conflicting_fields", _SAMPLE_SIZE)
    candidates = _counted(request, population, limits)
    return candidates._replace(warnings=label_warnings + candidates.warnings)


def _described(request: WhomToAskRequest, limits: Limits) -> Candidates:
    scenario = Scenario(
        mechanism=request.mechanism,
        population=request.population,
        reference=request.reference,
        sample_size=request.sample_size,
    )
    people, mechanism = read_scenario(scenario, limits)
    population = people.populations[0]
    if not population.is_ratio_of_counts or population.rate is None:
        raise Refusal("/population/type", "not_binary", "This plan needs outcomes: send counts, or `rates`.")
    if len(people.populations) > 1:
        raise Refusal("/population/fpr_kappa", "conflicting_fields", _ONE_RATE)
    if people.rows is None:
        raise Refusal("/sample_size", "conflicting_fields", _SAMPLE_SIZE)
    counted = min(population.mass.sum(), 1)
    outcome_shares = [counted * population.rate, counted * (1 - population.rate), 1 - counted]
    counts = people.rows * np.array(outcome_shares)[:, None]
    with error_location("/population"):
        allocation = Allocation(mechanism, counts, population.mass[None] / counted, people.reference)
    return Candidates(allocation, people.names, [None], people.warnings)


def _counted(request: WhomToAskRequest, population: ExactPopulation, limits: Limits) -> Candidates:
    """Any reports are added together: whom to ask must not depend on them."""
    rows = read_counts(population, any(row.pattern for row in population.groups), limits)
    tally = single_tally(rows)
    if len(tally.sums) > 1:
        raise Refusal("/population/metric", "conflicting_fields", _ONE_RATE)
    proxy_groups = population.proxy_groups or []
    given = [row.name for row in population.groups if row.name]
    names = domain_of(request.mechanism, limits) or proxy_groups or list(dict.fromkeys(given))
    names = names if len(names) > 1 else ["first group", "second group"]
    check_limit(len(names), MAX_GROUPS, "/mechanism", "The number of groups", "Collect with fewer.")
    absent = [name for name in names if name not in proxy_groups]
    if proxy_groups and absent:
        raise Refusal(
            "/population/proxy_groups",
            "unknown_proxy_group",
            "The proxy has no column for {names}.",
            names=listing(absent),
        )
    with row_error_location(rows):
        by_row = outcome_counts(*tally.sums.values())
        features = proxy_features(tally.keys, len(proxy_groups))
    position: dict[Sequence[float] | None, int] = {}
    proxies = tally.keys.get("proxy", [None] * len(features))
    cell = np.array([position.setdefault(proxy, len(position)) for proxy in proxies])
    counts = np.array([np.bincount(cell, row) for row in by_row])
    chances = np.zeros((len(position), len(names)))
    if proxy_groups:
        chances[cell] = features[:, [proxy_groups.index(name) for name in names]]
    chances = _filled(chances, counts.sum(axis=0))
    shares = (counts.sum(axis=0) @ chances).tolist()
    reference = largest_group(names, shares) if request.reference is None else reference_index(request.reference, names)
    with error_location("/population"):
        allocation = Allocation(read_mechanism(request.mechanism, Place(names, limits)), counts, chances, reference)
    warnings = [] if proxy_groups else [notice("shares_assumed")]
    if "ask_chance" in tally.keys:
        warnings.append(notice("unused_field.goal", option="ask_chance"))
    return Candidates(allocation, names, list(position), warnings)


def _filled(chances: Array, people: Array) -> Array:
    """People with no proxy are taken to be like the rest."""
    known = chances.sum(axis=1, keepdims=True)
    mean = divide(people @ chances, (people @ chances).sum(keepdims=True), 1 / chances.shape[1])
    return np.where(known > 0, divide(chances, known, 0.0), mean)
