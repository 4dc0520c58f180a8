"""Proxies, the chance of being asked, and the assumption about who answers."""

from collections.abc import Collection
from typing import Any

from ... import core
from ...core.sources.proxy import Answering, TwoPhase
from ...schemas import AuditRequest, ScoresRequest
from ...schemas.populations import CountedPopulation
from ..problems import Refusal
from ..refusals import error_location
from .names import check_distinct, row_pointer


def proxy_keys(population: CountedPopulation) -> dict[str, list[Any]]:
    if population.type == "noisy_counts":
        return {}
    rows = population.groups
    keys = dict[str, list[Any]]()
    proxies = [tuple(row.proxy) if row.proxy else None for row in rows]
    if any(proxies) != bool(population.proxy_groups):
        message = "`proxy_groups` names the chances in the rows' proxy. Give both, or neither."
        raise Refusal("/population/proxy_groups", "missing_field", message)
    if population.proxy_groups:
        check_distinct(population.proxy_groups, "/population/proxy_groups")
        keys["proxy"] = proxies
    chances = [row.ask_chance for row in rows]
    if set(chances) != {None}:
        if None in chances:
            message = "Other rows have a chance of being asked, so this one needs one too, even if nobody was."
            raise Refusal(f"{row_pointer(chances.index(None))}/ask_chance", "missing_field", message)
        keys["ask_chance"] = chances
    return keys


def with_answering(
    request: AuditRequest | ScoresRequest, keys: Collection[str], source: core.Reporting
) -> core.Reporting:
    proxy_groups = request.population.proxy_groups or ()
    answering: Answering = request.answering or ("either" if proxy_groups else "by_group")
    if answering == "by_group" and not proxy_groups and "ask_chance" not in keys:
        return source
    if source.response_rates is not None and answering != "by_group":
        raise Refusal(
            "/response_rates",
            "conflicting_fields",
            "Unless `answering=by_group`, who answers is read from the data. Remove this field.",
        )
    with error_location("/answering", unknown_proxy_group="/population/proxy_groups"):
        return TwoPhase(
            source.mechanism,
            source.groups,
            source.reports,
            source.response_rates,
            proxy_groups=proxy_groups,
            answering=answering,
        )
