"""New York City's rule for a bias audit under Local Law 144."""

import re
from collections.abc import Sequence

from ... import core
from ...definitions.metrics import rate_names
from ...definitions.missing import looks_missing
from ...definitions.names import listing
from ...definitions.titles import names_ethnicity
from ...schemas import AuditRequest, AuditResult
from ...schemas.common import Notice, notice
from ...tables.rows import Row, added_up
from ..problems import Refusal
from ..render.numbers import percent
from .audits import AuditCase, known_share
from .labels import with_rows

_SMALL_CATEGORY = 0.02
NYC_LL144 = {"compare_to": "highest", "min_ratio": 0.8, "exclude_below": _SMALL_CATEGORY, "exclude_among": "everyone"}
_HISPANIC = "Hispanic or Latino"
_NOT_HISPANIC = re.compile(r"no?|f(alse)?|0|(not|non)[- _]?(of )?(hispanic|latin).*")
_IS_HISPANIC = re.compile(r"y(es)?|t(rue)?|1|(hispanic|latin).*")
_ATTRIBUTES = ("sex|gender", "race|ethnic")


def under_rules(request: AuditRequest) -> AuditRequest:
    if request.population.proxy_groups:
        message = (
            "New York City does not allow imputed or inferred groups in a bias audit. Remove the proxy, or `rules`."
        )
        raise Refusal("/population/proxy_groups", "conflicting_fields", message)
    for field, value in {**NYC_LL144, "max_gap": None}.items():
        # The rule allows small groups to be left out, and does not require it.
        allowed = (None, value, 0) if field == "exclude_below" else (None, value)
        if getattr(request, field) not in allowed:
            raise Refusal(
                f"/{field}", "conflicting_fields", "These rules set this themselves. Remove it, or remove `rules`."
            )
    return request.model_copy(
        update={field: value for field, value in NYC_LL144.items() if getattr(request, field) is None}
    )


def with_ethnicity_in_race(request: AuditRequest, names: Sequence[str]) -> tuple[AuditRequest, list[str]]:
    """Of three attributes, as the EEO-1 report has them: Hispanic or Latino, whatever the race."""
    origins = [at for at, name in enumerate(names) if names_ethnicity(name) and "race" not in name.casefold()]
    others = [
        at for at, name in enumerate(names) if at not in origins and not re.search(_ATTRIBUTES[0], name.casefold())
    ]
    rows = [vars(row) for row in request.population.groups]
    names_fit = (len(names), len(origins), len(others)) == (3, 1, 1)
    if not names_fit or any(row["name"] or len(row["values"] or names) != 3 for row in rows):
        return request, list(names)
    if request.mechanism.type != "none" or request.mechanism.groups or request.population.type == "noisy_counts":
        message = "Hispanic origin is folded into race only for exact answers. Merge the true groups with `combine`."
        raise Refusal("/mechanism", "conflicting_fields", message)
    (origin,) = origins
    (race,) = others
    population = with_rows(request.population, added_up(_folded(row, origin, race) for row in rows))
    kept = [name for at, name in enumerate(names) if at != origin]
    if population.columns:
        population.columns = population.columns.model_copy(update={"group": kept})
    return request.model_copy(update={"population": population}), kept


def _folded(row: Row, origin: int, race: int) -> Row:
    if not row["values"]:
        return row
    values = list(row["values"])
    answer = (values[origin] or "").casefold().strip()
    if _IS_HISPANIC.fullmatch(answer) and not looks_missing(answer):
        values[race] = _HISPANIC
    elif not (_NOT_HISPANIC.fullmatch(answer) or looks_missing(answer)):
        message = (
            "Hispanic origin is given as {answer!r}, which is neither a yes nor a no. Recode it, or leave it empty."
        )
        raise Refusal("/population/groups", "unknown_value", message, answer=values[origin])
    del values[origin]
    return row | {"values": values if any(values) else None}


def check_selection_rate(request: AuditRequest, tally: core.Tally) -> None:
    metric, sums = next(iter(tally.sums.items()))
    counts_everyone = sums.binary and ((sums.h == sums.count).all() or not sums.unit_weights)
    if len(tally.sums) > 1 or rate_names(metric or "selection_rate") != ("selection_rate",) or not counts_everyone:
        message = "These rules are about the selection rate, and these data are of another metric."
        raise Refusal("/metrics" if request.metrics else "/population", "conflicting_fields", message)


def check_exclusions(case: AuditCase, result: AuditResult) -> None:
    known = known_share(case.data)
    for rate in result.rates:
        if rate.group in (case.request.exclude or ()) and rate.share * known >= _SMALL_CATEGORY:
            raise Refusal(
                "/exclude",
                "excluded_too_large",
                "These rules let a category be left out only if it is under 2% of the data, and '{group}' is {share}."
                " Remove it from `exclude`.",
                group=rate.group,
                share=percent(rate.share * known),
            )


def attribute_warnings(names: Sequence[str]) -> list[Notice]:
    kinds = [[kind for kind in _ATTRIBUTES if re.search(kind, name, re.IGNORECASE)] for name in names]
    as_asked = sorted(kinds) == sorted([kind] for kind in _ATTRIBUTES)
    return [] if as_asked else [notice("unusual_attributes", names=listing(names))]
