"""The cost of one scenario."""

import math
from collections.abc import Sequence
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from ... import core
from ...core.data.population import Reference, compared_groups
from ...core.numerics.arrays import Array
from ...core.planning.cost import scarce_groups, two_group_ratios, violation_law
from ...definitions.metrics import in_words as metric_in_words
from ...definitions.names import NAME_SEPARATOR, listing
from ...schemas import CostResult, Scenario
from ...schemas.common import Notice
from ...schemas.fields import MAX_NAME_LENGTH
from ..convert.mechanisms import in_words
from ..convert.people import People, read_scenario
from ..limits import Limits
from ..problems import Json
from ..render.numbers import amount, at_most, finite, percent
from ..render.warnings import notice

_VARIANCE_NOTE = (
    " `variance` was read as Var[g − κh] over all of a group's rows, not only those with h = 1; for a 0/1 "
    "metric the `rates` form works that out for you."
)


class Figures(NamedTuple):
    """A `Cost`, the law of its violations and the mechanism's chances, as plain numbers and lists."""

    sigma2: float
    sigma2_private: float
    are: float
    are_privacy_only: float
    are_missing_only: float
    worst_case_are: float
    covariance: list[list[float]]
    covariance_private: list[list[float]]
    psi_matrix: list[list[float]] | None
    covariance_proxy: list[list[float]] | None
    greatest_chance: list[float]
    gap_sigma2: list[float]
    gap_sigma2_private: list[float]
    gap_are: list[float]
    correlation: list[float]
    cauchy_scale: list[float]
    inflation_probability: list[float]
    gamma: float | None
    keep_probability: float | None


_COST_FIELDS = attrgetter(*(name for name in Figures._fields if name in core.Cost.__dataclass_fields__))


def answer(request: Scenario, limits: Limits) -> CostResult:
    people, mechanism = read_scenario(request, limits)
    return build_response(request, people, mechanism, Figures(*figures(mechanism, people.populations, people.against)))


def figures(mechanism: core.Mechanism, populations: Sequence[core.Population], against: Reference) -> list[Any]:
    cost = core.cost(mechanism, populations, against)
    chances = mechanism.chances() if isinstance(mechanism, core.RandomizedResponse) else None
    arrays = [*_COST_FIELDS(cost), *violation_law(cost.gap_are), *((chances.q, chances.p) if chances else (None, None))]
    return [None if array is None else array.tolist() for array in arrays]


def build_response(request: Scenario, people: People, mechanism: core.Mechanism, cost: Figures) -> CostResult:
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
        for (metric, group), plain, noisy, are, correlation, scale, inflation in zip(places, *cost[-8:-2], strict=True)
    ]
    single = populations[0] if len(populations) == 1 else None
    r1, r2 = two_group_ratios(single, people.reference) if single and len(names) == 2 else (None, None)
    given = vars(request.mechanism)  # A strength that was given comes back to the last digit.
    disclosure = [
        {"group": name, "share": share, "greatest_chance": chance}
        for name, share, chance in zip(names, populations[0].shares.tolist(), cost.greatest_chance, strict=True)
    ]
    return CostResult(
        summary=_summary(request, people, mechanism, cost.are, gaps) + _revealed(mechanism, disclosure),
        disclosure=disclosure,
        warnings=people.warnings + scarcity_warnings(people, rows, cost.gap_are),
        groups=names,
        reference=names[people.reference],
        population=single and _statistics(request, names, single),
        sample_size=rows,
        epsilon=finite(float(mechanism.epsilon)),
        gamma=given.get("gamma") or cost.gamma,
        keep_probability=given.get("keep_probability") or cost.keep_probability,
        subset_size=getattr(mechanism, "subset_size", None),
        psi=cost.psi_matrix[0][0] if cost.psi_matrix and len(gaps) == 1 else None,
        sigma2=cost.sigma2,
        sigma2_private=cost.sigma2_private,
        are=cost.are,
        sample_multiplier=1 / cost.are,
        are_privacy_only=cost.are_privacy_only,
        are_missing_only=cost.are_missing_only,
        worst_case_are=cost.worst_case_are,
        kappa=single and single.kappa,
        r1=r1,
        r2=r2,
        gaps=gaps,
        covariance=cost.covariance,
        covariance_private=cost.covariance_private,
        psi_matrix=cost.psi_matrix,
        covariance_proxy=cost.covariance_proxy,
    )


def scarcity_warnings(people: People, rows: int | None, gap_are: Array | list[float]) -> list[Notice]:
    scarce = scarce_groups(people.populations, people.against, rows, gap_are) if rows else []
    return (
        [notice("small_sample.plan", rows=rows, names=listing([people.names[at] for at in scarce]))] if scarce else []
    )


def _statistics(request: Scenario, names: Sequence[str], population: core.Population) -> Json:
    columns = zip(
        names, population.shares.tolist(), population.variances.tolist(), population.mean_h.tolist(), strict=True
    )
    groups = [{"name": name, "share": share, "variance": v, "mean_h": m} for name, share, v, m in columns]
    if request.mechanism.type == "product" or request.population.groups[0].values:
        given = {NAME_SEPARATOR.join(row.values): row.values for row in request.population.groups if row.values}
        for group in groups:
            if (name := group["name"]) in given or len(name) > MAX_NAME_LENGTH:
                group.update(name=None, values=given.get(name) or name.split(NAME_SEPARATOR))
    return {"type": "statistics", "groups": groups}


def _revealed(mechanism: core.Mechanism, disclosure: list[Json]) -> str:
    if mechanism.epsilon == math.inf:
        return ""
    group, share, chance = min(disclosure, key=itemgetter("share")).values()
    seen = "One report" if mechanism.count_noise is None else "To all but the party that counts, the release"
    return f" {seen} moves the chance that a person is in '{group}' from {percent(share)} to at most {at_most(chance)}."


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
