"""The one estimate of a request's work. It gives the limits on its size, and says whether it needs the pool."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from ..core.planning import pilot_error
from ..schemas import (
    AuditRequest,
    CurveRequest,
    LongTailRequest,
    PowerRequest,
    ReadRequest,
    ReportRequest,
    RiskParityRequest,
    SampleSizeRequest,
)
from ..schemas.common import People
from ..schemas.fields import MAX_AUDITS, Request
from ..schemas.routes import Envelope
from .limits import Limits, check_limit
from .sizes import Size, size_of

# The event loop is held for at most about this long. All times here are rough, and in microseconds.
_LIGHT = 5000
# A route that searches or simulates takes longer than that however small its request is.
_SEARCH = math.inf
# A gap's p-value is a search, which takes about this many times the work of a matrix's entry.
_P_VALUE = 20
_MAX_SIMULATED_CELLS = _MAX_KEPT_RESULTS = 5_000_000
# Solving one fit of the risk-parity experiment costs about as much as this many rows.
_ROWS_PER_FIT = 1000
# A monitor goes through its segments and metrics one by one.
_MOST_SERIES = 100
_SPLIT = "Split the batch."
DEFAULT_REPLICATES = 500
DEFAULT_FEATURES = 2


class Measure(NamedTuple):
    """One limited measure of a request's size."""

    amount: float
    limit: int
    pointer: str
    what: str
    remedy: str


class Work(NamedTuple):
    microseconds: float
    measures: tuple[Measure, ...] = ()
    matrix_entries: int = 0
    """Of each matrix over its groups, which is what the limit on a batch adds up."""
    matrices: int = 1

    @property
    def is_light(self) -> bool:
        return self.microseconds <= _LIGHT

    @property
    def cells(self) -> float:
        """Roughly, the size of its largest array."""
        return max([self.matrices * self.matrix_entries, *(measure.amount for measure in self.measures)])

    def check(self) -> None:
        for measure in self.measures:
            check_limit(*measure)


def estimate(route: str, request: Request, limits: Limits) -> Work:
    size = size_of(request) if isinstance(request, People) else Size()
    if size.groups > limits.max_groups or size.rows > limits.max_report_rows:
        return Work(0)  # Reading it refuses it at once.
    return _ESTIMATES.get(route, _search)(request, size, limits)


def _search(request: Request, size: Size, limits: Limits) -> Work:
    return Work(_SEARCH)


def _cost(request: People, size: Size, limits: Limits) -> Work:
    time = size.metrics * (700 + 10 * size.groups**2) + 20 * size.rows
    if not size.given_reports or size.groups > pilot_error.MAX_GROUPS:
        return Work(time, (), _matrix_entries(size))
    # A pilot's intervals repeat the cost for each estimate that they move.
    return Work(2 * time + size.metrics**2 * size.groups**3, (), _matrix_entries(size), matrices=size.groups)


def _compare(request: People, size: Size, limits: Limits) -> Work:
    return Work(size.metrics * (1500 + 6 * size.groups**2) + 20 * size.rows)


def _curve(request: CurveRequest, size: Size, limits: Limits) -> Work:
    pointer = "/gammas" if request.gammas else "/epsilons"
    points = len(request.gammas or request.epsilons or ()) or default_points(size.groups, limits)
    cells = Measure(
        points * size.groups**2, limits.max_matrix_cells, pointer, "Points × groups²", "Ask for fewer points."
    )
    time = _cost(request, size, limits).microseconds + 3 * points + size.metrics * cells.amount / 4
    return Work(time, (_points(points, limits, pointer), cells))


