"""What a report could show of single people."""

from collections.abc import Sequence

from ....definitions.metrics import CELLS
from ....definitions.names import listing
from ....schemas import ReportRequest
from ....schemas.audit import AuditRate
from ....schemas.common import Notice, notice

FEWEST_PEOPLE = 5


def tiny_rows(request: ReportRequest) -> int:
    """In the request that the page embeds. Noisy counts have none, since their rows state no number of people."""
    asked = request.audit or request.monitor or request.scores or request.models
    fields = ("count", *CELLS, "positives", "negatives")
    rows = () if asked is None or request.omit_request else asked.population.groups
    return sum(0 < sum(vars(row).get(field, 0) for field in fields) < FEWEST_PEOPLE for row in rows)


def disclosure_warnings(request: ReportRequest, rates: Sequence[AuditRate] = ()) -> list[Notice]:
    """`rates` are those that the page's tables show."""
    rows = tiny_rows(request)
    groups = list(dict.fromkeys(rate.group for rate in rates if rate.people and 0 < rate.people < FEWEST_PEOPLE))
    found = [notice("tiny_cells.request", rows=rows, fewest=FEWEST_PEOPLE)] if rows else []
    return found + ([notice("tiny_cells.table", names=listing(groups), fewest=FEWEST_PEOPLE)] if groups else [])
