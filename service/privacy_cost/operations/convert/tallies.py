"""An aggregated population as a tally, with the source of its groups."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from ... import core
from ...core.sources.weighted import Weighted
from ...definitions.names import listing
from ...schemas import mechanisms as wire
from ...schemas.common import Notice
from ...schemas.populations import (
    ConfusionPopulation,
    CountedPopulation,
    MomentsGroup,
    NoisyPopulation,
    ReportRow,
    Row,
    ScorePopulation,
)
from ..limits import Limits, check_limit
from ..problems import Refusal
from ..render.numbers import percent
from ..render.warnings import notice
from .mechanisms import Place, domain_of, read_source
from .names import check_distinct, check_group_count, ordered_response_rates, row_name, row_pointer
from .noisy_counts import check_whole_grid, noisy_tally
from .periods import period_keys
from .proxies import proxy_keys
from .totals import refuse_totals, total_warnings


def read_data(
    population: CountedPopulation,
    mechanism: wire.Mechanism,
    response_rates: dict[str, float] | None,
    limits: Limits,
    metrics: Sequence[str] | None = None,
) -> tuple[core.Tally, core.Reporting]:
    if mechanism.type == "central" or (population.type == "noisy_counts" and mechanism.type != "none"):
        raise Refusal(
            "/mechanism/type",
            "conflicting_fields",
            "Counts with noise are audited as `noisy_counts`, which state their own noise, with mechanism `none`. "
            "`central` is for the cost and the plans, from `rates` or from data keyed by `true_group`.",
        )
    domain = domain_of(mechanism, limits)
    if domain is None and mechanism.type != "none":
        raise Refusal(
            "/mechanism/groups",
            "missing_field",
            "For reported data, list every group that the mechanism could report. A report that nobody "
            "gave has no row, and the wrong number of groups would give a wrong answer silently.",
        )
    source = None if domain is None else read_source(mechanism, Place(domain, limits))
    tally = read_tally(population, source is not None and source.mechanism.set_valued, limits, metrics)
    given = [report for report in tally.labels("report") if report is not None]
    if source is None:
        # A group that only the proxy knows of still has people, so it must not drop out of the verdict.
        given = list(dict.fromkeys([*given, *(population.proxy_groups or ())]))
        check_group_count(len(given), limits, "/population/groups")
        source = read_source(mechanism, Place(given, limits))
    elif (
        source.reports == source.groups
        and not source.mechanism.set_valued
        and {*given} <= {*source.groups}
        and given != source.groups
    ):
        source = source.in_order(list(dict.fromkeys([*given, *source.groups])))
    rates = ordered_response_rates(response_rates, source.groups)
    return tally, source if rates is None else replace(source, response_rates=rates)


def read_tally(
    population: CountedPopulation, set_valued: bool, limits: Limits, metrics: Sequence[str] | None = None
) -> core.Tally:
    rows, remedy = len(population.groups), "Use coarser segments or proxy cells."
    check_limit(rows, limits.max_report_rows, "/population/groups", "The number of rows", remedy)
    tally = _tally(population, _keys(population, set_valued, limits), metrics)
    refuse_totals(tally)
    if population.type == "noisy_counts":
        check_whole_grid(tally)
    return tally


@contextmanager
def row_error_location(population: CountedPopulation, reports: Sequence[str | None], **by_code: str) -> Iterator[None]:
    """The core's errors point at the row that they name, or at the place given for their code."""
    try:
        yield
    except core.InputError as error:
        row = reports.index(error.name) if error.name is not None and error.name in reports else error.row
        if row is None:
            pointer = {"no_variance": "/population", "mechanism_mismatch": "/mechanism", **by_code}.get(
                error.code, "/population/groups"
            )
        else:
            pointer = row_pointer(row) + ("/pattern" if error.name and _pattern_of(population.groups[row]) else "")
        raise Refusal(pointer, error.code, error.wording) from None


def data_warnings(
    population: CountedPopulation, tally: core.Tally, source: core.Reporting, weighted: Weighted
) -> list[Notice]:
    warnings, given = [], set(tally.keys["report"])
    absent = [report for report in source.rows(tally) if report is not None and report not in given]
    if absent and given != {None}:
        warnings.append(notice("absent_report", names=listing(absent)))
    omitted = Counter[str]()
    for report, row in zip(tally.keys["report"], population.groups, strict=True):
        if left_out := getattr(row, "omitted_rows", None):
            omitted[f"'{report}'" if report else "no report"] += left_out
    if omitted.total():
        parts = ", ".join(f"{count:,} of {name}" for name, count in omitted.most_common(10))
        warnings.append(notice("rows_left_out", rows=omitted.total(), parts=parts))
    warnings += total_warnings(tally)
    if weighted.sums.imprecise:
        warnings.append(notice("precision_loss"))
    if isinstance(source, core.TwoPhase):
        return warnings
    if source.response_rates is None and weighted.response_rates is not None and weighted.has_nonrespondents:
        warnings.append(notice("missing_equally", share=percent(1 - weighted.response_rates[0])))
    if source.response_rates is not None and (implied := weighted.refuted_size()) is not None:
        warnings.append(notice("response_rates_mismatch", implied=implied, rows=tally.counts.sum()))
    return warnings


