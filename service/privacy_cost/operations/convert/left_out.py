"""Second analyses, which bring back the people who lack a control or a factor."""

from collections.abc import Iterator, Sequence

from ...schemas import AuditRequest
from ...tables.rows import Row, added_up
from ..blanks import lacks_a_factor
from .labels import with_rows

_OWN_LEAF = "(lacking a control)"
_OF_CONTROLS = ("cross_products", "squared_weight_products", "centres", "sums_without_controls")
_KEPT_KEYS = ("name", "values", "pattern", "segment", "stratum", "factors", "proxy", "ask_chance", "period")


def with_everyone(request: AuditRequest) -> AuditRequest:
    """Those who lack a control have a leaf of their own, in which every control is at its centre."""
    rows = [vars(row) for row in request.population.groups]
    lacking = list(_without_controls(rows))
    if not lacking:
        return request
    others = [row | {"leaf": row["leaf"] or "(with controls)"} for row in rows]
    return request.model_copy(update={"population": with_rows(request.population, others + added_up(lacking))})


def with_the_left_out_alone(request: AuditRequest) -> AuditRequest:
    """Unadjusted, since nothing is known to adjust them for. The others' rows stay, empty, to keep their groups."""
    rows = [vars(row) for row in request.population.groups]
    own = [row if lacks_a_factor(request, row) else _emptied(row) for row in rows] + list(_without_controls(rows))
    is_by_segment = request.segments == "each"
    unadjusted = dict.fromkeys(["stratum", "factors", "leaf", *_OF_CONTROLS])
    if not is_by_segment:
        unadjusted["segment"] = None
    plain = [{key: value for key, value in row.items() if key not in unadjusted} for row in own]
    changes = {"controls": None} if request.population.type == "moments" else {}
    population = with_rows(request.population, added_up(plain), no_totals=True, **changes)
    return request.model_copy(update={"population": population, "segments": "each" if is_by_segment else None})


def _emptied(row: Row) -> Row:
    return {
        key: value if key in _KEPT_KEYS else 0
        for key, value in row.items()
        if key in _KEPT_KEYS or isinstance(value, int | float)
    }


def _without_controls(rows: Sequence[Row]) -> Iterator[Row]:
    are_logarithms = any(row.get("logged_rows") for row in rows)
    for row in rows:
        if not (row.get("rows_without_controls") and row.get("sums_without_controls")):
            continue
        people, g, h, gg, hh, gh = row["sums_without_controls"]
        sums = {"count": row["rows_without_controls"], "sum_g": g, "sum_gg": gg}
        if row["people"] is not None:
            sums["people"] = people
        if row["sum_h"] is not None:
            sums |= {"sum_h": h, "sum_hh": hh, "sum_gh": gh}
        if are_logarithms:
            sums["logged_rows"] = sums["count"]
        # The six sums lack Σh·y², but no estimate depends on it.
        spread = h * (gg / hh - (gh / hh) ** 2) if hh else 0
        size = len(row["cross_products"])
        products = {"cross_products": _products(size, h, g, g * g / h + spread if h else 0)}
        if row["squared_weight_products"]:
            products["squared_weight_products"] = _products(size, hh, gh, gg)
        yield {key: row[key] for key in _KEPT_KEYS} | {"leaf": _OWN_LEAF} | sums | products


def _products(size: int, constant: float, outcome: float, square: float) -> list[float]:
    """The upper triangle for rows whose terms are all 0."""
    width = round(((8 * size + 1) ** 0.5 - 1) / 2)
    return [constant, *[0.0] * (width - 2), outcome, *[0.0] * (size - width - 1), square]
