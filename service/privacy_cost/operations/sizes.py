"""How large a request is, read from its JSON before any work starts."""

import math
from typing import Any, NamedTuple

from ..definitions.metrics import FPR_COUNTS, FPR_SUMS, rate_names
from ..definitions.names import joined_name
from .problems import Json

_SLICING_KEYS = ("segment", "period", "score", "stratum")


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
    cross_products: int = 0
    proxy_cells: int = 0
    """With `proxies`, the distinct combinations of a report, a proxy and a chance of being asked."""


def size_of(request: Any) -> Size:
    """A request that is malformed has no size, and validation will say why."""
    try:
        return _size(request, request["population"], request.get("mechanism") or {})
    except (AttributeError, LookupError, TypeError):
        return Size()


def _size(request: Json, population: Json, mechanism: Json) -> Size:
    rows, listed = population["groups"], _listed_groups(mechanism)
    if population["type"] in ("statistics", "rates"):
        metrics = 2 if population.get("fpr_kappa") else 1
        return Size(listed or len(rows), len(rows), metrics, metrics)

    first, kind, proxy_groups = rows[0], population["type"], population.get("proxy_groups") or ()
    reports = [row.get("name") or row.get("pattern") or joined_name(row.get("values") or ()) or "" for row in rows]
    given = set(reports)
    groups = listed or len(given.union(proxy_groups)) - ("" in given)
    set_valued = mechanism.get("type") in ("unary_encoding", "subset_selection")
    has_both_rates = any(first.get(fields[0]) is not None for fields in (FPR_SUMS, FPR_COUNTS))
    own_metrics = 2 if has_both_rates else len(rate_names(population.get("metric") or ""))
    asked = request.get("metrics") if kind in ("confusion_counts", "model_counts") else None
    two_phase = proxy_groups or request.get("answering") or first.get("ask_chance") is not None
    segments, periods, scores, strata = [
        1 if first.get(key) is None else len({row.get(key) for row in rows}) for key in _SLICING_KEYS
    ]
    proxies = [(tuple(row.get("proxy") or ()), row.get("ask_chance")) for row in rows] if two_phase else []
    return Size(
        groups,
        len(rows),
        len({rate for metric in asked for rate in rate_names(metric)}) if asked else own_metrics,
        own_metrics,
        len(given),
        len(given) if set_valued else (len(mechanism.get("reports") or ()) or groups) + ("" in given),
        segments,
        periods,
        scores,
        len({proxy for proxy, _ in proxies}),
        strata if first.get("stratum") is not None else 0,
        len(first.get("cross_products") or ()),
        len(set(zip(reports, proxies, strict=False))),
    )


def _listed_groups(mechanism: Json) -> int:
    if "attributes" in mechanism:
        return math.prod(len(part["mechanism"]["groups"]) for part in mechanism["attributes"][:9])
    return len(mechanism.get("groups") or ())
