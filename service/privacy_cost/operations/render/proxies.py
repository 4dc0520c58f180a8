"""What an audit says of its proxy, and of who answered."""

from collections.abc import Sequence

from ... import core
from ...core.auditing.figures import AuditFigures
from ...core.auditing.proxy_checks import ProxyFigures
from ...definitions.names import listing, names_where
from ...schemas import ScoresRequest
from ...schemas.audit import Comparing
from ...schemas.common import Notice, notice
from ..problems import Json
from .audit_tables import table_rows
from .numbers import percent

ANSWERING = {
    "by_group": "Whether a person answers is assumed to depend on their group alone.",
    "at_random": "Whether a person answers is assumed not to depend on their group, as in a drawn sample.",
    "at_random.outcome_blind": (
        "Whether a person answers is assumed not to depend on their group or their outcome, as in a drawn sample."
    ),
    "by_group_and_outcome": (
        "Whether a person answers may depend on their group and outcome, but is assumed not to depend on the proxy"
        " beyond those."
    ),
    "either": (
        "Whether a person answers is assumed not to depend on their group, or else not on the proxy beyond their group"
        " and outcome; the intervals span both cases."
    ),
}
PROXY_ONLY = "A proxy alone can neither measure a gap nor pass or fail a model. Ask a sample for their group."


def answering_of(source: core.Reporting) -> str:
    return getattr(source, "answering", "by_group")


def assumed_answering(source: core.Reporting, proxy: ProxyFigures | None = None) -> str:
    """A key of `ANSWERING`."""
    if proxy is not None and proxy.respondents_differ is not None:
        return f"{answering_of(source)}.outcome_blind"
    return answering_of(source)


def proxy_fields(proxy: ProxyFigures | None, figures: AuditFigures, unmerged_groups: Sequence[str]) -> Json:
    if proxy is None or not (proxy.usual_gaps or proxy.calibration):
        return {}
    if proxy.usual_gaps is None:
        return {
            "proxy_calibration": table_rows(unmerged_groups, {None: proxy.calibration or {}}),
            "proxy_gain": proxy.gain,
        }
    guessed = {"share": proxy.guessed_shares, "people": None, "count": None, "events": None}
    rates = {metric: columns | guessed for metric, columns in figures.rates.items()}
    return {"proxy_only": table_rows(figures.compared, proxy.usual_gaps), "rates": table_rows(figures.groups, rates)}


def proxy_warnings(proxy: ProxyFigures | None, groups: Sequence[str], request: Comparing) -> list[Notice]:
    """Where a contradiction withholds a verdict, it is evidence and is not among these."""
    if proxy is None:
        return []
    if not proxy.has_answers:
        return [notice("proxy_only")]
    warnings = []
    contradicted = names_where(groups, proxy.contradicted or ())
    if contradicted and request.answering is None:
        warnings.append(notice("answering_contradicted.either", names=listing(contradicted)))
    if proxy.respondents_differ and isinstance(request, ScoresRequest):
        warnings.append(notice("answering_contradicted.outcome"))
    if proxy.low_response is not None:
        warnings.append(notice("low_response", share=percent(proxy.low_response)))
    return warnings
