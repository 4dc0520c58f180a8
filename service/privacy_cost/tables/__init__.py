"""From anything that holds rows to the aggregates that the service takes. No row leaves the machine it is on.

A table takes one road. It is opened (`formats`, `files`, `frames`, `spark`), its equal cells are counted (`sql`), and
those few cells are checked (`checks`) and their labels cleaned (`labels`). A query's result joins at that last step
(`counts`). The end is a `Reading`: a population with its warnings.
"""

from typing import TYPE_CHECKING, Any

from ..lazy import exported
from .errors import TableError, TableWarning

if TYPE_CHECKING:
    from .reading import Aggregation, aggregate_file, aggregate_frame, aggregate_spark, aggregation_sql

__all__ = [
    "Aggregation",
    "TableError",
    "TableWarning",
    "aggregate_file",
    "aggregate_frame",
    "aggregate_spark",
    "aggregation_sql",
]


def __getattr__(name: str) -> Any:
    """The service needs only the rules on labels, and so starts without the readers."""
    return exported(__name__, name, dict.fromkeys(__all__, "reading"))
