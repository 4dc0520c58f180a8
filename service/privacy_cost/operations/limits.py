"""The limits on a request, all checked before any work starts."""

import math
from dataclasses import dataclass
from typing import Any

from ..schemas import fields
from .problems import Refusal

MAX_BODY_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Limits:
    """The first five can only be lowered, since the published schema states them."""

    max_groups: int = fields.MAX_GROUPS
    max_report_rows: int = fields.MAX_REPORT_ROWS
    max_name_length: int = fields.MAX_NAME_LENGTH
    max_scenarios: int = fields.MAX_SCENARIOS
    max_points: int = fields.MAX_POINTS
    max_matrix_cells: int = 2_000_000
    max_simulation_work: int = 500_000_000


def check_limit(value: float, limit: int, pointer: str, what: str, remedy: str) -> None:
    if value > limit:
        raise Refusal(
            pointer,
            "limit_exceeded",
            "{what} is {value:,.0f}; the limit is {limit:,}. " + remedy,
            what=what,
            value=value,
            limit=limit,
        )


def check_point_count(count: int, limits: Limits, pointer: str) -> None:
    check_limit(count, limits.max_points, pointer, "The number of points", "Ask for fewer.")


def group_count(request: Any) -> int:
    """The true groups that a request's JSON is about, known before it is validated; 0 if it is malformed."""
    try:
        mechanism = request.get("mechanism") or {}
        if "attributes" in mechanism:
            return math.prod(len(part["mechanism"]["groups"]) for part in mechanism["attributes"][:9])
        if mechanism.get("groups"):
            return len(mechanism["groups"])
        rows = request["population"].get("proxy_groups") or request["population"]["groups"]
        if isinstance(rows[0], str):
            return len(rows)
        return len({str(row.get("name") or row.get("values")) for row in rows} if _repeats_groups(rows[0]) else rows)
    except (AttributeError, LookupError, TypeError):
        return 0


def _repeats_groups(row: Any) -> bool:
    return any(row.get(key) is not None for key in ("segment", "period", "score"))
