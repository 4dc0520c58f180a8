"""Aggregated rows, lined up with the mechanism that they came through."""

import math
from dataclasses import dataclass

import numpy as np

from ..core import Moments
from ..core.arrays import Array
from ..core.mechanisms import Mechanism
from ..core.recovery import fitted_weights
from ..schemas import mechanisms as wire
from ..schemas.populations import AggregatedPopulation
from .channels import Channel, channel_for, domain_of, report_names
from .limits import Limits, check_limit
from .names import check_distinct, check_group_count, ordered_response_rates, row_name, row_pointer
from .problems import Json, Refusal, notice
from .sums import read_sums
from .wording import listing, percent

NO_MECHANISM = wire.NoMechanism(type="none")


@dataclass(frozen=True)
class Reports:
    """`sums` has, for each rate, an entry for each of the channel's reports or for each of `patterns`."""

    names: list[str]
    channel: Channel
    mechanism: Mechanism
    sums: dict[str | None, Moments]
    patterns: Array | None
    unreported: dict[str | None, Moments]
    response_rates: list[float] | None
    rows: float
    pointers: list[str]
    """Where each group is in the request."""
    sizes: Array
    """Each group's estimated number of people; noise can make it negative."""


def read_reports(
    population: AggregatedPopulation,
    mechanism: wire.Mechanism,
    response_rates: dict[str, float] | None,
    limits: Limits,
    warnings: list[Json],
) -> Reports:
    check_limit(
        len(population.groups), limits.max_report_rows, "/population/groups", "The number of rows", "Merge some."
    )
    set_valued = isinstance(mechanism, wire.UnaryEncoding | wire.SubsetSelection)
    keys = _row_keys(population, set_valued, limits)
    row_of = {key: index for index, key in enumerate(keys) if key is not None}
    domain = domain_of(mechanism, limits)
    if domain is None:
        if mechanism.type != "none":
            raise Refusal(
                "/mechanism/groups",
                "missing_field",
                "For reported data, list every group that the mechanism could report. A report that nobody "
                "gave has no row, and the wrong number of groups would give a wrong answer silently.",
            )
        domain = list(row_of)
        check_group_count(len(domain), limits, "/population/groups")
    names = domain if set_valued else _groups_in_row_order(row_of, domain, report_names(mechanism, domain), warnings)
    channel = channel_for(mechanism, names, domain, limits)
    patterns = _patterns(row_of, channel) if set_valued else None
    reports = list(row_of) if set_valued else channel.reports or names

    # The extra last entry is the empty row that an absent report takes.
    table = {
        name: sums.map(lambda values: np.append(values, 0.0)) for name, sums in read_sums(population, warnings).items()
    }
    order, silent = [row_of.get(report, -1) for report in reports], [keys.index(None) if None in keys else -1]
    sums = {name: rows.map(lambda values: values[order]) for name, rows in table.items()}
    unreported = {name: rows.map(lambda values: values[silent]) for name, rows in table.items()}
    first = next(iter(sums.values()))
    answered, declined = float(first.count.sum()), float(next(iter(unreported.values())).count[0])
    if answered == 0:
        raise Refusal("/population/groups", "no_reports", "No row has a report, so nothing is known of any group.")
    if channel.matrix is not None and (never := (first.count > 0) & ~channel.matrix.matrix.any(axis=0)).any():
        message = "The matrix gives this report no chance, yet people gave it. Check the matrix."
        raise Refusal(row_pointer(order[int(never.argmax())]), "impossible_report", message)

    rates = _response_rates(response_rates, names, answered, declined if None in keys else None, warnings)
    built = channel.build()
    weights = fitted_weights(built, first, patterns)[0] / (1.0 if rates is None else np.array(rates))
    if response_rates is not None:
        _check_against_silence(first.count, weights.sum(axis=1), answered + declined, warnings)
    pointers = [row_pointer(row_of[name]) if name in row_of else "/population/groups" for name in names]
    return Reports(
        names, channel, built, sums, patterns, unreported, rates, answered + declined, pointers, first.count @ weights
    )


