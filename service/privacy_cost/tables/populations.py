"""From a table's columns in an engine to its reading, the same for every engine."""

from collections.abc import Iterator, Sequence

from ..definitions.metrics import CELLS, RATES
from ..definitions.missing import is_non_answer
from ..definitions.names import spelling_key
from ..schemas.common import Notice, notice
from ..schemas.fields import MAX_REPORT_ROWS
from .aggregation import Aggregation
from .cells import Cells, Table
from .checks import check_cells
from .checks.groups import refuse_misread_groups, refuse_unique_factors
from .checks.values import check_filters
from .diagnosis import why_unreadable
from .errors import TableError, accepted_among, settled
from .labels import LabelRules, clean_labels, labels_to_keep
from .rows import Json, Reading, Row, group_of, omitted_row_warnings, size_of, values_of
from .sql.phrases import sampling_keys
from .totals import find_totals


def read_columns(table: Table, aggregation: Aggregation) -> Reading:
    if aggregation.keyed_by is None:
        raise TableError(
            "Give `keyed_by`: true_group for complete data, or reported_group for privatized or incomplete data."
        )
    warnings = settled(aggregation.title_warnings(), aggregation.accept)
    warnings += settled(table.warnings, aggregation.accept)
    warnings += settled(check_filters(table, aggregation), aggregation.accept)
    refuse_unique_factors(table, aggregation)
    if aggregation.control and not aggregation.linear:
        from .trees import with_tree  # numpy and scikit-learn are slow to import.

        aggregation = with_tree(table, aggregation)
    cells = Cells.of(table, aggregation)
    if not cells.line_count:
        raise TableError("The table has no rows.")
    warnings += settled(check_cells(cells), aggregation.accept)
    cells, rows = _readable_rows(cells)
    median = _median(cells) if aggregation.threshold == "median" else None
    facts = _facts(rows, cells) | {"columns": aggregation.column_names(median)}

    clean, of_labels = clean_labels(rows, _label_rules(aggregation))
    rows = sorted(clean, key=_order)
    refuse_misread_groups(rows, cells)
    warnings += [*of_labels, *omitted_row_warnings(rows), *_group_warnings(rows, aggregation)]
    if facts["type"] == "moments" and aggregation.counts_cells:
        rows = [_as_moments(row, aggregation.metric or "") for row in rows]

    # The service applies the same rules on labels, and must know what the reader did.
    known = {
        "keep_group": labels_to_keep(rows, aggregation.keep_group),
        "no_totals": not aggregation.count and any(find_totals(rows)),
        "accepted": accepted_among(warnings),
    }
    population = facts | {field: value for field, value in known.items() if value} | {"groups": rows}
    return Reading(population, warnings, median, aggregation.tree)


def _readable_rows(cells: Cells) -> tuple[Cells, list[Row]]:
    """A row with a count, no group and no outcome is the people of whom nothing is known."""
    rows = _rows(cells)
    unreadable = [row for row in rows if row.pop("invalid_rows")]
    if not unreadable:
        return cells, rows
    aggregation = cells.aggregation
    if aggregation.count and not any(map(_has_group, unreadable)):
        lenient = aggregation.model_copy(update={"missing_outcome": [*aggregation.missing_outcome, ""]})
        again = Cells.of(cells.table, lenient)
        rows = _rows(again)
        if not sum(row.pop("invalid_rows") for row in rows):
            return again, rows
        cells = again
    raise TableError(why_unreadable(cells))


def _has_group(row: Row) -> bool:
    return bool(group_of(row)) and not any(map(is_non_answer, values_of(row)))


def _rows(cells: Cells) -> list[Row]:
    aggregation = cells.aggregation
    rows = cells.totals(MAX_REPORT_ROWS + 1)
    if len(rows) <= MAX_REPORT_ROWS:
        return [
            row | {"values": [value or None for value in row["values"]]} if row.get("values") else row for row in rows
        ]
    what = "groups"
    if aggregation.period:
        what = "combinations of group and period"
    elif sampling_keys(aggregation):
        what = "combinations of group, proxy cell and chance to ask"
    elif aggregation.segments:
        what = "combinations of group and segment"
    template = "There are more than {limit:,} {what}. Check that no column holds an id, or use `bands`."
    raise TableError(template, limit=MAX_REPORT_ROWS, what=what)


