"""From a finished audit to what its answer says of it: stops, a withheld verdict, warnings and assumptions.

An audit, a batch, a monitor, a choice among models and an audit of scores all come through here.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ...core.auditing.figures import DataFigures
from ...core.auditing.proxy_checks import ProxyFigures
from ...definitions.metrics import rate_names
from ...definitions.names import listing, names_where
from ...definitions.titles import names_a_logarithm
from ...definitions.trouble import ACCEPTABLE
from ...schemas import Assumption, AuditRequest, ScoresRequest
from ...schemas.common import Notice, notice, with_way_past
from ..blanks import rows_without_factors
from ..convert.controls import has_logarithms
from ..convert.counts import is_nonnegative
from ..convert.data import Data, data_warnings
from ..convert.names import response_rate_warnings
from ..convert.partial_answers import partial_answer_warnings
from ..refusals import accepted_stops
from ..render.assumptions import assumptions, fragility_warnings
from ..render.audit_warnings import option_warnings, rate_warnings
from ..render.proxies import answering_of, proxy_warnings
from .evidence import Audited, evidence_against


class Caveats(NamedTuple):
    verdict: str | None
    withheld: list[Notice]
    warnings: list[Notice]
    assumptions: list[Assumption]
    lost_verdicts: set[str]
    """Those that no part of the answer may show either."""


def audit_caveats(audited: Audited, verdict: str | None) -> Caveats:
    """`verdict` is that of the intervals alone."""
    case, figures, robustness, proxy, _ = audited
    request = case.request
    source = case.data.source
    misfitting_groups = names_where(source.groups, figures.lack_of_fit)
    warnings = shared_warnings(request, case.data, figures.data, figures.groups, misfitting_groups, proxy)
    warnings += accepted_stops(request, "/max_gap", _wide_tolerance(audited))
    warnings += accepted_stops(request, "/min_ratio", _ratio_of_logarithms(request))
    withheld: list[Notice] = []
    lost: set[str] = set()
    if misfitting_groups:  # Under the wrong mechanism, no other finding means anything.
        if verdict not in (None, "fail"):
            withheld = [warning for warning in warnings if warning.code == "mechanism_mismatch"]
        lost = {"pass"}
    elif not (proxy and proxy.usual_gaps):
        warnings += rate_warnings(request, source, figures, is_nonnegative(request.population), verdict == "pass")
        earned = _but_for_heavy_tails(audited, verdict)
        for way, found in evidence_against(earned, audited):
            warnings.append(found)
            if way.withholds(earned) and found.code not in (request.accept or ()):
                withheld.append(with_way_past(found) if found.code in ACCEPTABLE else found)
                lost.update(outcome for outcome in ("pass", "fail") if way.withholds(outcome))
    warnings += option_warnings(request, figures)
    blank = rows_without_factors(request)
    if blank:
        warnings.append(notice("rows_left_out.factors", rows=blank))
    if withheld:
        verdict = "inconclusive"
    rests_on = assumptions(request, source, figures.data, robustness.tipping if verdict == "pass" else None, proxy)
    return Caveats(verdict, withheld, warnings + fragility_warnings(rests_on), rests_on, lost)


def withhold_from(parts: Iterable[Any], caveats: Caveats) -> None:
    """The parts are an answer's gaps, segments and periods, each with a verdict of its own."""
    if not caveats.lost_verdicts:
        return
    for part in parts:
        if part.verdict in caveats.lost_verdicts:
            part.verdict = "inconclusive"
        for field in ("gaps", "adjusted_gaps", "segments", "periods"):
            withhold_from(getattr(part, field, None) or (), caveats)


def _but_for_heavy_tails(audited: Audited, verdict: str | None) -> str | None:
    """The core gives no pass on heavy tails by itself, since its direct users get no warnings."""
    case = audited.case
    if verdict != "inconclusive" or case.spec.allow_heavy_tails or not audited.figures.has_heavy_tails:
        return verdict
    return audited.verdict_of(case._replace(spec=replace(case.spec, allow_heavy_tails=True)))


def _wide_tolerance(audited: Audited) -> Iterator[Notice]:
    """Two groups of one size are at most two standard deviations apart, and most values lie within four."""
    request = audited.case.request
    data = audited.figures.data
    if request.max_gap is None or audited.figures.binary or data.spread == 0:
        return
    is_logged = has_logarithms(request.population) or _logged_column(request) is not None
    typical = math.log(2) if is_logged else data.typical_value
    if request.max_gap > min(4 * data.spread, max(typical, 2 * data.spread)):
        key = "wide_tolerance.logarithms" if is_logged else "wide_tolerance"
        yield notice(key, tolerance=request.max_gap, spread=data.spread)


def _ratio_of_logarithms(request: AuditRequest) -> Iterator[Notice]:
    column = _logged_column(request)
    if column is not None and request.min_ratio is not None and not has_logarithms(request.population):
        yield notice("already_logged", column=column, ratio=request.min_ratio, gap=-math.log(request.min_ratio) + 0.0)


def _logged_column(request: AuditRequest) -> str | None:
    columns = request.population.columns
    return columns.value if columns and columns.value and names_a_logarithm(columns.value) else None


def shared_warnings(
    request: AuditRequest | ScoresRequest,
    data: Data,
    figures: DataFigures,
    groups: Sequence[str],
    misfitting_groups: Sequence[str],
    proxy: ProxyFigures | None,
) -> list[Notice]:
    """Those that depend on the data and the request, and not on which figures are estimated."""
    source = data.source
    warnings = data_warnings(data, figures) + partial_answer_warnings(request) + _unused_options(request, data)
    warnings += response_rate_warnings(request.response_rates if source.response_rates else None)
    warnings += proxy_warnings(proxy, groups, request)
    if misfitting_groups:
        is_noisy = request.population.type == "noisy_counts"
        key = "mechanism_mismatch.counts" if is_noisy else "mechanism_mismatch"
        warnings.append(notice(key, names=listing(misfitting_groups)))
    if figures.has_nonrespondents and answering_of(source) == "by_group":
        if isinstance(request, ScoresRequest):
            warnings.append(notice("missing_at_random.scores"))
        elif request.max_response_ratio is None:
            warnings.append(notice("missing_at_random"))
    return warnings


def _unused_options(request: AuditRequest | ScoresRequest, data: Data) -> list[Notice]:
    warnings = []
    if request.response_rates is not None and data.source.response_rates is None:
        warnings.append(notice("unused_field.response_rates"))
    if request.reference and request.compare_to in ("overall", "highest"):
        warnings.append(notice("unused_field.reference"))
    if request.metrics and request.population.type == "confusion_counts":
        judged = {rate for metric in request.metrics for rate in rate_names(metric)}
        if not judged.issuperset(rate_names(request.population.metric)):
            warnings.append(notice("unused_field.metric", metric=request.population.metric))
    return warnings
