"""The limits on a request. `work.py` measures a request against them."""

from dataclasses import dataclass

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
