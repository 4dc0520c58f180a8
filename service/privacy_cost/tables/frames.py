"""pandas and Polars data frames."""

from typing import Any

from .aggregation import Aggregation
from .cells import MOST_LINES_OF_COUNTS, Table, aliases, unused_aliases
from .checks.unused_columns import watched_columns
from .engine import frame_connection
from .errors import TableError, naming_engine_errors, optional_module
from .formats.headers import find_columns, unlike_twins
from .numbers import with_plain_numbers
from .populations import read_columns
from .rows import Reading


def read_frame(frame: Any, aggregation: Aggregation) -> Reading:
    arrow = optional_module("pyarrow", "frames")
    is_pandas = hasattr(frame, "iloc") and hasattr(frame, "columns")
    if not (is_pandas or hasattr(frame, "collect_schema")):
        raise TableError(
            "Expected a pandas or Polars frame, and got {kind}. For Spark, use aggregate_spark.",
            kind=type(frame).__name__,
        )
    titles = [str(name) for name in frame.columns] if is_pandas else frame.collect_schema().names()
    found = find_columns(aggregation.columns, titles)
    read = _pandas_columns if is_pandas else _polars_columns
    columns = read(frame, sorted({at for twins in found for at in twins}))
    for name, (first, *twins) in zip(aggregation.columns, found, strict=True):
        if not all(columns[first].equals(columns[twin]) for twin in twins):
            raise unlike_twins(name, 1 + len(twins))
    chosen = {alias: columns[first] for alias, (first, *_) in zip(aliases(aggregation).values(), found, strict=True)}
    is_small = len(columns[found[0][0]]) <= MOST_LINES_OF_COUNTS or bool(aggregation.where)
    watched = {titles[at]: at for at in watched_columns(titles, aggregation, is_small)}
    unused = unused_aliases(watched)
    for title, values in zip(watched, read(frame, list(watched.values())).values(), strict=True):
        if arrow.types.is_primitive(values.type) or "string" in str(values.type) or arrow.types.is_decimal(values.type):
            chosen[unused[title]] = values
        else:  # It is neither a count nor an identifier, and DuckDB may not take its type.
            del unused[title]
    with naming_engine_errors("The frame"), frame_connection() as engine:
        engine.prepare_for(aggregation)
        engine.database.register("frame_rows", arrow.table(chosen))
        plain = with_plain_numbers(engine.database, "frame_rows", aggregation)
        return read_columns(Table(plain, titles, engine, unused), aggregation)


def _pandas_columns(frame: Any, positions: list[int]) -> dict[int, Any]:
    """Arrow's columns are scanned in place and in parallel; DuckDB would turn pandas's strings into objects."""
    return {at: _pandas_as_arrow(frame.iloc[:, at]) for at in positions}


def _polars_columns(frame: Any, positions: list[int]) -> dict[int, Any]:
    if not positions:
        return {}
    selected = frame.lazy().select(optional_module("polars", "frames").nth(positions)).collect()
    return dict(zip(positions, map(_polars_as_arrow, selected), strict=True))


def _polars_as_arrow(values: Any) -> Any:
    """DuckDB takes none of these types from Arrow. Through text, a Float16 0.7 stays 0.7."""
    polars = optional_module("polars", "frames")
    kind = str(values.dtype)
    if kind == "Float16":
        values = polars.Series(values.to_numpy().astype(str)).cast(polars.Float64).fill_nan(None)
    elif kind in ("Int128", "UInt128", "Object"):
        values = polars.Series([None if value is None else str(value) for value in values], dtype=polars.String)
    return values.to_frame().to_arrow().column(0)


def _pandas_as_arrow(values: Any) -> Any:
    arrow = optional_module("pyarrow", "frames")
    if values.dtype == "float16":  # Widened as it is, 0.7 would be 0.7002.
        values = values.astype(str).astype(float)
    # Arrow would give a period's number, and an interval's two ends.
    if str(getattr(values.dtype, "categories", values).dtype).startswith(("period", "interval")):
        values = values.astype("string")
    try:
        return arrow.array(values, from_pandas=True)
    except (arrow.ArrowException, OverflowError, TypeError):  # Mixed types, such as names with -1 for "missing".
        return arrow.array(values.astype("string"), from_pandas=True)
