"""What `where` keeps, since a mistyped value would drop rows in silence."""

from collections.abc import Iterator

from ..definitions.names import listed_titles
from ..schemas.common import Notice, notice, wording_of
from .aggregation import Aggregation
from .cells import Table, scan_of
from .errors import TableError
from .sql.phrases import holds_any


def check_filters(table: Table, aggregation: Aggregation) -> Iterator[Notice]:
    if not aggregation.where:
        return
    scan = scan_of(table.source, aggregation, table.engine.dialect)
    pairs = [(column, value) for column, values in aggregation.where.items() for value in values]
    conditions = ["TRUE", scan.kept, *(holds_any(scan.columns[column], [value]) for column, value in pairs)]
    counts = ", ".join(f"COUNT(CASE WHEN {one} THEN 1 END) AS count_{at}" for at, one in enumerate(conditions))
    lines, kept, *matches = table.engine.run(f"SELECT {counts} FROM {table.source}", 1)[0].values()
    for column, value in (pair for pair, count in zip(pairs, matches, strict=True) if lines and not count):
        content = f"CAST({scan.columns[column]} AS TEXT)"
        commonest = f"SELECT {content} AS content FROM {table.source} GROUP BY 1 ORDER BY COUNT(*) DESC, 1"
        held = listed_titles([row["content"] or "" for row in table.engine.run(commonest, 10)])
        unmatched = notice("unmatched_value", column=column, value=value, held=held)
        if not kept:
            raise TableError(wording_of(unmatched))
        yield unmatched
    if lines and not kept:
        raise TableError("No row meets every `where` at once.")
    yield notice("rows_kept", kept=kept, lines=lines)
