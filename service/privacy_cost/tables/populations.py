"""From a scanned table to a `population`, the same for every engine."""

from ..definitions.metrics import CELLS, RATES
from ..schemas.common import Notice
from ..schemas.fields import MAX_REPORT_ROWS
from .aggregation import Aggregation
from .cells import Cells, Table
from .data_checks import refuse_misread_rows, suspect_values
from .diagnosis import why_unreadable
from .errors import TableError
from .filters import check_filters
from .labels import merge_spellings
from .rows import Reading, Row, group_of, omitted_row_warnings, size_of
from .sql.phrases import sampling_keys
from .total_rows import seem_to_hold_a_total, without_totals
from .unused_columns import check_unused


def read_columns(table: Table, aggregation: Aggregation) -> Reading:
    if aggregation.keyed_by not in ("true_group", "reported_group"):
        raise TableError(
            "Give `keyed_by`: true_group for complete data, or reported_group for privatized or incomplete data."
        )
    warnings = list(check_filters(table, aggregation))
    cells = Cells.of(table, aggregation)
    population = _population(cells, warnings)
    warnings += check_unused(cells)
    return Reading(population, warnings, _median(cells) if aggregation.threshold == "median" else None)


def _median(cells: Cells) -> float:
    # The levels start from the positive side, which is the low one only with `below`.
    first = "MIN" if cells.aggregation.below else "MAX"
    near, far = (f"{first}(CASE WHEN 2 * reached {sign} scored THEN score_level END)" for sign in (">=", ">"))
    (found,) = cells.ask(f"SELECT COALESCE(({near} + {far}) / 2, 0) AS middle FROM pc_levels")
    return float(found["middle"])


def _population(cells: Cells, warnings: list[Notice]) -> Row:
    aggregation = cells.aggregation
    rows = cells.totals(MAX_REPORT_ROWS + 1)
    if not rows:
        raise TableError("The table has no rows.")
    if len(rows) > MAX_REPORT_ROWS:
        what = "combinations of group and segment" if aggregation.segments else "groups"
        what = "combinations of group, proxy cell and chance to ask" if sampling_keys(aggregation) else what
        what = "combinations of group and period" if aggregation.period else what
        raise TableError(
            "There are more than {limit:,} {what}. Check that no column holds an id, or use `bands`.",
            limit=MAX_REPORT_ROWS,
            what=what,
        )
    if sum(row.pop("invalid_rows") for row in rows):
        raise TableError(why_unreadable(cells))
    nonnegative = not sum(row.pop("negative_rows", 0) for row in rows)
    of_models: Row = {key: row.pop(key) for row in rows for key in ("models", "baseline") if key in row}
    rows = merge_spellings(without_totals(rows, cells, warnings), aggregation, warnings)
    refuse_misread_rows(rows, cells)
    _account_for(rows, aggregation)
    warnings += omitted_row_warnings(rows)
    warnings += suspect_values(rows, cells)

    facts: Row = {"proxy_groups": list(aggregation.proxy)} if aggregation.proxy else {}
    facts |= {"no_totals": True} if seem_to_hold_a_total(rows) else {}
    many_classes = aggregation.any_classes and cells.ask("SELECT MAX(many_classes) AS many FROM pc_classes")[0]["many"]
    if aggregation.models:
        facts = {"metric": aggregation.metric, **of_models, **facts}
        return {"type": "model_counts", "keyed_by": aggregation.keyed_by, **facts, "groups": rows}
    if aggregation.is_score:
        return {"type": "score_counts", "keyed_by": aggregation.keyed_by, **facts, "groups": rows}
    if aggregation.counts_cells and not many_classes:
        return {
            "type": "confusion_counts",
            "keyed_by": aggregation.keyed_by,
            "metric": aggregation.metric,
            **facts,
            "groups": rows,
        }
    if aggregation.counts_cells:
        rows = [_as_moments(row, aggregation.metric or "") for row in rows]
    kind: Row = {"nonnegative": nonnegative} if aggregation.is_loss else {"binary": True}
    kind = {"binary": False} if aggregation.log else kind
    kind |= {"controls": list(aggregation.control)} if aggregation.control else {}
    kind |= {"clustered": True} if aggregation.person else {}
    return {"type": "moments", "keyed_by": aggregation.keyed_by, **kind, **facts, "groups": rows}


def _account_for(rows: list[Row], aggregation: Aggregation) -> None:
    nonrespondents = sum(
        size_of(row) + row.get("omitted_rows", 0) + row.get("rows_without_controls", 0)
        for row in rows
        if not group_of(row)
    )
    if any(not group_of(row) for row in rows) and aggregation.keyed_by == "true_group":
        raise TableError(
            "{rows:,} rows have no group, but data keyed by true_group must be complete. If these people declined to"
            " answer, use `keyed_by=reported_group`.",
            rows=nonrespondents,
        )


def _as_moments(row: Row, metric: str) -> Row:
    """With many classes there is no confusion matrix, only right and wrong."""
    events = sum(row[cell] for cell in RATES[metric].events)
    keys = {name: value for name, value in row.items() if name not in CELLS}
    return keys | {"count": size_of(row), "sum_g": events, "sum_gg": events}
