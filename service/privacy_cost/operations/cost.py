"""The cost of one scenario. Scenarios of the same shape are computed together, so a batch is the same code."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from ..core import Population, cost
from ..core.arrays import Array
from ..core.efficiency import Cost, joint_cost, violation_law
from ..schemas import Scenario
from ..schemas.fields import MAX_NAME_LENGTH, NAME_SEPARATOR
from .channels import Channel
from .limits import Limits
from .problems import Json
from .setting import Setting, resolve_scenario, small_sample_warnings
from .wording import amount, percent

_VARIANCE_NOTE = (
    " `variance` was read as Var[g − κh] over all of a group's rows, not only those with h = 1; for a 0/1 "
    "metric the `rates` form works that out for you."
)


@dataclass(slots=True, init=False)
class Case:
    """What an answer needs of its request. The request is not kept, so that a batch reuses its memory at once."""

    setting: Setting
    channel: Channel
    stated_variances: bool
    values_by_name: dict[str, list[str]] | None

    def __init__(self, request: Scenario, limits: Limits) -> None:
        self.setting, self.channel = resolve_scenario(request, limits)
        population = request.population
        self.stated_variances, self.values_by_name = population.type == "statistics", None
        if self.channel.kind == "product" or population.groups[0].values:
            self.values_by_name = {
                NAME_SEPARATOR.join(row.values): row.values for row in population.groups if row.values
            }

    def shape(self) -> Hashable:
        """Cases of one shape can be stacked."""
        setting, channel = self.setting, self.channel
        return (
            channel.kind,
            channel.variant,
            channel.size,
            channel.matrix,
            setting.against,
            setting.response_rates is None,
            len(setting.profiles),
        )


def answer(request: Scenario, limits: Limits) -> Json:
    return next(answer_alike([Case(request, limits)]))


def answer_alike(cases: Sequence[Case]) -> Iterator[Json]:
    """One at a time, so that a caller can serialise each while it is still in the processor's cache."""
    result, count = _stacked_cost(cases), len(cases)
    scalars = (
        result.sigma2,
        result.sigma2_private,
        result.are,
        result.are_privacy_only,
        result.are_missing_only,
        result.worst_case_are,
    )
    gaps = np.array([result.gap_sigma2, result.gap_sigma2_private, result.gap_are, *violation_law(result.gap_are)])
    matrices = (result.covariance, result.covariance_private, result.psi_matrix, result.covariance_proxy)
    first = cases[0].setting
    return map(
        _document,
        cases,
        repeat([(rate, group) for rate in range(len(first.profiles)) for group in first.gap_groups()]),
        np.array(scalars).reshape(-1, count).T.tolist(),
        gaps.reshape(len(gaps), count, -1).transpose(1, 2, 0).tolist(),
        *[_each_matrix(stack, count) for stack in matrices],
    )


def _stacked_cost(cases: Sequence[Case]) -> Cost:
    first, channel = cases[0].setting, cases[0].channel
    # Axes of length 1 are left out: numpy's scalars are several times faster than its smallest arrays.
    shape = [size for size in (len(cases), len(first.profiles)) if size > 1]
    table: list[float] = []
    for case in cases:
        setting = case.setting
        for profile in setting.profiles:
            table += setting.shares + profile.variances + profile.mean_h + (setting.response_rates or [])
    columns = np.array(table).reshape(*shape, -1, channel.size)
    population = Population(*[columns[..., index, :] for index in range(columns.shape[-2])])
    if len(cases) == 1:
        mechanism = channel.build()
    else:
        per_case = (-1, 1)[: len(shape)]
        sizes = (
            None
            if channel.subset_size is None
            else np.array([case.channel.subset_size for case in cases]).reshape(per_case)
        )
        mechanism = channel.build(np.array([case.channel.epsilon for case in cases]).reshape(per_case), sizes)
    result = cost(mechanism, population, first.against)
    return result if len(first.profiles) == 1 else joint_cost(result)


def _each_matrix(matrices: Array | None, count: int) -> Any:
    """Large matrices stay arrays, which serialise without a Python float for each entry."""
    if matrices is None:
        return repeat(None)
    size = matrices.shape[-1]
    matrices = matrices.reshape(count, size, size)
    return matrices.tolist() if size <= 4 else np.ascontiguousarray(matrices)


