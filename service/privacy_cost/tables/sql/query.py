"""The steps as one query, in any dialect."""

import re
from collections.abc import Mapping

from ..aggregation import Aggregation
from ..errors import TableError, optional_module
from .classes import class_steps
from .phrases import identifier
from .scan import Scan
from .totals import total_steps

DIALECTS = ("duckdb", "postgres", "spark", "bigquery", "snowflake")
# PostgreSQL has no TRY_CAST, and Snowflake's takes only text. There, text that is not a number stops the query.
_STRICT_CASTS = ("postgres", "snowflake")


def aggregation_sql(aggregation: Aggregation, table: str, dialect: str = "duckdb") -> str:
    """A query whose result rows are a population's `groups`. Dots in `table` separate its parts."""
    dialect = {"postgresql": "postgres"}.get(dialect.lower(), dialect.lower())
    if dialect not in DIALECTS:
        raise TableError(f"Unknown dialect '{dialect}'. Choose one of {', '.join(DIALECTS)}.")
    names = (*aggregation.columns, *table.split("."))
    if not all(names):
        raise TableError("A table's or a column's name is empty.")
    if dialect == "bigquery" and re.search(r"[`.\\\n]", "".join(names)):
        raise TableError("BigQuery allows no backtick, dot, backslash or line break in a name.")
    columns = {name: identifier(name) for name in aggregation.columns}
    cast = "CAST" if dialect in _STRICT_CASTS else "TRY_CAST"
    scan = Scan(aggregation, ".".join(map(identifier, table.split("."))), columns, cast)
    more, result = total_steps(aggregation)
    return translated(with_steps(scan.steps() | class_steps(aggregation) | more, result), dialect)


def with_steps(steps: Mapping[str, str], select: str) -> str:
    return "WITH " + ", ".join(f"{name} AS ({step})" for name, step in steps.items()) + f" {select}"


def translated(query: str, dialect: str) -> str:
    text: str = optional_module("sqlglot", "sql").transpile(query, read="duckdb", write=dialect, pretty=True)[0]
    if dialect == "spark" and "${" in text:
        raise TableError("Spark reads ${…} as a variable, even in quotes. Rename the column or value that holds it.")
    return text
