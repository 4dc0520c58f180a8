"""pandas, Polars and Spark data frames."""

import uuid
from typing import Any

from .aggregation import Aggregation, find_columns
from .engine import VIEW, aggregate_view, connection
from .errors import TableError, optional_module
from .results import Row, aliases, population_from


def aggregate_frame(frame: Any, aggregation: Aggregation) -> Row:
    """A pandas or Polars frame as a `population`."""
    optional_module("pyarrow", "frames")
    if hasattr(frame, "iloc"):
        positions = find_columns(aggregation.columns, [str(name) for name in frame.columns])
        chosen = frame.iloc[:, positions].set_axis(aliases(aggregation), axis=1)
        # Arrow's columns are scanned in place and in parallel; DuckDB would turn pandas's strings into objects.
        chosen = _as_arrow(chosen)
    elif hasattr(frame, "collect_schema"):
        positions = find_columns(aggregation.columns, frame.collect_schema().names())
        nth = optional_module("polars", "frames").nth
        picks = [nth(position).alias(alias) for position, alias in zip(positions, aliases(aggregation), strict=True)]
        chosen = frame.lazy().select(picks).collect().to_arrow()
    else:
        raise TableError(
            f"Expected a pandas or Polars frame, not a {type(frame).__name__}. For Spark, use aggregate_spark."
        )
    with connection("frames") as database:
        database.register(VIEW, chosen)
        try:
            return aggregate_view(database, aggregation)
        except optional_module("duckdb", "frames").ConversionException as error:
            raise TableError(f"A weight, value or score is not a number: {str(error).splitlines()[0]}") from None


def _as_arrow(frame: Any) -> Any:
    arrow = optional_module("pyarrow", "frames")

    def column(values: Any) -> Any:
        try:
            return arrow.array(values, from_pandas=True)
        except (arrow.ArrowInvalid, arrow.ArrowTypeError):  # Mixed types, such as names with -1 for "missing".
            return arrow.array(values.astype("string"), from_pandas=True)

    return arrow.table({name: column(frame[name]) for name in frame.columns})


def aggregate_spark(frame: Any, aggregation: Aggregation) -> Row:
    """A Spark DataFrame as a `population`. The cluster does the work; only the aggregates reach the driver."""
    positions = find_columns(aggregation.columns, frame.columns)
    numbered = frame.toDF(*(f"position_{index}" for index in range(len(frame.columns))))
    chosen = numbered.select(*(f"position_{index}" for index in positions)).toDF(*aliases(aggregation))
    session, view = frame.sparkSession, f"pc_{uuid.uuid4().hex}"
    chosen.createTempView(view)

    def run(query: str, most: int) -> list[Row]:
        return [row.asDict() for row in session.sql(query).limit(most).collect()]

    try:
        return population_from(aggregation, run, view, "spark")
    finally:
        session.catalog.dropTempView(view)
