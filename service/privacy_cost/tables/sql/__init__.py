"""The one definition of the aggregation, as SQL.

The table is scanned once, and grouped on its raw values (`scan`). Cleaning and classifying (`classes`) then work on
those few cells, so they cost nothing at any size, and `totals` adds them up. A row that cannot be read is counted in
`invalid_rows`, never dropped. Each step is written in DuckDB's dialect.
"""

from .query import DIALECTS, aggregation_sql

__all__ = ["DIALECTS", "aggregation_sql"]
