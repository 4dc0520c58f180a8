"""pandas and Polars data frames."""

from typing import Any

from .aggregation import Aggregation
from .cells import Row, aliases
from .columns import check_unused, find_columns, unlike_twins
from .engine import frame_connection
from .errors import TableError, optional_module
from .numbers import with_plain_numbers
from .populations import population_from


def aggregate_frame(frame: Any, aggregation: Aggregation) -> Row:
    """A pandas or Polars frame as a `population`."""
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
        columns = {at: _as_arrow(frame.iloc[:, at]) for at in positions}
    else:
        nth = optional_module("polars", "frames").nth
        columns = dict(zip(positions, frame.lazy().select(nth(positions)).collect().to_arrow().columns, strict=True))
    for name, (first, *twins) in zip(aggregation.columns, found, strict=True):
        if not all(columns[first].equals(columns[twin]) for twin in twins):
            raise unlike_twins(name, 1 + len(twins))
    chosen = arrow.table([columns[first] for first, *_ in found], names=list(aliases(aggregation)))
    with frame_connection() as engine:
        engine.prepare_for(aggregation)
        engine.database.register("frame_rows", chosen)
        kinds = zip(aggregation.columns, engine.database.table("frame_rows").types, strict=True)
        plain = with_plain_numbers(
            engine.database, "frame_rows", aggregation, {name for name, kind in kinds if str(kind) != "VARCHAR"}
        )
        population = population_from(f"({plain})", aggregation, engine)
    check_unused(aggregation, titles)
    return population


def _as_arrow(values: Any) -> Any:
    arrow = optional_module("pyarrow", "frames")
    if values.dtype == "float16":  # Widened as it is, 0.7 would be 0.7002.
        values = values.astype(str).astype(float)
    try:
        return arrow.array(values, from_pandas=True)
    except (arrow.ArrowInvalid, arrow.ArrowTypeError):  # Mixed types, such as names with -1 for "missing".
        return arrow.array(values.astype("string"), from_pandas=True)
