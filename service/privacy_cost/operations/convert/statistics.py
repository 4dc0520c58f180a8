"""A `statistics` population, to the core's types and back. It holds all that a cost or a plan takes from data."""

from collections.abc import Mapping, Sequence

import numpy as np

from ... import core
from ...definitions.metrics import EQUALIZED_ODDS, rate_names
from ...definitions.names import NAME_SEPARATOR, joined_name
from ...schemas import Scenario, StatisticsPopulation
from ...schemas.fields import MAX_NAME_LENGTH
from ..problems import Json, Refusal
from .names import row_pointer
from .pilots import Pilot

_OPTIONAL_COLUMNS = ("mean_hh", "response_rate", "variance_rows", "fpr_variance", "fpr_mean_h")


def optional_columns(population: StatisticsPopulation) -> dict[str, list[float]]:
    """The optional fields that are given. Every group must have each, or none."""
    given = {field for row in population.groups for field in row.model_fields_set}
    columns = {}
    for field in sorted(given.intersection(_OPTIONAL_COLUMNS)):
        values = [getattr(row, field) for row in population.groups]
        if None not in values:
            columns[field] = values
        elif values.count(None) < len(values):
            pointer = f"{row_pointer(values.index(None))}/{field}"
            raise Refusal(pointer, "missing_field", "Other groups have `{option}`, so this one needs it.", option=field)
    return columns


def read_statistics(
    population: StatisticsPopulation,
    columns: Mapping[str, list[float]],
    names: Sequence[str],
    response_rates: Sequence[float] | None,
) -> list[core.Population]:
    """One for each metric. `response_rates` are the request's, which replace the population's own."""
    if population.binary and not 0 < (population.kappa or 0) < 1:
        raise Refusal("/population/kappa", "out_of_range", "A `binary` metric needs its `kappa`, above 0 and below 1.")

    def for_metric(
        metric: str | None, kappa: float | None, variances: list[float], mean_h: list[float]
    ) -> core.Population:
        mean_hh = columns.get("mean_hh")
        if population.binary and kappa:
            mean_hh = [variance / (kappa * (1 - kappa)) for variance in variances]
        return core.Population(
            [row.share for row in population.groups],
            variances,
            mean_h,
            response_rates or columns.get("response_rate"),
            names=names,
            metric=metric,
            kappa=kappa,
            binary=bool(population.binary),
            mean_hh=None if mean_hh is None else np.array(mean_hh),
        )

    variances = [row.variance for row in population.groups]
    mean_h = [row.mean_h or 1.0 for row in population.groups]
    of_false_positives = [population.fpr_kappa, columns.get("fpr_variance"), columns.get("fpr_mean_h")]
    if not any(of_false_positives):
        return [for_metric(population.metric, population.kappa, variances, mean_h)]
    if not (population.binary and all(of_false_positives)):
        message = "Equalized odds needs `binary`, `fpr_kappa`, and each group's `fpr_variance` and `fpr_mean_h`."
        raise Refusal("/population", "missing_field", message)
    true_positive_rate, false_positive_rate = rate_names(EQUALIZED_ODDS)
    return [
        for_metric(true_positive_rate, population.kappa, variances, mean_h),
        for_metric(false_positive_rate, population.fpr_kappa, columns["fpr_variance"], columns["fpr_mean_h"]),
    ]


def write_statistics(
    request: Scenario, populations: Sequence[core.Population], names: Sequence[str], pilot: Pilot | None
) -> Json:
    first = populations[0]
    columns = {"share": first.shares.tolist(), "variance": first.variances.tolist(), "mean_h": first.mean_h.tolist()}
    groups = _named_groups(request, names)
    statistics: Json = {"type": "statistics", "groups": groups}
    if request.population.type == "statistics":  # It keeps all else that it was given.
        statistics = vars(request.population) | statistics
        columns |= optional_columns(request.population)
    else:
        statistics |= {"kappa": first.kappa, "binary": first.binary}
    if pilot is not None:
        statistics |= {"metric": first.metric, "reference": names[pilot.largest_group], "sample_size": pilot.rows}
        columns |= _pilot_columns(pilot)
    if len(populations) > 1:
        statistics |= {"metric": EQUALIZED_ODDS, "fpr_kappa": populations[1].kappa}
        columns |= {"fpr_variance": populations[1].variances.tolist(), "fpr_mean_h": populations[1].mean_h.tolist()}
    for field, values in columns.items():
        for group, value in zip(groups, values, strict=True):
            group[field] = value
    return statistics


def _pilot_columns(pilot: Pilot) -> dict[str, list[float]]:
    population = pilot.populations[0]
    columns = {}
    if population.response_rates is not None:  # Those of the pilot itself, and not those that are only planned.
        columns["response_rate"] = population.response_rates.tolist()
    if pilot.variance_rows is not None and population.mean_hh is not None:
        columns["variance_rows"] = pilot.variance_rows
        columns["mean_hh"] = population.mean_hh.tolist()
    return columns


def _named_groups(request: Scenario, names: Sequence[str]) -> list[Json]:
    """An intersection keeps its attributes' values, since its joined name may be too long to send."""
    if request.mechanism.type != "product" and not request.population.groups[0].values:
        return [{"name": name} for name in names]
    given = {joined_name(row.values): row.values for row in request.population.groups if row.values}
    groups: list[Json] = []
    for name in names:
        if name in given or len(name) > MAX_NAME_LENGTH:
            groups.append({"name": None, "values": given.get(name) or name.split(NAME_SEPARATOR)})
        else:
            groups.append({"name": name})
    return groups
