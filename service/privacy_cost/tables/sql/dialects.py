"""What sqlglot can't translate, since the query must work whatever a column's type is.

Each phrase is in DuckDB's grammar, with `{0}` for the column.
"""

from typing import NamedTuple

_TEXT = "CAST({0} AS TEXT)"
_BOOLEAN_AS_DIGIT = f"REPLACE(REPLACE(LOWER({_TEXT}), 'true', '1'), 'false', '0')"


class Dialect(NamedTuple):
    number: str = "TRY_CAST({0} AS DOUBLE)"
    """A cell as a number, or as NULL if the engine can do that."""
    printable: str = "{0}"
    """A cell that may be a boolean, as something that can be cast to text."""
    utc_text: str = _TEXT
    """A cell as text, and an instant as it is written in UTC."""
    is_date: str = f"REGEXP_MATCHES({_TEXT}, '^[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]')"
    """Whether a cell is a date or an instant."""
    ending: str = ""
    fence: str = ""
    """What ends a step that the planner must not copy into each of the many products that use its columns."""
    underflow_fails: bool = False
    """Whether a product that is too small for a double is an error, and not 0."""
    longest_array: int | None = None
    """The most elements that one array constructor takes."""
    longest_query: int | None = None
    """In bytes."""


def _in_utc(is_instant: str, converted: str) -> str:
    return f"CASE WHEN {is_instant} THEN CAST({converted} AS TEXT) ELSE {_TEXT} END"


_AT_UTC = f"CAST({_TEXT} AS TIMESTAMPTZ) AT TIME ZONE 'UTC'"
# Where a query can't ask for a column's type, an instant is known by the offset that it is printed with.
_BY_OFFSET = _in_utc(f"REGEXP_MATCHES({_TEXT}, '^[0-9-]+ [0-9:.]+ ?[+-][0-9:]+$')", _AT_UTC)
_SPARK = Dialect(
    utc_text=_in_utc(
        "TYPEOF({0}) = 'timestamp'",
        f"DATE_FROM_UNIX_DATE(CAST(FLOOR(UNIX_SECONDS(TRY_CAST({_TEXT} AS TIMESTAMPTZ)) / 86400) AS INT))",
    )
)
_TRINO = Dialect(
    utc_text=_in_utc(
        "TYPEOF({0}) LIKE 'timestamp% with time zone'", f"CAST({_TEXT} AS TIMESTAMPTZ(6)) AT TIME ZONE 'UTC'"
    ),
    longest_array=254,
)
# Redshift casts a boolean neither to text nor to a double, but casts it to SUPER, which knows its own type.
_SUPER = "CAST({0} AS SUPER)"

# DuckDB 1.4.0 casts a wide decimal such as 0.2 to a double just under it, and its text exactly.
_DUCKDB_NUMBER = (
    f"CASE WHEN TYPEOF({{0}}) LIKE 'DECIMAL%' THEN TRY_CAST({_TEXT} AS DOUBLE) ELSE TRY_CAST({{0}} AS DOUBLE) END"
)

EMBEDDED = Dialect(_DUCKDB_NUMBER, is_date="(TYPEOF({0}) = 'DATE' OR TYPEOF({0}) LIKE 'TIMESTAMP%')")
"""Our own DuckDB, whose time zone is UTC."""
BY_NAME = {
    "duckdb": Dialect(_DUCKDB_NUMBER, utc_text=_in_utc("TYPEOF({0}) = 'TIMESTAMP WITH TIME ZONE'", _AT_UTC)),
    "postgres": Dialect(
        f"CAST({_BOOLEAN_AS_DIGIT} AS DOUBLE)",
        utc_text=_in_utc("CAST(PG_TYPEOF({0}) AS TEXT) = 'timestamp with time zone'", _AT_UTC),
        fence=" OFFSET 0",
        underflow_fails=True,
    ),
    "spark": _SPARK,
    "databricks": _SPARK,
    "bigquery": Dialect(f"TRY_CAST({_BOOLEAN_AS_DIGIT} AS DOUBLE)"),
    "snowflake": Dialect("TO_DOUBLE(TO_VARIANT({0}))", utc_text=_BY_OFFSET),
    "redshift": Dialect(
        f"CASE WHEN IS_BOOLEAN({_SUPER}) THEN CAST(CAST(CAST({_SUPER} AS BOOLEAN) AS INT) AS DOUBLE)"
        f" WHEN IS_VARCHAR({_SUPER}) THEN CAST(CAST({_SUPER} AS TEXT) AS DOUBLE) ELSE CAST({_SUPER} AS DOUBLE) END",
        f"CASE WHEN IS_BOOLEAN({_SUPER}) THEN JSON_SERIALIZE({_SUPER}) ELSE CAST({_SUPER} AS TEXT) END",
        _BY_OFFSET,
        underflow_fails=True,
    ),
    "trino": _TRINO,
    "athena": _TRINO._replace(longest_query=262_144),
    "clickhouse": Dialect(
        f"toFloat64OrNull({_BOOLEAN_AS_DIGIT})",
        utc_text=_in_utc("toTypeName({0}) LIKE '%DateTime%'", "accurateCastOrNull({0}, 'DateTime(''UTC'')')"),
        # It would read a column as the alias that has its name, and fill an outer join with zeros.
        ending="\nSETTINGS prefer_column_name_to_alias = 1, join_use_nulls = 1",
        longest_query=262_144,
    ),
}
