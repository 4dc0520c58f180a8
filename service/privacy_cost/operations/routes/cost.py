"""The cost of each scenario."""

import math
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress, zip_longest
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ... import core
from ...core.data.population import compared_groups
from ...core.planning.cost import scarce_groups, two_group_ratios, violation_law
from ...definitions.metrics import in_words as metric_in_words
from ...definitions.names import NAME_SEPARATOR, joined_name, listing
from ...schemas import CostResult, Scenario
from ...schemas.common import Notice
from ...schemas.fields import MAX_COUNT, MAX_NAME_LENGTH
from ..batching import Batch
from ..convert.data import Data
from ..convert.mechanisms import in_words, mechanism_shape, stacked_mechanism
from ..convert.people import People, scenario_from
from ..convert.pilots import Pilot, pilot_data, pilots
from ..limits import Limits
from ..problems import Json
from ..render.numbers import amount, finite, percent
from ..render.revealing import disclosure_rows, revealed_in_words
from ..render.unstacking import unstacked
from ..render.warnings import notice

_STACKED = ("shares", "variances", "mean_h", "mean_hh", "response_rates", "kappa")
_OF_EACH_GAP = itemgetter(
    "gap_sigma2", "gap_sigma2_private", "gap_are", "correlation", "cauchy_scale", "inflation_probability"
)
_VARIANCE_NOTE = (
    " `variance` was read as Var[g − κh] over all of a group's rows, not only those with h = 1; for a 0/1 "
    "metric the `rates` form works that out for you."
)


class Case(NamedTuple):
    request: Scenario
    people: People
    mechanism: core.Mechanism


def answer(request: Scenario, limits: Limits) -> CostResult:
    return answer_each(Batch.of(request), limits).only()


def answer_each(requests: Batch[Scenario], limits: Limits) -> Batch[CostResult]:
    return (
        requests.map(lambda request: (request, pilot_data(request, limits)))
        .map_alike(lambda read: read[1] and read[1].shape, _with_pilots)
        .map(lambda read: Case(read[0], *scenario_from(*read, limits)))
        .map_alike(_shape, _answers)
    )


def _with_pilots(alike: Sequence[tuple[Scenario, Data | None]]) -> Sequence[tuple[Scenario, Pilot | None]]:
    counted = [data for _, data in alike if data]
    return list(zip_longest((request for request, _ in alike), pilots(counted) if counted else ()))


def _shape(case: Case) -> Hashable:
    _, people, mechanism = case
    first = people.populations[0]
    given = tuple(getattr(first, name) is None for name in _STACKED)
    # Noise on counts refuses a metric that is not a ratio of counts.
    counted = mechanism.count_noise is not None and first.counted
    return mechanism_shape(mechanism), people.against, len(people.populations), given, first.binary, counted


def _answers(alike: Sequence[Case]) -> list[CostResult]:
    mechanism, against = stacked_mechanism([case.mechanism for case in alike]), alike[0].people.against
    populations = [_stacked(metric) for metric in zip(*(case.people.populations for case in alike), strict=True)]
    cost, rows = core.cost(mechanism, populations, against), [case.people.rows or MAX_COUNT for case in alike]
    chances = mechanism.chances() if isinstance(mechanism, core.RandomizedResponse) else None
    figures = vars(cost) | {
        **dict(zip(("correlation", "cauchy_scale", "inflation_probability"), violation_law(cost.gap_are), strict=True)),
        "gamma": chances and chances.q,
        "keep_probability": chances and chances.p,
        "scarce": scarce_groups(populations, against, np.array(rows), cost.gap_are) if min(rows) < MAX_COUNT else (),
    }
    return list(map(build_response, alike, unstacked(figures, len(alike))))


def _stacked(populations: Sequence[core.Population]) -> core.Population:
    first = populations[0]
    fields = [name for name in _STACKED if getattr(first, name) is not None]
    return first.with_fields(**{name: np.array([getattr(one, name) for one in populations]) for name in fields})


