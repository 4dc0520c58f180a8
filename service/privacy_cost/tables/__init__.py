"""From a table of people to the aggregates that the service takes. No row leaves the machine it is on."""

from ..readers.errors import TableError, TableWarning
from .aggregation import Aggregation
from .files import aggregate_file
from .frames import aggregate_frame
from .spark import aggregate_spark
from .sql import aggregation_sql

__all__ = [
    "Aggregation",
    "TableError",
    "TableWarning",
    "aggregate_file",
    "aggregate_frame",
    "aggregate_spark",
    "aggregation_sql",
]