def _row_keys(population: AggregatedPopulation, set_valued: bool, limits: Limits) -> list[str | None]:
    names = [row_name(row, index, limits) for index, row in enumerate(population.groups)]
    patterns = [row.pattern for row in population.groups]
    keys, others = (patterns, names) if set_valued else (names, patterns)
    for index, other in enumerate(others):
        if other is not None and set_valued:
            message = "This mechanism reports sets. Give `pattern`, a 0 or 1 for each group, in place of the name."
            raise Refusal(f"{row_pointer(index)}/name", "pattern_required", message)
        if other is not None:
            message = "`pattern` is only for data reported through a set-valued mechanism. Give `name` instead."
            raise Refusal(f"{row_pointer(index)}/pattern", "unknown_field", message)
    if None in keys and population.keyed_by == "true_group":
        raise Refusal(
            f"{row_pointer(keys.index(None))}/name",
            "unnamed_group",
            "Data keyed by `true_group` must be complete, and this row has no group. If these people declined "
            "to answer, key the data by `reported_group`, with mechanism `none` if there was no noise.",
        )
    check_distinct(keys, "/population/groups")
    return keys


def _groups_in_row_order(
    row_of: dict[str, int], domain: list[str], reports: list[str], warnings: list[Json]
) -> list[str]:
    possible = set(reports)
    for key, index in row_of.items():
        if key not in possible:
            raise Refusal(
                row_pointer(index),
                "unknown_group",
                f"'{key}' is not among the mechanism's reports, which are {listing(reports, 10)}. Mend the "
                "name, or make it null if it stands for no answer.",
            )
    absent = [report for report in reports if report not in row_of]
    if absent:
        message = f"The data have no row for {listing(absent)}, which counts as zero reports."
        warnings.append(notice("absent_report", message + " If those rows were filtered out, the answer is wrong."))
    return [*row_of, *absent] if reports == domain else domain


def _patterns(row_of: dict[str, int], channel: Channel) -> Array:
    if channel.kind == "subset_selection" and channel.subset_size is None:
        message = "For reported data, add the `subset_size` that was used to collect them."
        raise Refusal("/mechanism/subset_size", "missing_field", message)
    for pattern, index in row_of.items():
        if len(pattern) != channel.size:
            message = f"Must have {channel.size} digits, one for each group. Check that no leading 0 was lost."
            raise Refusal(f"{row_pointer(index)}/pattern", "bad_pattern", message)
        if channel.subset_size not in (None, pattern.count("1")):
            message = (
                f"Names {pattern.count('1')} groups, but every report of this mechanism names {channel.subset_size}."
            )
            raise Refusal(f"{row_pointer(index)}/pattern", "impossible_report", message)
    patterns: Array = np.frombuffer("".join(row_of).encode(), np.uint8).reshape(-1, channel.size) == ord("1")
    return patterns


def _response_rates(
    given: dict[str, float] | None, names: list[str], answered: float, declined: float | None, warnings: list[Json]
) -> list[float] | None:
    if given is None:
        if not declined:
            return None
        rate = answered / (answered + declined)
        message = (
            f"{percent(1 - rate)} of the rows have no report, and are taken to be missing equally from all groups."
        )
        warnings.append(notice("missing_equally", message + " Give `response_rates` if the groups differ."))
        return [rate] * len(names)
    rates = ordered_response_rates(given, names)
    if declined is None and min(rates) < 1:
        raise Refusal(
            "/population/groups",
            "unreported_row_required",
            "A response rate is below 1, so add the people with no report, as a row with a null name; its "
            "count may be zero.",
        )
    return rates


def _check_against_silence(counts: Array, people_per_report: Array, rows: float, warnings: list[Json]) -> None:
    """The reports and the response rates imply a number of people, which the data's own count can refute."""
    implied = float(counts @ people_per_report)
    deviation = math.sqrt(max(float(counts @ people_per_report**2) - implied**2 / rows, 0))
    if abs(implied - rows) > max(4 * deviation, 1e-3 * rows):
        message = f"The response rates imply {implied:,.0f} people, but the data hold {rows:,.0f}."
        warnings.append(notice("response_rates_mismatch", message + " Check the rates, and the row with no report."))
