"""People who gave only some attributes of an intersection.

An attribute's own table counts everyone who gave that attribute, if its reports do not depend on the others'.
"""

from collections.abc import Sequence

from ...core.sources.merging import new_names
from ...schemas import AuditRequest, ScoresRequest
from ...schemas.common import Notice, notice
from ...schemas.mechanisms import Mechanism
from ..problems import Refusal
from ..refusals import error_location
from .names import attribute_values


def own_attributes(request: AuditRequest | ScoresRequest) -> Sequence[int] | None:
    """The `attributes`, if the rows must be keyed by those alone, in place of merging whole intersections."""
    if not _has_partial_answers(request) or not _is_separable(request):
        return None
    widths = {len(attribute_values(row)) for row in request.population.groups} - {0}
    if request.mechanism.type == "product":
        widths.add(len(request.mechanism.attributes))
    chosen = request.attributes or ()
    if len(widths) > 1 or len(chosen) > len(set(chosen).intersection(range(min(widths)))):
        message = "Give each attribute once, by its position from 0, and give every row a value or null for each."
        raise Refusal("/attributes", "unknown_attribute", message)
    return chosen


def mechanism_of(mechanism: Mechanism, attributes: Sequence[int] | None) -> Mechanism:
    if attributes is None:
        return mechanism
    if mechanism.type == "product":
        return mechanism.model_copy(update={"attributes": [mechanism.attributes[position] for position in attributes]})
    if mechanism.groups:
        with error_location("/attributes"):
            names = new_names(mechanism.groups, attributes, None)
        return mechanism.model_copy(update={"groups": list(dict.fromkeys(names))})
    return mechanism


def partial_answer_warnings(request: AuditRequest | ScoresRequest) -> list[Notice]:
    return [notice("partial_answers")] if _has_partial_answers(request) and not _is_separable(request) else []


def _has_partial_answers(request: AuditRequest | ScoresRequest) -> bool:
    """Whether some people gave the attributes that are audited, and not all the others."""
    if request.attributes is None:
        return False
    partial = [row.values for row in request.population.groups if row.values and not all(row.values)]
    return any(all(at >= len(values) or values[at] for at in request.attributes) for values in partial)


def _is_separable(request: AuditRequest | ScoresRequest) -> bool:
    """Response rates and proxies are of whole intersections."""
    of_intersections = request.response_rates or request.population.proxy_groups
    return request.mechanism.type in ("none", "product") and not of_intersections
