"""A request's people and mechanism, checked against each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core import Population
from ..core.covariance import Reference
from ..core.subset_size import best_subset_size
from ..schemas import common
from ..schemas.mechanisms import Mechanism
from ..schemas.populations import (
    AggregatedPopulation,
    RatesGroup,
    RatesPopulation,
    StatisticsGroup,
    StatisticsPopulation,
)
from .channels import Channel, channel_for, check_same_groups, domain_of
from .limits import Limits
from .names import (
    check_distinct,
    check_group_count,
    largest_group,
    leak_warnings,
    name_warnings,
    ordered_response_rates,
    reference_index,
    row_name,
    row_pointer,
)
from .problems import Json, Refusal, notice
from .profiles import Profile, profiles_from
from .reports import NO_MECHANISM, read_reports
from .wording import listing

_SMALLEST_VARIANCE = 1e-80


@dataclass(slots=True)
class Setting:
    """Plain lists, so that a batch can stack many before any array is made."""

    names: list[str]
    shares: list[float]
    profiles: list[Profile]
    response_rates: list[float] | None
    reference: int
    warnings: list[Json]
    sample_size: int | None = None
    overall: bool = False

    @property
    def against(self) -> Reference:
        return "overall" if self.overall else self.reference

    def gap_groups(self) -> list[int]:
        groups = list(range(len(self.names)))
        if not self.overall:
            del groups[self.reference]
        return groups

    def population(self, profile: Profile) -> Population:
        return Population(self.shares, profile.variances, profile.mean_h, self.response_rates)

    def populations(self) -> Population:
        """With a first axis over the rates."""
        variances, mean_h = zip(*((profile.variances, profile.mean_h) for profile in self.profiles), strict=True)
        return Population([self.shares] * len(self.profiles), variances, mean_h, self.response_rates)


def resolve_scenario(request: common.Scenario, limits: Limits) -> tuple[Setting, Channel]:
    population, mechanism = request.population, request.mechanism
    if population.type == "statistics" or population.type == "rates" or population.keyed_by == "true_group":
        setting = _true_groups(request, limits)
        if (domain := domain_of(mechanism, limits)) is not None:
            check_same_groups(domain, setting.names)
        channel = channel_for(mechanism, setting.names, domain, limits)
    else:
        setting, channel = _aggregated(population, mechanism, request.response_rates, limits)
    _take_options(setting, request)
    _finish(setting, request)
    if channel.kind == "subset_selection" and channel.subset_size is None:
        channel.subset_size = int(best_subset_size(np.array(channel.epsilon), setting.populations(), setting.against))
    return setting, channel


def resolve_people(request: common.People, limits: Limits) -> Setting:
    """For routes that choose the mechanism themselves, and so cannot undo one."""
    if getattr(request.population, "keyed_by", None) == "reported_group":
        raise Refusal(
            "/population/keyed_by",
            "reported_data",
            "This route varies the mechanism, so it cannot take data that one has already privatized. Send "
            "them to /v1/cost with their mechanism, and send its answer's `population` here.",
        )
    setting = _true_groups(request, limits)
    if isinstance(request, common.Setting):
        _take_options(setting, request)
    _finish(setting, request)
    return setting


def _true_groups(request: common.People, limits: Limits) -> Setting:
    population = request.population
    if population.type == "statistics" or population.type == "rates":
        setting = _described(population, limits)
    else:
        setting, _ = _aggregated(population, NO_MECHANISM, None, limits)
    if request.response_rates is not None:
        setting.response_rates = ordered_response_rates(request.response_rates, setting.names)
    return setting


def _described(population: StatisticsPopulation | RatesPopulation, limits: Limits) -> Setting:
    rows: Sequence[StatisticsGroup | RatesGroup] = population.groups
    warnings = []
    check_group_count(len(rows), limits, "/population/groups")
    names: list[str] = []
    shares, mean_h = [], []
    for index, row in enumerate(rows):
        if (name := row_name(row, index, limits)) is None:
            message = "Add the group's `name`. People who decline go in `response_rates`."
            raise Refusal(f"{row_pointer(index)}/name", "missing_field", message)
        names.append(name)
        shares.append(row.share)
        mean_h.append(row.mean_h or 1.0)
    check_distinct(names, "/population/groups", "/name")
    if (whole := sum(shares)) != 1:
        if abs(whole - 1) > 0.02 + 1e-12:
            message = f"The shares sum to {whole:.6g}. Give fractions that sum to 1, within 0.02."
            raise Refusal("/population/groups", "shares_sum", message)
        if abs(whole - 1) > 1e-6:
            warnings.append(notice("shares_rescaled", f"The shares summed to {whole:.6g} and were rescaled to 1."))
        shares = [share / whole for share in shares]
    if population.type == "statistics":
        profile = Profile(None, [row.variance for row in population.groups], mean_h)
    else:
        kappa = population.rate
        profile = Profile(None, [mean * kappa * (1 - kappa) for mean in mean_h], mean_h, kappa, binary=True)
    return Setting(names, shares, [profile], None, 0, warnings)


def _aggregated(
    population: AggregatedPopulation, mechanism: Mechanism, response_rates: dict[str, float] | None, limits: Limits
) -> tuple[Setting, Channel]:
    warnings: list[Json] = []
    reports = read_reports(population, mechanism, response_rates, limits, warnings)
    shares, profiles = profiles_from(reports, warnings)
    if reports.rows >= 2**53:
        raise Refusal("/population/groups", "out_of_range", "The counts must add up to less than 2⁵³.")
    largest = largest_group(reports.names, shares)
    setting = Setting(reports.names, shares, profiles, reports.response_rates, largest, warnings, int(reports.rows))
    return setting, reports.channel


def _take_options(setting: Setting, request: common.Setting) -> None:
    setting.overall = request.compare_to == "overall"
    setting.sample_size = request.sample_size or setting.sample_size


def _finish(setting: Setting, request: common.People) -> None:
    if request.reference is not None:
        setting.reference = reference_index(request.reference, setting.names)
    setting.warnings += name_warnings(setting.names) + leak_warnings(setting.response_rates)
    for profile in setting.profiles:
        if min(profile.variances) < _SMALLEST_VARIANCE:
            _check_vanishing(setting, profile.variances)


def _check_vanishing(setting: Setting, variances: list[float]) -> None:
    for group, variance in enumerate(variances):
        if 0 < variance < _SMALLEST_VARIANCE:
            message = f"The variance of '{setting.names[group]}' is too small to compute with. Rescale the metric."
            raise Refusal("/population/groups", "out_of_range", message)
    exact = [name for name, variance in zip(setting.names, variances, strict=True) if variance == 0]
    if len(exact) == len(variances) or (len(exact) > 1 and variances[setting.reference] == 0 and not setting.overall):
        raise Refusal(
            "/population/groups",
            "no_variance",
            f"The metric does not vary within {listing(exact)}, so a gap between them has no efficiency to "
            "lose. Use data in which outcomes differ.",
        )
    message = f"The metric does not vary within {listing(exact)}. If that is an accident of few rows, the figures"
    setting.warnings.append(notice("zero_variance", message + " understate that group's variance."))


def small_sample_warnings(setting: Setting, rows: float, gap_are: list[float]) -> list[Json]:
    """The normal approximation wants 30 effective rows in each group and, for a 0/1 metric, 5 events."""
    groups, scarce = setting.gap_groups(), set()
    for index, profile in enumerate(setting.profiles):
        rarity = min(profile.kappa, 1 - profile.kappa) if profile.binary and profile.kappa is not None else 1.0
        efficiencies = gap_are[index * len(groups) : (index + 1) * len(groups)]
        for group, are in zip(groups, efficiencies, strict=True):
            pair = (group,) if setting.overall else (group, setting.reference)
            counted, smaller = min((rows * setting.shares[one] * profile.counted_part(one), one) for one in pair)
            if counted * are < 30 or counted * are * rarity < 5:
                scarce.add(smaller)
    if not scarce:
        return []
    names = listing([setting.names[group] for group in sorted(scarce)])
    message = f"{rows:,.0f} rows leave too few effective rows or events in {names} for the normal approximation."
    return [notice("small_sample", message + " Treat the figures as rough.")]