def _facts(rows: list[Row], cells: Cells) -> Json:
    """The population's fields other than its rows, from which this takes those that the query repeats in each."""
    aggregation = cells.aggregation
    facts: Json = {"type": "moments", "keyed_by": aggregation.keyed_by}
    if aggregation.models:
        facts |= {"type": "model_counts", "metric": aggregation.metric}
        facts |= {key: row.pop(key) for row in rows for key in ("models", "baseline") if key in row}
    elif aggregation.is_score:
        facts["type"] = "score_counts"
    elif aggregation.counts_cells and not _has_many_classes(cells):
        facts |= {"type": "confusion_counts", "metric": aggregation.metric}
    elif aggregation.is_loss:
        negative_rows = sum(row.pop("negative_rows") for row in rows)
        facts |= {"binary": False} if aggregation.log else {"nonnegative": not negative_rows}
    else:
        facts["binary"] = True
    if aggregation.control:
        facts["controls"] = aggregation.control
    if aggregation.person and not aggregation.control:
        facts["clustered"] = True
    if aggregation.proxy:
        facts["proxy_groups"] = list(aggregation.proxy)
    return facts


def _has_many_classes(cells: Cells) -> bool:
    return cells.aggregation.any_classes and bool(
        cells.ask("SELECT MAX(many_classes) AS many FROM pc_classes")[0]["many"]
    )


def _label_rules(aggregation: Aggregation) -> LabelRules:
    return LabelRules(
        real_groups=aggregation.keep_group,
        accept=aggregation.accept,
        columns=aggregation.group,
        may_hold_totals=bool(aggregation.count),
        removes_totals=aggregation.threshold != "median" and not aggregation.proxy,
        looks_for_subtotals=True,
        private_groups=aggregation.private_groups,
    )


def _order(row: Row) -> tuple[object, ...]:
    """Within a segment, the people who have no group come last."""
    names = values_of(row)
    sampling = (tuple(row.get("proxy") or ()), row.get("ask_chance"))
    slices = (row.get("segment"), row.get("stratum"), row.get("leaf"))
    return (*slices, not names, not all(names), names, *sampling, row.get("period") or "", row.get("score"))


def _group_warnings(rows: Sequence[Row], aggregation: Aggregation) -> Iterator[Notice]:
    nonrespondents = sum(size_of(row) for row in rows if not group_of(row))
    partial = sum(size_of(row) for row in rows if values_of(row) and not group_of(row))
    if nonrespondents and aggregation.group:
        yield notice("no_group.partial" if partial else "no_group", rows=nonrespondents, partial=partial)
    found = set(map(spelling_key, labels_to_keep(rows, aggregation.keep_group)))
    for value in aggregation.keep_group:
        if value and spelling_key(value) not in found and not aggregation.bands:
            yield notice("unused_option.value", option="keep_group", value=value)


def _median(cells: Cells) -> float:
    # The levels start from the positive side, which is the low one only with `below`.
    first = "MIN" if cells.aggregation.below else "MAX"
    near = f"{first}(CASE WHEN 2 * reached >= scored THEN score_level END)"
    far = f"{first}(CASE WHEN 2 * reached > scored THEN score_level END)"
    (found,) = cells.ask(f"SELECT COALESCE(({near} + {far}) / 2, 0) AS middle FROM pc_levels")
    return float(found["middle"])


def _as_moments(row: Row, metric: str) -> Row:
    """With many classes there is no confusion matrix, only right and wrong."""
    events = sum(row[cell] for cell in RATES[metric].events)
    keys = {name: value for name, value in row.items() if name not in CELLS}
    return keys | {"count": size_of(row), "sum_g": events, "sum_gg": events}
