"""Spark data frames."""

import uuid
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any, ClassVar

from .aggregation import Aggregation
from .cells import Table, aliases, unused_aliases
from .checks.unused_columns import watched_columns
from .errors import optional_module
from .formats.headers import find_columns, unlike_twins
from .numbers import LIKE_THOUSANDS, ambiguous
from .populations import read_columns
from .rows import Reading, Row
from .sql.dialects import BY_NAME, Dialect
from .sql.query import translated


def read_spark(frame: Any, aggregation: Aggregation) -> Reading:
    found = find_columns(aggregation.columns, frame.columns)
    numbered = frame.toDF(*(f"position_{index}" for index in range(len(frame.columns))))
    for name, (first, *twins) in zip(aggregation.columns, found, strict=True):
        column = numbered[first]
        if any(numbered.where(~column.eqNullSafe(numbered[twin])).take(1) for twin in twins):
            raise unlike_twins(name, 1 + len(twins))
        if name in aggregation.numeric_columns and numbered.dtypes[first][1] == "string":
            unsure = column.rlike(f"^{LIKE_THOUSANDS}$")
            has_decimal_points = numbered.where(column.contains(".") & ~unsure).take(1)
            rows = [] if has_decimal_points else numbered.where(unsure).take(1)
            if rows:
                raise ambiguous(name, rows[0][first], "Cast the column to a number first.")
    watched = {frame.columns[at]: at for at in watched_columns(frame.columns, aggregation, is_small=True)}
    unused = unused_aliases(watched)
    positions = [*(first for first, *_ in found), *watched.values()]
    chosen = numbered.select(*(f"position_{at}" for at in positions))
    with ExitStack() as views:
        engine = _Spark(frame.sparkSession, views)
        source = engine.view_of(chosen.toDF(*aliases(aggregation).values(), *unused.values()))
        return read_columns(Table(source, frame.columns, engine, unused), aggregation)


@dataclass(frozen=True)
class _Spark:
    session: Any
    views: ExitStack
    dialect: ClassVar[Dialect] = BY_NAME["spark"]
    keeps_order: ClassVar[bool] = False

    def view_of(self, frame: Any) -> str:
        name = f"privacy_cost_{uuid.uuid4().hex}"
        frame.createTempView(name)
        self.views.callback(self.session.catalog.dropTempView, name)
        return name

    def keep(self, query: str) -> str:
        cells = self.session.sql(translated(query, "spark"))
        # Databricks serverless has no cache, so there each question scans again. Dropping a view frees its cache.
        with suppress(optional_module("pyspark.errors", "spark").PySparkException):
            cells = cells.cache()
        return self.view_of(cells)

    def run(self, query: str, most: int) -> list[Row]:
        return [row.asDict() for row in self.session.sql(translated(query, "spark")).limit(most).collect()]

    scan = run