def _pattern_of(row: Row) -> str | None:
    return getattr(row, "pattern", None)


def _keys(population: CountedPopulation, set_valued: bool, limits: Limits) -> dict[str, list[Any]]:
    rows = population.groups
    names, patterns = [row_name(row, index, limits) for index, row in enumerate(rows)], [*map(_pattern_of, rows)]
    reports, others = (patterns, names) if set_valued else (names, patterns)
    for index, other in enumerate(others):
        if other is not None and set_valued:
            message = "This mechanism reports sets. Give `pattern`, a 0 or 1 for each group, in place of the name."
            raise Refusal(f"{row_pointer(index)}/name", "pattern_required", message)
        if other is not None:
            message = "`pattern` is only for data reported through a set-valued mechanism. Give `name` instead."
            raise Refusal(f"{row_pointer(index)}/pattern", "unknown_field", message)
    if None in reports and population.keyed_by == "true_group":
        raise Refusal(
            f"{row_pointer(reports.index(None))}/name",
            "unnamed_group",
            "Data keyed by `true_group` must be complete, and this row has no group. If these people declined "
            "to answer, key the data by `reported_group`, with mechanism `none` if there was no noise.",
        )
    keys: dict[str, list[Any]] = {"report": reports, **proxy_keys(population), **period_keys(population)}
    if isinstance(population, ScorePopulation):
        keys["score"] = [row.score for row in population.groups]
    elif any(segments := [row.segment for row in population.groups]):
        if None in segments:
            message = "Other rows have a segment, so this one needs one too. Name it, such as '(blank)'."
            raise Refusal(f"{row_pointer(segments.index(None))}/segment", "missing_field", message)
        keys["segment"] = segments
    check_distinct(reports, "/population/groups", keys=list(zip(*keys.values(), strict=True)))
    return keys


def _tally(population: CountedPopulation, keys: dict[str, list[Any]], metrics: Sequence[str] | None) -> core.Tally:
    if metrics and population.type in ("moments", "noisy_counts"):
        raise Refusal(
            "/metrics",
            "conflicting_fields",
            "`{type}` hold one metric. Send `confusion_counts`, or audit each alone.",
            type=population.type,
        )
    if isinstance(population, NoisyPopulation):
        return noisy_tally(population, keys)
    rows: Sequence[ReportRow] = population.groups
    for index, row in enumerate(rows):
        if row.invalid_rows:
            raise Refusal(
                f"{row_pointer(index)}/invalid_rows",
                "invalid_rows",
                "The aggregation could not read {invalid_rows:,} rows: a label or prediction was empty or not one of "
                "two classes, a number was missing, a weight was negative, a proxy did not add up, or a person had two"
                " reports. Mend them. Or make the query again with `positive`, `threshold` or `missing_outcome`.",
                invalid_rows=row.invalid_rows,
            )
    if isinstance(population, ScorePopulation):
        positives, negatives = np.array([(row.positives, row.negatives) for row in population.groups], float).T
        return core.Tally(keys, {None: core.Moments.from_counts(positives, positives + negatives)})
    if isinstance(population, ConfusionPopulation):
        counts = [(row.tp, row.fp, row.fn, row.tn) for row in population.groups]
        return core.Tally.from_confusion(counts, metrics or population.metric, **keys)
    count, g, h, gg, hh, gh = np.array([_six_sums(row, index) for index, row in enumerate(population.groups)], float).T
    if len({row.sum_h is None for row in population.groups if row.count}) > 1:
        message = "Some rows have `sum_h`, `sum_hh` and `sum_gh`, and some do not. Give them in all rows or none."
        raise Refusal("/population/groups", "conflicting_fields", message)
    if population.nonnegative and any(row.negative_rows for row in population.groups):
        raise Refusal(
            "/population/nonnegative", "conflicting_fields", "Some rows have `negative_rows`. Remove this field."
        )
    sums = core.Moments(
        count, g, h, gg, hh, gh, bool(population.binary), bool(is_nonnegative(population)), bool(population.clustered)
    )
    with row_error_location(population, keys["report"]):
        return core.Tally.from_moments(sums, population.binary is None, **keys)


def is_nonnegative(population: CountedPopulation) -> bool | None:
    """None where the data do not say."""
    if population.type != "moments":
        return True
    negatives = [row.negative_rows for row in population.groups]
    return not any(negatives) if population.nonnegative is None and None not in negatives else population.nonnegative


def _six_sums(row: MomentsGroup, index: int) -> tuple[float, ...]:
    if row.sum_h is not None and row.sum_hh is not None and row.sum_gh is not None:
        return row.count, row.sum_g, row.sum_h, row.sum_gg, row.sum_hh, row.sum_gh
    if (row.sum_h, row.sum_hh, row.sum_gh) != (None, None, None):
        message = "Give all of `sum_h`, `sum_hh` and `sum_gh`, or none of them for h = 1."
        raise Refusal(row_pointer(index), "conflicting_fields", message)
    return row.count, row.sum_g, row.count, row.sum_gg, row.count, row.sum_g
