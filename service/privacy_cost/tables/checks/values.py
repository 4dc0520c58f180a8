"""Values that the options name, since a mistyped one would drop or misread rows in silence."""

from collections.abc import Iterator

from ...definitions.metrics import NO
from ...definitions.missing import looks_missing
from ...definitions.names import listed_titles
from ...definitions.numbers import canonical
from ...schemas.common import Notice, notice
from ..aggregation import Aggregation
from ..cells import Cells, Table, scan_of
from ..errors import TableError
from ..labels import unmatched
from ..sql.classes import text_roles
from ..sql.phrases import among, group_keys, holds_any, plain_key

_MOST_VALUES = 1000


def check_filters(table: Table, aggregation: Aggregation) -> Iterator[Notice]:
    """Before the cells are counted, since there may be none."""
    if not aggregation.where:
        return
    scan = scan_of(table.source, aggregation, table.engine.dialect)
    pairs = [(column, value) for column, values in aggregation.where.items() for value in values]
    conditions = ["TRUE", scan.kept, *(holds_any(scan.columns[column], [value]) for column, value in pairs)]
    counts = ", ".join(f"COUNT(CASE WHEN {test} THEN 1 END) AS count_{at}" for at, test in enumerate(conditions))
    lines, kept, *matches = table.engine.run(f"SELECT {counts} FROM {table.source}", 1)[0].values()
    for (column, value), count in zip(pairs, matches, strict=True):
        if count or not lines:
            continue
        content = f"CAST({scan.columns[column]} AS TEXT)"
        commonest = f"SELECT {content} AS content FROM {table.source} GROUP BY 1 ORDER BY COUNT(*) DESC, 1"
        held = [row["content"] or "" for row in table.engine.run(commonest, _MOST_VALUES)]
        found = unmatched("where", value, held, aggregation.where[column])
        if found.code == "unmatched_value":
            yield found
            continue
        if not kept:
            template = "`where` finds no row whose {column!r} is {value!r}. Its commonest values are {held}."
            raise TableError(template, column=column, value=value, held=listed_titles(held[:10]))
        yield notice("unused_option.where", column=column, value=value, held=listed_titles(held[:10]))
    if lines and not kept:
        raise TableError("No row meets every `where` at once.")
    yield notice("rows_kept", kept=kept, lines=lines)


def unmatched_values(cells: Cells) -> Iterator[Notice]:
    aggregation = cells.aggregation
    # Whether a code is among the groups depends on people's groups.
    if aggregation.missing and not aggregation.private_groups:
        keys = group_keys(aggregation)
        for value in _absent(cells, aggregation.missing, [plain_key(key) for key in keys]):
            yield unmatched("missing", value, _held(cells, keys), aggregation.missing)
    if aggregation.models:  # Their values are not kept, and one that no option names is refused.
        return
    roles = text_roles(aggregation)
    named = aggregation.positive + aggregation.negative + aggregation.missing_outcome
    for option, values in (("positive", aggregation.positive), ("negative", aggregation.negative)):
        for value in _absent(cells, values, roles):
            yield unmatched(option, value, _held(cells, roles), named)
    # A numeric column's codes are left out in the scan, and are no longer among the cells' values.
    if aggregation.missing_outcome and not cells.ask(f"SELECT 1 AS found FROM {cells.name} WHERE omitted > 0"):
        for value in _absent(cells, aggregation.missing_outcome, roles) if roles else aggregation.missing_outcome:
            yield notice("unused_option.value", option="missing_outcome", value=value)


def _absent(cells: Cells, values: list[str], columns: list[str]) -> list[str]:
    """The values that none of these cleaned columns holds."""
    if not (values and columns):
        return []
    tests = [" OR ".join(among(f"COALESCE({column}, '')", [value]) for column in columns) for value in values]
    fields = ", ".join(f"MAX(CASE WHEN {test} THEN 1 ELSE 0 END) AS match_{at}" for at, test in enumerate(tests))
    (matches,) = cells.ask(f"SELECT {fields} FROM pc_text")
    return [value for value, matched in zip(values, matches.values(), strict=True) if not matched]


def _held(cells: Cells, columns: list[str]) -> list[str]:
    queries = (f"SELECT DISTINCT {column} AS content FROM pc_text ORDER BY 1" for column in columns)
    return [row["content"] for query in queries for row in cells.ask(query, _MOST_VALUES) if row["content"]]


def doubtful_options(cells: Cells) -> Iterator[Notice]:
    aggregation = cells.aggregation
    if aggregation.count and aggregation.is_loss:
        yield notice("value_for_everyone")
    if aggregation.missing_proxy:
        (found,) = cells.ask(f"SELECT SUM(unusable_rows) AS unusable FROM {cells.name}")
        yield notice("unusable_proxy", rows=int(found["unusable"]), lines=cells.line_count)
    positive_is_a_no = not set(NO).isdisjoint(map(canonical, aggregation.positive))
    if aggregation.threshold is not None and not aggregation.below and positive_is_a_no:
        yield notice("label_only")
    for value in filter(looks_missing, aggregation.negative):
        yield notice("counted_as_no", value=value)
