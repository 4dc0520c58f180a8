"""Who lacks a factor that is adjusted for, or a control."""

from ..definitions.names import NAME_SEPARATOR
from ..schemas import AuditRequest
from ..schemas.audit import Comparing
from ..tables.rows import BLANK_SEGMENT, Row, size_of


def lacks_a_factor(request: Comparing, row: Row) -> bool:
    key = "segment" if getattr(request, "segments", None) == "adjust" else "stratum"
    return BLANK_SEGMENT in (row.get(key) or "").split(NAME_SEPARATOR)


def rows_without_factors(request: AuditRequest) -> int:
    rows = map(vars, request.population.groups) if request.segments else ()
    return sum(size_of(row) for row in rows if lacks_a_factor(request, row))


def people_left_out(request: Comparing, row: Row) -> int:
    return (row.get("rows_without_controls") or 0) + (size_of(row) if lacks_a_factor(request, row) else 0)
