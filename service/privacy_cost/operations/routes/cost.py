"""The cost of each scenario."""

import math
from collections.abc import Hashable, Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ... import core
from ...core.data.population import compared_groups
from ...core.numerics.arrays import Array, divide
from ...core.planning.audited import audited_variances
from ...core.planning.cost import scarce_groups, two_group_ratios, violation_law, with_mean
from ...core.planning.intervals import PilotError, cost_intervals
from ...core.planning.pilot import OwnModel
from ...definitions.names import listing, names_where
from ...schemas import CostResult, Scenario
from ...schemas.common import Notice, notice
from ...schemas.fields import MAX_COUNT
from ..batching import Batch
from ..convert.data import Data
from ..convert.mechanisms import in_words, mechanism_shape, stacked_mechanism
from ..convert.people import People, scenario_from
from ..convert.pilots import Pilot, pilot_data, pilots
from ..convert.statistics import write_statistics
from ..limits import Limits
from ..problems import Json
from ..render.cost_summary import cost_summary
from ..render.numbers import finite
from ..render.revealing import disclosure_rows, revealed_in_words
from ..render.trouble import complete_summary
from ..render.unstacking import unstacked

_STACKED = ("shares", "variances", "mean_h", "mean_hh", "response_rates", "kappa")
_ALL_GAPS = -1
"""Where `audited` and `intervals` keep the figure for all the gaps together."""
_NO_LIMITS = {"low": None, "high": None}


class Case(NamedTuple):
    request: Scenario
    people: People
    mechanism: core.Mechanism


def answer(request: Scenario, limits: Limits) -> CostResult:
    return answer_each(Batch.of(request), limits).only()


def answer_each(requests: Batch[Scenario], limits: Limits) -> Batch[CostResult]:
    def read_case(with_pilot: tuple[Scenario, Pilot | None]) -> Case:
        request, pilot = with_pilot
        people, mechanism = scenario_from(request, pilot, limits)
        return Case(request, people, mechanism)

    with_data = requests.map(lambda request: (request, pilot_data(request, limits)))
    with_pilots = with_data.map_alike(_data_shape, _with_pilots)
    return with_pilots.map(read_case).map_alike(_shape, _answers)


def scarcity_warnings(people: People, rows: int | None, scarce: Iterable[bool]) -> list[Notice]:
    names = names_where(people.names, scarce)
    return [notice("small_sample.plan", rows=rows, names=listing(names))] if rows and names else []


def _data_shape(with_data: tuple[Scenario, Data | None]) -> Hashable:
    _, data = with_data
    return data.shape if data else None


def _with_pilots(alike: Sequence[tuple[Scenario, Data | None]]) -> Sequence[tuple[Scenario, Pilot | None]]:
    counted = [data for _, data in alike if data]
    return list(zip_longest((request for request, _ in alike), pilots(counted) if counted else ()))


def _shape(case: Case) -> Hashable:
    _, people, mechanism = case
    first = people.populations[0]
    given = tuple(getattr(first, name) is None for name in _STACKED)
    # Noise on counts refuses a metric that is not a ratio of counts.
    counted = mechanism.count_noise is not None and first.is_ratio_of_counts
    pilot_kind = people.pilot and (people.pilot.why_no_error, people.pilot.error and people.pilot.error.randomized)
    return mechanism_shape(mechanism), people.against, len(people.populations), given, first.binary, counted, pilot_kind


def _answers(alike: Sequence[Case]) -> list[CostResult]:
    mechanism = stacked_mechanism([case.mechanism for case in alike])
    against = alike[0].people.against
    populations = [_stacked(metric) for metric in zip(*(case.people.populations for case in alike), strict=True)]
    cost = core.cost(mechanism, populations, against)

    figures = dict(vars(cost))
    figures["correlation"], figures["cauchy_scale"], figures["inflation_probability"] = violation_law(cost.gap_are)
    if isinstance(mechanism, core.RandomizedResponse):
        chances = mechanism.chances()
        figures |= {"gamma": chances.q, "keep_probability": chances.p}
    rows = [case.people.rows or MAX_COUNT for case in alike]
    if min(rows) < MAX_COUNT:
        figures["scarce"] = scarce_groups(populations, against, np.array(rows), cost.gap_are)

    stacked_pilots = [case.people.pilot for case in alike if case.people.pilot]
    if stacked_pilots:
        plain, private = audited_variances(mechanism, populations, _stacked_models(stacked_pilots), against)
        figures["audited"] = _audited_figures(with_mean(plain), with_mean(private))
    errors = [pilot.error for pilot in stacked_pilots if pilot.error]
    if errors:
        error = PilotError(np.array([error.covariance for error in errors]), errors[0].randomized)
        figures["intervals"] = cost_intervals(mechanism, populations, against, error)
    return list(map(_result, alike, unstacked(figures, len(alike))))


