"""Aggregated data, with the source of their groups."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ... import core
from ...core.auditing.figures import DataFigures
from ...definitions.names import listing
from ...definitions.support import Feature
from ...schemas import mechanisms as wire
from ...schemas.common import Notice, notice
from ...schemas.populations import CountedPopulation
from ...tables.rows import omitted_row_warnings
from ..limits import Limits
from ..problems import Refusal
from ..render.numbers import finite, percent
from .counts import Counts, read_counts
from .mechanisms import Place, domain_of, mechanism_shape, read_source, stacked_mechanism
from .names import check_group_count, ordered_response_rates


class Data(NamedTuple):
    counts: Counts
    source: core.Reporting
    label_warnings: Sequence[Notice] = ()
    whole_epsilon: float | None = None
    """That of a whole report, where the source knows only the attributes that are audited."""

    @property
    def epsilon(self) -> float | None:
        return finite(float(self.source.mechanism.epsilon) if self.whole_epsilon is None else self.whole_epsilon)

    @property
    def shape(self) -> Hashable:
        """Equal for data that differ only in their numbers and their ε."""
        return self.counts.shape, mechanism_shape(self.source.mechanism), repr(vars(self.source) | {"mechanism": None})


def stacked_source(alike: Sequence[Data]) -> core.Reporting:
    first = alike[0].source
    mechanism = stacked_mechanism([data.source.mechanism for data in alike])
    return first if mechanism is first.mechanism else replace(first, mechanism=mechanism)


def read_data(
    population: CountedPopulation,
    mechanism: wire.Mechanism,
    response_rates: dict[str, float] | None,
    limits: Limits,
    metrics: Sequence[str] | None = None,
    attributes: Sequence[int] | None = None,
) -> Data:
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
    counts = read_counts(population, source is not None and source.mechanism.set_valued, limits, metrics, attributes)
    given = [report for report in dict.fromkeys(counts.keys["report"]) if report is not None]
    if source is None:
        # A group that only the proxy knows of still has people, so it must not drop out of the verdict.
        given = list(dict.fromkeys([*given, *(population.proxy_groups or ())]))
        check_group_count(len(given), limits, "/population/groups")
        source = read_source(mechanism, Place(given, limits))
    elif (
        source.reports == source.groups
        and not source.mechanism.set_valued
        and set(given) <= set(source.groups)
        and given != source.groups
    ):
        source = source.in_order(list(dict.fromkeys([*given, *source.groups])))
    rates = ordered_response_rates(response_rates, source.groups)
    return Data(counts, source if rates is None else replace(source, response_rates=rates))


def data_warnings(data: Data, figures: DataFigures) -> list[Notice]:
    population = data.counts.population
    source = data.source
    warnings = list(data.label_warnings)
    given = set(data.counts.keys["report"])
    absent = (
        []
        if source.mechanism.set_valued
        else [report for report in source.reports or source.groups if report not in given]
    )
    if absent and given != {None}:
        warnings.append(notice("absent_report", names=listing(absent)))
    warnings += omitted_row_warnings([vars(row) for row in population.groups])
    if figures.loses_precision:
        warnings.append(notice("precision_loss"))
    if Feature.PROXY in source.features:  # Most of those with no report may not have been asked.
        return warnings
    if source.response_rates is None and figures.has_nonrespondents:
        warnings.append(notice("missing_equally", share=percent(figures.nonrespondents / figures.rows)))
    if source.response_rates is not None and figures.implied_rows is not None:
        warnings.append(notice("response_rates_mismatch", implied=figures.implied_rows, rows=figures.rows))
    return warnings