def _document(
    case: Case,
    gap_places: list[tuple[int, int]],
    scalars: list[float],
    gap_figures: list[list[float]],
    covariance: Any,
    private: Any,
    psi: Any,
    proxy: Any,
) -> Json:
    setting, channel = case.setting, case.channel
    names, rows, profiles = setting.names, setting.sample_size, setting.profiles
    sigma2, sigma2_private, are, privacy_only, missing_only, worst = scalars
    gaps: list[Json] = []
    for index, (rate, group) in enumerate(gap_places):
        plain, noisy, gap_are, correlation, scale, inflation = gap_figures[index]
        gaps.append(
            {
                "group": names[group],
                "metric": profiles[rate].metric,
                "sigma2": plain,
                "sigma2_private": noisy,
                "are": gap_are,
                "correlation": correlation,
                "cauchy_scale": scale,
                "inflation_probability": inflation,
                "standard_error": rows and math.sqrt(plain / rows),
                "standard_error_private": rows and math.sqrt(noisy / rows),
            }
        )
    warnings = setting.warnings
    if rows:
        warnings = warnings + small_sample_warnings(setting, rows, [gap["are"] for gap in gaps])
    single = len(profiles) == 1
    r1, r2 = _two_group_ratios(setting) if single and len(names) == 2 else (None, None)
    return {
        "summary": _summary(case, are, gaps),
        "warnings": warnings,
        "groups": names,
        "reference": names[setting.reference],
        "population": _statistics(case) if single else None,
        "sample_size": rows,
        "epsilon": channel.finite_epsilon,
        "gamma": channel.gamma,
        "keep_probability": channel.keep_probability,
        "subset_size": channel.subset_size,
        "psi": psi[0][0] if psi is not None and len(gaps) == 1 else None,
        "sigma2": sigma2,
        "sigma2_private": sigma2_private,
        "are": are,
        "sample_multiplier": 1 / are,
        "are_privacy_only": privacy_only,
        "are_missing_only": missing_only,
        "worst_case_are": worst,
        "kappa": profiles[0].kappa if single else None,
        "r1": r1,
        "r2": r2,
        "gaps": gaps,
        "covariance": covariance,
        "covariance_private": private,
        "psi_matrix": psi,
        "covariance_proxy": proxy,
    }


def _two_group_ratios(setting: Setting) -> tuple[float, float | None]:
    shares, mean_h, variances = setting.shares, setting.profiles[0].mean_h, setting.profiles[0].variances
    base, other = setting.reference, 1 - setting.reference
    r1 = shares[base] * mean_h[base] / (shares[other] * mean_h[other])
    return r1, variances[base] * mean_h[other] / (variances[other] * mean_h[base]) if variances[other] else None


def _statistics(case: Case) -> Json:
    setting = case.setting
    shares, variances, mean_h = setting.shares, setting.profiles[0].variances, setting.profiles[0].mean_h
    groups: list[Json] = []
    for at, name in enumerate(setting.names):
        groups.append(
            {"name": name, "values": None, "share": shares[at], "variance": variances[at], "mean_h": mean_h[at]}
        )
    if (given := case.values_by_name) is not None:
        for group in groups:
            if group["name"] in given or len(group["name"]) > MAX_NAME_LENGTH:
                group.update(name=None, values=given.get(group["name"]) or group["name"].split(NAME_SEPARATOR))
    return {"type": "statistics", "groups": groups}


def _summary(case: Case, are: float, gaps: list[Json]) -> str:
    setting, channel = case.setting, case.channel
    least = gaps[0] if len(gaps) == 1 else max(gaps, key=lambda gap: gap["sigma2_private"])
    missing = " and these response rates" if setting.response_rates else ""
    rate = f" in the {least['metric'].replace('_', ' ')}" if len(setting.profiles) > 1 else ""
    mean_h = setting.profiles[0].mean_h
    note = _VARIANCE_NOTE if case.stated_variances and mean_h.count(1) < len(mean_h) else ""
    return (
        f"With {channel.in_words()}{missing} the efficiency is {percent(are)}, so the same precision takes "
        f"{amount(1 / are)} times the rows; the least precise gap is that of '{least['group']}'{rate}.{note}"
    )