def _stacked(populations: Sequence[core.Population]) -> core.Population:
    first = populations[0]
    fields = [name for name in _STACKED if getattr(first, name) is not None]
    return first.with_fields(
        **{name: np.array([getattr(population, name) for population in populations]) for name in fields}
    )


def _stacked_models(alike: Sequence[Pilot]) -> list[OwnModel]:
    by_metric = zip(*(pilot.own_models for pilot in alike), strict=True)
    return [OwnModel._make(np.array(models).swapaxes(0, 1)) for models in by_metric]


def _audited_figures(plain: Array, private: Array) -> dict[str, Array]:
    # Where no outcome varies within a group, an audit without noise is exact, and loses nothing.
    return {"sigma2": plain, "sigma2_private": private, "are": divide(plain, private, 1.0)}


def _result(case: Case, cost: Json) -> CostResult:
    request, people, mechanism = case
    names = people.names
    gaps = _gaps(people, cost)
    single = people.populations[0] if len(people.populations) == 1 else None
    r1, r2 = two_group_ratios(single, people.reference) if single and len(names) == 2 else (None, None)
    given = vars(request.mechanism)  # A strength that was given comes back to the last digit.
    disclosure = disclosure_rows(names, people.populations[0], cost["greatest_chance"])
    result = CostResult(
        summary="",
        disclosure=disclosure,
        warnings=people.warnings + scarcity_warnings(people, people.rows, cost.get("scarce", ())),
        groups=names,
        reference=names[people.reference],
        population=write_statistics(request, people.populations, names, people.pilot),
        sample_size=people.rows,
        epsilon=finite(float(mechanism.epsilon)),
        gamma=given.get("gamma") or cost.get("gamma"),
        keep_probability=given.get("keep_probability") or cost.get("keep_probability"),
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
        **_pilot_figures(people, cost, _ALL_GAPS),
    )
    setting = in_words(request.mechanism.type, float(mechanism.epsilon))
    if people.populations[0].response_rates is not None:
        setting += " and these response rates"
    why_no_intervals = people.pilot.why_no_error if people.pilot else "a pilot's counts or moments"
    result.summary = cost_summary(request, result, setting, why_no_intervals) + revealed_in_words(mechanism, disclosure)
    complete_summary(result, request)
    return result


def _gaps(people: People, cost: Json) -> list[Json]:
    groups = compared_groups(len(people.names), people.against).tolist()
    places = [(population.metric, people.names[group]) for population in people.populations for group in groups]
    gaps = []
    for at, (metric, group) in enumerate(places):
        plain = cost["gap_sigma2"][at]
        private = cost["gap_sigma2_private"][at]
        gap = {
            "group": group,
            "metric": metric,
            "sigma2": plain,
            "sigma2_private": private,
            "are": cost["gap_are"][at],
            "correlation": cost["correlation"][at],
            "cauchy_scale": cost["cauchy_scale"][at],
            "inflation_probability": cost["inflation_probability"][at],
            "standard_error": people.rows and math.sqrt(plain / people.rows),
            "standard_error_private": people.rows and math.sqrt(private / people.rows),
        }
        gaps.append(gap | _pilot_figures(people, cost, at))
    return gaps


def _pilot_figures(people: People, cost: Json, gap: int) -> Json:
    """`audited` and `intervals`, where there are data to give them."""
    if "audited" not in cost:
        return {}
    figures = {"audited": {name: values[gap] for name, values in cost["audited"].items()}}
    if "intervals" not in cost:
        return figures
    has_limits = not people.groups_with_too_few_rows
    figures["intervals"] = {
        name: interval and ({"low": interval.low[gap], "high": interval.high[gap]} if has_limits else _NO_LIMITS)
        for name, interval in cost["intervals"]._asdict().items()
    }
    return figures
