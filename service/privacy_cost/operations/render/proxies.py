"""What an audit says of its proxy, and of who answered."""

from typing import Any

from ... import core
from ...core.auditing.proxies import ProxyChecks
from ...core.sources.two_phase import has_reports
from ...definitions.names import listing
from ...schemas.audit import ProxyCalibration, UsualGaps
from ...schemas.common import Notice
from .audit_tables import rate_rows
from .numbers import finite
from .warnings import notice

ASSUMPTIONS = {
    "by_group": "Whether a person answers is assumed to depend on their group alone.",
    "at_random": "Whether a person answers is assumed not to depend on their group, as in a drawn sample.",
    "by_group_and_outcome": (
        "Whether a person answers may depend on their group and outcome, but is assumed not to depend on the proxy"
        " beyond those."
    ),
}
PROXY_ONLY = "A proxy alone can neither measure a gap nor pass or fail a model. Ask a sample for their group."


def answering_of(source: core.Reporting) -> str:
    return source.answering if isinstance(source, core.TwoPhase) else "by_group"


def proxy_fields(
    tally: core.Tally, source: core.Reporting, found: core.Findings
) -> tuple[dict[str, Any], list[Notice]]:
    if not (isinstance(source, core.TwoPhase) and source.proxy_groups):
        return {}, []
    checks = ProxyChecks(tally, source, found)
    if not has_reports(tally):
        usual = [
            UsualGaps(
                group=found.groups[group],
                metric=metric,
                **{name: _known(gaps.tolist()[at]) for name, gaps in methods.items()},
            )
            for metric, methods in checks.usual_gaps().items()
            for at, group in enumerate(found.first.compared)
        ]
        shares = dict(zip(found.groups, checks.guessed_shares().tolist(), strict=True))
        rates = [
            row | {"share": shares[row["group"]], **dict.fromkeys(("people", "count", "events"))}
            for row in rate_rows(found.pooled)[0]
        ]
        return {"proxy_only": usual, "rates": rates}, [notice("proxy_only")]
    calibration = [
        ProxyCalibration(group=group, mean_chance=_known(mean), share=_known(share), slope=_known(slope))
        for group, mean, share, slope in zip(source.groups, *checks.calibration(), strict=True)
    ]
    doubted = checks.contradicted() if source.answering != "by_group_and_outcome" else []
    warnings = [notice("answering_contradicted", names=listing(doubted))] if doubted else []
    return {"proxy_calibration": calibration, "proxy_gain": checks.gain()}, warnings


def _known(value: float | None) -> float | None:
    return None if value is None or value != value else finite(float(value))
