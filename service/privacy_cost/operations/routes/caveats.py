"""The warnings and the assumptions of an audit, a monitor, a choice among models and an audit of scores."""

from collections.abc import Sequence
from typing import NamedTuple

from ...core.auditing.figures import AuditFigures, DataFigures
from ...core.auditing.proxy_checks import ProxyFigures
from ...core.auditing.robustness import Robustness
from ...definitions.metrics import rate_names
from ...definitions.names import listing
from ...schemas import Assumption, AuditRequest, ScoresRequest
from ...schemas.common import Notice, notice
from ..convert.audits import AuditCase
from ..convert.counts import is_nonnegative
from ..convert.data import Data, data_warnings
from ..convert.names import group_warnings
from ..convert.partial_answers import partial_answer_warnings
from ..render.assumptions import assumptions, fragility_warnings
from ..render.audit_warnings import option_warnings, pass_warnings, rate_warnings
from ..render.proxies import answering_of, proxy_warnings


class Audited(NamedTuple):
    """One data set, and all that the core found in it."""

    case: AuditCase
    figures: AuditFigures
    robustness: Robustness
    proxy: ProxyFigures | None


class Caveats(NamedTuple):
    warnings: list[Notice]
    assumptions: list[Assumption]


def audit_caveats(audited: Audited, passed: bool) -> Caveats:
    case, figures, robustness, proxy = audited
    request = case.request
    source = case.data.source
    misfit = [group for group, contradicted in zip(source.groups, figures.lack_of_fit, strict=True) if contradicted]
    warnings = shared_warnings(request, case.data, figures.data, figures.groups, misfit, proxy)
    if not (proxy and proxy.usual_gaps):
        warnings += rate_warnings(request, source, figures, is_nonnegative(request.population))
        warnings += option_warnings(request, figures)
    rests_on = assumptions(request, source, figures.data, robustness.tipping if passed else None, proxy)
    if passed:
        warnings += pass_warnings(figures, robustness) + fragility_warnings(rests_on)
    return Caveats(warnings, rests_on)


def shared_warnings(
    request: AuditRequest | ScoresRequest,
    data: Data,
    figures: DataFigures,
    groups: Sequence[str],
    misfit: Sequence[str],
    proxy: ProxyFigures | None,
) -> list[Notice]:
    """Those that depend on the data and the request, and not on which figures are estimated."""
    source = data.source
    warnings = data_warnings(data, figures) + partial_answer_warnings(request) + _unused_options(request, data)
    warnings += group_warnings(groups, request.response_rates if source.response_rates else None)
    warnings += proxy_warnings(proxy, groups)
    if misfit:
        is_noisy = request.population.type == "noisy_counts"
        warnings.append(
            notice("mechanism_mismatch.counts" if is_noisy else "mechanism_mismatch", names=listing(misfit))
        )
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
