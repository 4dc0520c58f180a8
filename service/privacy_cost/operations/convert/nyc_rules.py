"""New York City's rule for a bias audit under Local Law 144."""

import re
from collections.abc import Sequence

from ... import core
from ...definitions.metrics import rate_names
from ...definitions.names import listing
from ...schemas import AuditRequest, AuditResult
from ...schemas.common import Notice, notice
from ..problems import Refusal
from ..render.numbers import percent

_SMALL_CATEGORY = 0.02
_NYC_LL144 = {"compare_to": "highest", "min_ratio": 0.8, "exclude_below": _SMALL_CATEGORY}
_ATTRIBUTES = ("sex|gender", "race|ethnic")


def under_rules(request: AuditRequest) -> AuditRequest:
    if request.population.proxy_groups:
        message = (
            "New York City does not allow imputed or inferred groups in a bias audit. Remove the proxy, or `rules`."
        )
        raise Refusal("/population/proxy_groups", "conflicting_fields", message)
    for field, value in {**_NYC_LL144, "max_gap": None}.items():
        # The rule allows small groups to be left out, and does not require it.
        allowed = (None, value, 0) if field == "exclude_below" else (None, value)
        if getattr(request, field) not in allowed:
            raise Refusal(
                f"/{field}", "conflicting_fields", "These rules set this themselves. Remove it, or remove `rules`."
            )
    return request.model_copy(
        update={field: value for field, value in _NYC_LL144.items() if getattr(request, field) is None}
    )


def check_selection_rate(request: AuditRequest, tally: core.Tally) -> None:
    metric, sums = next(iter(tally.sums.items()))
    counts_everyone = sums.binary and ((sums.h == sums.count).all() or not sums.unit_weights)
    if len(tally.sums) > 1 or rate_names(metric or "selection_rate") != ("selection_rate",) or not counts_everyone:
        message = "These rules are about the selection rate, and these data are of another metric."
        raise Refusal("/metrics" if request.metrics else "/population", "conflicting_fields", message)


def check_exclusions(request: AuditRequest, result: AuditResult) -> None:
    for rate in result.rates:
        if rate.group in (request.exclude or ()) and rate.share >= _SMALL_CATEGORY:
            raise Refusal(
                "/exclude",
                "excluded_too_large",
                "These rules let a category be left out only if it is under 2% of the data, and '{group}' is {share}."
                " Remove it from `exclude`.",
                group=rate.group,
                share=percent(rate.share),
            )


def attribute_warnings(names: Sequence[str]) -> list[Notice]:
    kinds = [[kind for kind in _ATTRIBUTES if re.search(kind, name, re.IGNORECASE)] for name in names]
    as_asked = sorted(kinds) == sorted([kind] for kind in _ATTRIBUTES)
    return [] if as_asked else [notice("unusual_attributes", names=listing(names))]
