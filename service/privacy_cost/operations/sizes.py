"""How large a request is, before any work starts."""

import math
from typing import Any, NamedTuple

from ..definitions.metrics import FPR_COUNTS, FPR_SUMS, rate_names
from ..definitions.names import NAME_SEPARATOR
from ..schemas.common import People
from ..schemas.populations import CountedPopulation
from ..tables.rows import group_of


class Size(NamedTuple):
    groups: int = 0
    rows: int = 0
    metrics: int = 1
    own_metrics: int = 1
    """Those of the population's own `metric`: 2 for equalized odds."""
    given_reports: int = 0
    """The reports that have a row, the null one included."""
    reports: int = 0
    """Those, and any others that the mechanism lists."""
    segments: int = 1
    periods: int = 1
    scores: int = 1
    proxies: int = 0
    """The distinct proxies; 0 unless the audit has proxies, chances of being asked or `answering`."""
    strata: int = 0
    """Those within each segment."""
    leaves: int = 0
    """Likewise the combinations of what is adjusted for and a leaf."""
    further_levels: int = 0
    """Those of all the additive factors but the largest."""
    cross_products: int = 0
    proxy_cells: int = 0
    """With `proxies`, the distinct combinations of a report, a proxy and a chance of being asked."""


def size_of(request: People) -> Size:
    population = request.population
    mechanism = getattr(request, "mechanism", None)
    if population.type != "statistics" and population.type != "rates":
        return _size_of_counts(request, population, mechanism)
    rows = len(population.groups)
    metrics = 2 if population.type == "statistics" and population.fpr_kappa else 1
    return Size(_listed_groups(mechanism) or rows, rows, metrics, metrics)


def _size_of_counts(request: People, population: CountedPopulation, mechanism: Any) -> Size:
    rows = [vars(row) for row in population.groups]
    first = rows[0]
    reports = [row["name"] or group_of(row) for row in rows]
    given = set(reports)
    has_nonrespondents = "" in given
    groups = _listed_groups(mechanism) or len(given.union(population.proxy_groups or ())) - has_nonrespondents
    is_set_valued = mechanism is not None and mechanism.type in ("unary_encoding", "subset_selection")
    listed_reports = len(getattr(mechanism, "reports", None) or ()) or groups

    has_both_rates = first.get(FPR_SUMS[0]) is not None or first.get(FPR_COUNTS[0]) is not None
    own_metrics = 2 if has_both_rates else len(rate_names(vars(population).get("metric") or ""))
    asked = vars(request).get("metrics") if population.type in ("confusion_counts", "model_counts") else None

    is_two_phase = population.proxy_groups or vars(request).get("answering") or first.get("ask_chance") is not None
    proxies = [(tuple(row.get("proxy") or ()), row.get("ask_chance")) for row in rows] if is_two_phase else []

    def distinct(key: str) -> int:
        return 0 if first.get(key) is None else len({row[key] for row in rows})

    adjusted_key = "segment" if vars(request).get("segments") == "adjust" else "stratum"
    is_crossed = first.get("leaf") or first.get("factors")
    cells = {(row[adjusted_key] or "", row.get("leaf")) for row in rows} if is_crossed else set()
    factors = zip(*((*name.split(NAME_SEPARATOR), leaf) for name, leaf in cells), strict=False)
    levels = sorted(len(set(labels)) for labels in factors)
    return Size(
        groups=groups,
        rows=len(rows),
        metrics=len({rate for metric in asked for rate in rate_names(metric)}) if asked else own_metrics,
        own_metrics=own_metrics,
        given_reports=len(given),
        reports=len(given) if is_set_valued else listed_reports + has_nonrespondents,
        segments=distinct("segment") or 1,
        periods=distinct("period") or 1,
        scores=distinct("score") or 1,
        proxies=len({proxy for proxy, _ in proxies}),
        strata=distinct("stratum"),
        leaves=len(cells) if first.get("leaf") else 0,
        further_levels=sum(levels[:-1]),
        cross_products=len(first.get("cross_products") or ()),
        proxy_cells=len(set(zip(reports, proxies, strict=False))),
    )


def _listed_groups(mechanism: Any) -> int:
    if mechanism is None:
        return 0
    if mechanism.type == "product":
        return math.prod(len(attribute.mechanism.groups or ()) for attribute in mechanism.attributes)
    return len(mechanism.groups or ())