def build_response(case: Case, cost: Json) -> CostResult:
    request, people, mechanism = case
    populations, names, rows = people.populations, people.names, people.rows
    groups = compared_groups(len(names), people.against).tolist()
    places = [(one.metric, names[group]) for one in populations for group in groups]
    gaps = [
        {
            "group": group,
            "metric": metric,
            "sigma2": plain,
            "sigma2_private": noisy,
            "are": are,
            "correlation": correlation,
            "cauchy_scale": scale,
            "inflation_probability": inflation,
            "standard_error": rows and math.sqrt(plain / rows),
            "standard_error_private": rows and math.sqrt(noisy / rows),
        }
        for (metric, group), plain, noisy, are, correlation, scale, inflation in zip(
            places, *_OF_EACH_GAP(cost), strict=True
        )
    ]
    single = populations[0] if len(populations) == 1 else None
    r1, r2 = two_group_ratios(single, people.reference) if single and len(names) == 2 else (None, None)
    given = vars(request.mechanism)  # A strength that was given comes back to the last digit.
    disclosure = disclosure_rows(names, populations[0], cost["greatest_chance"])
    return CostResult(
        summary=_summary(request, people, mechanism, cost["are"], gaps) + revealed_in_words(mechanism, disclosure),
        disclosure=disclosure,
        warnings=people.warnings + scarcity_warnings(people, rows, cost["scarce"]),
        groups=names,
        reference=names[people.reference],
        population=single and _statistics(request, names, single),
        sample_size=rows,
        epsilon=finite(float(mechanism.epsilon)),
        gamma=given.get("gamma") or cost["gamma"],
        keep_probability=given.get("keep_probability") or cost["keep_probability"],
        subset_size=getattr(mechanism, "subset_size", None),
        psi=cost["psi_matrix"][0][0] if cost["psi_matrix"] and len(gaps) == 1 else None,
        sigma2=cost["sigma2"],
        sigma2_private=cost["sigma2_private"],
        are=cost["are"],
        sample_multiplier=1 / cost["are"],
        are_privacy_only=cost["are_privacy_only"],
        are_missing_only=cost["are_missing_only"],
        worst_case_are=cost["worst_case_are"],
        kappa=single and single.kappa,
        r1=r1,
        r2=r2,
        gaps=gaps,
        covariance=cost["covariance"],
        covariance_private=cost["covariance_private"],
        psi_matrix=cost["psi_matrix"],
        covariance_proxy=cost["covariance_proxy"],
    )


def scarcity_warnings(people: People, rows: int | None, scarce: Iterable[bool]) -> list[Notice]:
    names = [*compress(people.names, scarce)] if rows else []
    return [notice("small_sample.plan", rows=rows, names=listing(names))] if names else []


def _statistics(request: Scenario, names: Sequence[str], population: core.Population) -> Json:
    columns = zip(
        names, population.shares.tolist(), population.variances.tolist(), population.mean_h.tolist(), strict=True
    )
    groups = [{"name": name, "share": share, "variance": v, "mean_h": m} for name, share, v, m in columns]
    if request.mechanism.type == "product" or request.population.groups[0].values:
        given = {joined_name(row.values): row.values for row in request.population.groups if row.values}
        for group in groups:
            if (name := group["name"]) in given or len(name) > MAX_NAME_LENGTH:
                group.update(name=None, values=given.get(name) or name.split(NAME_SEPARATOR))
    return {"type": "statistics", "groups": groups}


def _summary(request: Scenario, people: People, mechanism: core.Mechanism, are: float, gaps: list[Json]) -> str:
    first = people.populations[0]
    least = gaps[0] if len(gaps) == 1 else max(gaps, key=lambda gap: gap["sigma2_private"])
    missing = "" if first.response_rates is None else " and these response rates"
    rate = f" in the {metric_in_words(least['metric'])}" if len(people.populations) > 1 else ""
    note = _VARIANCE_NOTE if request.population.type == "statistics" and {*first.mean_h.tolist()} != {1} else ""
    return (
        f"With {in_words(request.mechanism.type, float(mechanism.epsilon))}{missing} the efficiency is {percent(are)}, "
        f"so the same precision takes {amount(1 / are)} times the rows; the least precise gap is that of "
        f"'{least['group']}'{rate}.{note}"
    )
