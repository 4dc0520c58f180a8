"""The steps as one query, in any dialect."""

import re
from collections.abc import Mapping

from ..aggregation import Aggregation
from ..errors import TableError, optional_module
from .classes import class_steps
from .dialects import BY_NAME
from .phrases import identifier
from .scan import Scan
from .totals import total_steps

DIALECTS = tuple(BY_NAME)
_PLACE = "pc_your_source"
_ROOM_FOR_THE_SOURCE = 4000


def aggregation_sql(aggregation: Aggregation, table: str, dialect: str = "duckdb", *, verbatim: bool = False) -> str:
    """A query whose result rows are a population's `groups`. Dots in `table` separate its parts.

    With `verbatim`, `table` is SQL of your own and goes in as it is: a subquery, or a dbt `ref`.
    """
    dialect = {"postgresql": "postgres"}.get(dialect.lower(), dialect.lower())
    if dialect not in DIALECTS:
        raise TableError(
            "Unknown dialect '{dialect}'. Choose one of {dialects}.", dialect=dialect, dialects=", ".join(DIALECTS)
        )
    parts = [_PLACE] if verbatim else table.split(".")
    if not all((table.strip(), *aggregation.columns, *parts)):
        raise TableError("A table's or a column's name is empty.")
    if not verbatim and re.match(r"\s*(\{\{|\(?\s*(select|with)\s)", table, re.IGNORECASE):
        raise TableError("`table` is a name. Give a subquery or a dbt ref as `from`.")
    if dialect == "bigquery" and re.search(r"[`.\\\n]", "".join([*aggregation.columns, *parts])):
        raise TableError("BigQuery allows no backtick, dot, backslash or line break in a name.")
    # Under a name of its own, the table can't be mistaken for a column, nor a column for one of the query's.
    columns = {name: f"pc_table.{identifier(name)}" for name in aggregation.columns}
    source = _PLACE if verbatim else ".".join(map(identifier, parts))
    scan = Scan(aggregation, f"{source} AS pc_table", columns, BY_NAME[dialect])
    more, result = total_steps(aggregation, BY_NAME[dialect])
    query = _within_the_limit(with_steps(scan.steps() | class_steps(aggregation) | more, result), dialect)
    return (_with_source(query, table) if verbatim else query) + BY_NAME[dialect].ending


def _within_the_limit(query: str, dialect: str) -> str:
    """It is laid out for a reader if there is room."""
    limit = BY_NAME[dialect].longest_query
    for pretty in (True, False):
        text = translated(query, dialect, pretty)
        size = len(text.encode())
        if limit is None or size < limit - _ROOM_FOR_THE_SOURCE:
            return text
    raise TableError(
        "This query would have {size:,} bytes, and {dialect} takes {limit:,}. Give fewer of `control`, or"
        " `linear=True`.",
        size=size,
        dialect=dialect,
        limit=limit,
    )


def _with_source(query: str, source: str) -> str:
    if query.count(_PLACE) > 1 + ("pc_centres AS" in query) or ("{{" in source and re.search(r"\{[{%#]", query)):
        raise TableError("A column's name or a value would be read as part of the template. Rename it.")
    source = source.strip().rstrip(";")
    is_query = re.match(r"(select|with|from)\s", source, re.IGNORECASE)
    return query.replace(_PLACE, f"(\n{source}\n  )" if is_query else source)


def with_steps(steps: Mapping[str, str], select: str) -> str:
    return "WITH " + ", ".join(f"{name} AS ({step})" for name, step in steps.items()) + f" {select}"


def translated(query: str, dialect: str, pretty: bool = True) -> str:
    text: str = optional_module("sqlglot", "sql").transpile(query, read="duckdb", write=dialect, pretty=pretty)[0]
    if dialect in ("spark", "databricks") and "${" in text:
        raise TableError("Spark reads ${…} as a variable, even in quotes. Rename the column or value that holds it.")
    return text
