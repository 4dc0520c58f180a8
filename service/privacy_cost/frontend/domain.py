"""Taking randomized response's groups from the data, where that is safe."""

from typing import Any, cast

from ..definitions.metrics import CELLS
from ..definitions.names import joined_name, listing
from ..schemas import AuditResult
from .transport import ask


def audit_with_seen_domain(route: str, request: dict[str, Any], url: str | None) -> AuditResult:
    """The reports that were given can stand for the domain if no other could have stayed away by chance."""
    from ..core.sources.randomized_response import shows_every_report
    from ..operations.render.warnings import notice

    mechanism, population = request["mechanism"], request.get("population")
    if isinstance(population, dict) and mechanism.get("type") == "randomized_response" and not mechanism.get("groups"):
        named = [(row.get("name") or joined_name(row.get("values") or ()), row) for row in population.get("groups", ())]
        names, rows = list(dict.fromkeys(name for name, _ in named if name)), [row for name, row in named if name]
        if len(names) > 1:
            found = cast(AuditResult, ask(route, request | {"mechanism": mechanism | {"groups": names}}, url))
            people = sum(row.get(field) or 0 for row in rows for field in ("count", *CELLS))
            if found.epsilon is not None and shows_every_report(found.epsilon, len(names), people):
                found.warnings.insert(0, notice("domain_from_data", names=listing(names, 10)))
                return found
    return cast(AuditResult, ask(route, request, url))