def default_points(groups: int, limits: Limits) -> int:
    return max(min(41, limits.max_points, limits.max_matrix_cells // max(groups, 1) ** 2), 1)


def _points(count: int, limits: Limits, pointer: str) -> Measure:
    return Measure(count, limits.max_points, pointer, "The number of points", "Ask for fewer.")


def _plan(request: SampleSizeRequest | PowerRequest, size: Size, limits: Limits) -> Work:
    if request.objective == "verdict" or request.mechanism.type == "central":
        return Work(_SEARCH)
    return Work(size.metrics * (2600 + 80 * size.groups**2) + 20 * size.rows)


def _whom_to_ask(request: People, size: Size, limits: Limits) -> Work:
    cells = size.proxies * size.groups**2
    return Work(
        _SEARCH,
        (Measure(cells, limits.max_matrix_cells, "/population/groups", "Cells × groups²", "Use coarser cells."),),
    )


def _audit(request: AuditRequest, size: Size, limits: Limits) -> Work:
    audits = size.metrics * (1 + bool(request.segments) + 3 * bool(size.proxies))
    pairs = size.groups**2 * (4 if request.compare_to == "highest" else 1)
    audits += 20 * bool(size.cross_products or size.strata or size.further_levels)
    time = audits * (3000 + 40 * pairs * size.segments) + 20 * size.rows
    return Work(time, tuple(_audit_measures(request, size, limits)), _matrix_entries(size))


def _audit_measures(request: AuditRequest, size: Size, limits: Limits) -> Iterator[Measure]:
    segments = request.segments
    groups = size.groups
    most = limits.max_matrix_cells
    tables = size.metrics * (size.segments if segments else 1)
    reports = max(size.given_reports, groups, size.proxy_cells)
    pointer, what = ("/segments", "Metrics × segments") if segments else ("/metrics", "Metrics")
    remedy = "Use coarser segments, or fewer groups or metrics."
    if request.compare_to == "highest" and segments != "adjust":
        yield Measure(tables * groups**2, most // _P_VALUE, pointer, f"{what} × groups²", remedy)
    if segments == "each":
        yield Measure(tables * groups, limits.max_report_rows, pointer, f"{what} × groups", remedy)
        yield Measure(tables * reports * groups, most, pointer, f"{what} × reports × groups", remedy)
    if segments == "adjust" or size.strata or size.cross_products:
        cells = tables * max(size.strata, 1) * reports
        if size.leaves:
            cells = size.leaves * (size.segments if segments == "each" else 1) * reports
        fits = tables if segments == "each" else size.metrics
        yield Measure(fits * size.further_levels**2, 2 * most, pointer, "The smaller factors' levels²", remedy)
        yield Measure(cells * groups**2, most, pointer, f"{what} × reports × groups²", remedy)
        yield Measure(cells * size.cross_products, most, pointer, f"{what} × reports × cross-products", remedy)
    if size.proxies:
        cells = size.metrics * size.rows * groups
        yield Measure(cells, most, "/population/groups", "Metrics × rows × groups", "Use fewer of them.")


def _monitor(request: AuditRequest, size: Size, limits: Limits) -> Work:
    each = request.segments == "each"
    pointer = "/population/groups"
    strata = size.strata if each else size.segments * bool(request.segments)
    gaps = size.metrics * size.periods * size.groups
    reports = max(size.reports, size.groups, size.proxy_cells)
    what = "Metrics × periods"
    remedy = "Use longer periods, or fewer groups, segments or metrics."
    if each:
        gaps *= size.segments
        what += " × segments"
    measures = [
        *_audit_measures(request, size, limits),
        Measure(gaps, limits.max_report_rows, pointer, f"{what} × groups", remedy),
        Measure(gaps * reports, limits.max_matrix_cells, pointer, f"{what} × reports × groups", remedy),
    ]
    if strata:
        cells = gaps * strata * reports * size.groups
        measures.append(
            Measure(cells, 2 * limits.max_matrix_cells, pointer, f"{what} × strata × reports × groups²", remedy)
        )
    if each:
        series = size.metrics * size.segments
        measures.append(Measure(series, _MOST_SERIES, "/segments", "Metrics × segments", "Use coarser segments."))
    return Work(_SEARCH, tuple(measures))


def _scores(request: People, size: Size, limits: Limits) -> Work:
    cells = size.scores * max(size.reports, size.proxy_cells) * size.groups
    most = 2 * limits.max_matrix_cells
    return Work(
        _SEARCH, (Measure(cells, most, "/population/groups", "Scores × reports × groups", "Use coarser scores."),)
    )


def _models(request: AuditRequest, size: Size, limits: Limits) -> Work:
    models = len(getattr(request.population, "models", None) or ()) or size.segments
    most = limits.max_matrix_cells
    audits = size.metrics * models
    remedy = "Compare fewer models, or use fewer groups, metrics or proxy cells."
    cells = audits * max(size.rows // size.segments, size.reports) * size.groups
    pairs = audits * size.groups**2
    measures = (
        Measure(pairs, most // _P_VALUE, "/population", "Metrics × models × groups²", remedy),
        Measure(cells, most, "/population", "Metrics × models × each one's rows × groups", remedy),
    )
    return Work(_SEARCH, measures)


def threshold_work(audits: int, comparisons: int, weights: int, limits: Limits) -> Work:
    """The rest of an audit of scores, whose default thresholds depend on the scores themselves."""
    remedy = "Name fewer `thresholds`, or merge groups."
    most = limits.max_matrix_cells
    measures = (
        Measure(audits * comparisons, most // _P_VALUE, "/thresholds", "Audits × comparisons", remedy),
        Measure(audits * weights, 3 * most, "/thresholds", "Audits × reports × groups", remedy),
    )
    return Work(_SEARCH, measures)


def _report(request: ReportRequest, size: Size, limits: Limits) -> Work:
    audit = request.audit
    if audit and request.rules:
        audit = audit.model_copy(update={"compare_to": "highest"})
    parts = {"audit": audit, "monitor": request.monitor, "scores": request.scores, "models": request.models}
    measures = (
        measure._replace(pointer=f"/{route}{measure.pointer}")
        for route, part in parts.items()
        if part is not None
        for measure in estimate(route, part, limits).measures
    )
    return Work(_SEARCH, tuple(measures))


def _read(request: ReadRequest, size: Size, limits: Limits) -> Work:
    # JSON that is laid out for reading has a line for each cell.
    lines = request.text.count("\n")
    most = 20 * limits.max_report_rows
    return Work(1000 + len(request.text), (Measure(lines, most, "/text", "The number of lines", "Aggregate it."),))


def _matrix_entries(size: Size) -> int:
    return (size.groups * size.own_metrics) ** 2


def _cost_batch(request: Envelope, size: Size, limits: Limits) -> Work:
    count = Measure(len(request.scenarios), limits.max_scenarios, "/scenarios", "The number of scenarios", _SPLIT)
    return Work(_SEARCH, (count,))


def _audit_batch(request: Envelope, size: Size, limits: Limits) -> Work:
    most = min(limits.max_scenarios, MAX_AUDITS)
    return Work(_SEARCH, (Measure(len(request.scenarios), most, "/scenarios", "The number of audits", _SPLIT),))


def check_batch(route: str, scenarios: Iterable[Work], limits: Limits) -> None:
    """Once its scenarios have been admitted, each alone."""
    entries = sum(work.matrix_entries for work in scenarios)
    most = limits.max_matrix_cells // _P_VALUE if route == "audit" else limits.max_matrix_cells
    remedy = f"{_SPLIT} Equalized odds counts four times, since its matrices have two rows for each group."
    check_limit(entries, most, "/scenarios", "The sum of groups² over the scenarios", remedy)


def _risk_parity(request: RiskParityRequest, size: Size, limits: Limits) -> Work:
    points = len(request.gammas or request.epsilons or ())
    features = len(request.mean_0 or ()) or DEFAULT_FEATURES
    rows = (request.replicates or DEFAULT_REPLICATES) * (request.sample_size + _ROWS_PER_FIT)
    what = f"The work, replicates × (sample_size + {_ROWS_PER_FIT:,}) × (points + 4) × (features + 1),"
    measures = (
        _points(points, limits, "/gammas" if request.gammas else "/epsilons"),
        Measure(
            rows * (points + 4) * (features + 1), limits.max_simulation_work, "/replicates", what, "Lower one of them."
        ),
    )
    return Work(_SEARCH, measures)


def _long_tail(request: LongTailRequest, size: Size, limits: Limits) -> Work:
    points = len(request.epsilons)
    replicates = request.replicates or 0
    labels = len(request.label_prior or ()) or 2
    cells = (request.majority_subpopulations + request.minority_subpopulations) * labels * bool(replicates)
    remedy = "Lower one of them, or leave out `replicates`: the exact values need no simulation."
    what = "The work, 4 × replicates × subpopulations × labels × (points + 2),"
    measures = (
        _points(points, limits, "/epsilons"),
        Measure(cells, _MAX_SIMULATED_CELLS, "/replicates", "Subpopulations × labels", remedy),
        Measure(replicates * points, _MAX_KEPT_RESULTS, "/replicates", "Replicates × points", remedy),
        Measure(4 * replicates * cells * (points + 2), limits.max_simulation_work, "/replicates", what, remedy),
    )
    return Work(_SEARCH, measures)


_ESTIMATES: dict[str, Callable[[Any, Size, Limits], Work]] = {
    "cost": _cost,
    "cost_batch": _cost_batch,
    "curve": _curve,
    "audit": _audit,
    "audit_batch": _audit_batch,
    "monitor": _monitor,
    "scores": _scores,
    "models": _models,
    "report": _report,
    "read": _read,
    "plan_sample_size": _plan,
    "plan_power": _plan,
    "plan_whom_to_ask": _whom_to_ask,
    "compare_mechanisms": _compare,
    "risk_parity": _risk_parity,
    "long_tail": _long_tail,
}
