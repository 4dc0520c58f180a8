"""pandas and Polars data frames."""

from typing import Any

from .aggregation import Aggregation
from .cells import Table, aliases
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
            "Expected a pandas or Polars frame, not a {kind}. For Spark, use aggregate_spark.",
            kind=type(frame).__name__,
        )
    titles = [str(name) for name in frame.columns] if is_pandas else frame.collect_schema().names()
    found = find_columns(aggregation.columns, titles)
    positions = sorted({at for twins in found for at in twins})
    # Arrow's columns are scanned in place and in parallel; DuckDB would turn pandas's strings into objects.
    if is_pandas:
        columns = {at: _pandas_as_arrow(frame.iloc[:, at]) for at in positions}
    else:
        selected = frame.lazy().select(optional_module("polars", "frames").nth(positions)).collect()
        columns = dict(zip(positions, map(_polars_as_arrow, selected), strict=True))
    for name, (first, *twins) in zip(aggregation.columns, found, strict=True):
        if not all(columns[first].equals(columns[twin]) for twin in twins):
            raise unlike_twins(name, 1 + len(twins))
    chosen = arrow.table([columns[first] for first, *_ in found], names=list(aliases(aggregation)))
    with naming_engine_errors("The frame"), frame_connection() as engine:
        engine.prepare_for(aggregation)
        engine.database.register("frame_rows", chosen)
        kinds = zip(aggregation.columns, engine.database.table("frame_rows").types, strict=True)
        plain = with_plain_numbers(
            engine.database, "frame_rows", aggregation, {name for name, kind in kinds if str(kind) != "VARCHAR"}
        )
        return read_columns(Table(f"({plain})", titles, engine), aggregation)


def _polars_as_arrow(values: Any) -> Any:
    """DuckDB takes none of these types from Arrow. Through text, a Float16 0.7 stays 0.7."""
    polars, kind = optional_module("polars", "frames"), str(values.dtype)
    if kind == "Float16":
        values = polars.Series(values.to_numpy().astype(str)).cast(polars.Float64).fill_nan(None)
    elif kind in ("Int128", "UInt128", "Object"):
        values = polars.Series([None if one is None else str(one) for one in values], dtype=polars.String)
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
    except (arrow.ArrowException, OverflowError):  # Mixed types, such as names with -1 for "missing".
        return arrow.array(values.astype("string"), from_pandas=True)
