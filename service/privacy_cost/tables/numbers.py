"""Numbers in text, whose decimal mark is decided for a whole column and never guessed."""

from typing import TYPE_CHECKING

from .engine import literal
from .errors import TableError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_SPACES = " '’\u00a0\u202f"


def _pattern(mark: str) -> str:
    separators = ("," if mark == "." else ".") + _SPACES
    return literal(f"[+-]?([0-9]*|[1-9][0-9]{{0,2}}([{separators}][0-9]{{3}})+)([{mark}][0-9]*)?([eE][+-]?[0-9]+)?")


def number_expression(
    database: "DuckDBPyConnection", source: str, column: str, name: str, decimal: str | None, usual: str | None
) -> str:
    """SQL for `column` as a number. `usual` is the mark to assume where the values fit both."""
    text = f"replace(trim({column}), '−', '-')"
    point, comma = (f"regexp_full_match({text}, {_pattern(mark)})" for mark in ".,")
    if decimal is None and usual == ".":
        unusual = f"SELECT 1 FROM {source} WHERE {column} <> '' AND TRY_CAST({column} AS DOUBLE) IS NULL LIMIT 1"
        if not database.execute(unusual).fetchall():
            return f"TRY_CAST({column} AS DOUBLE)"
    ((only_point, only_comma, either, neither),) = database.execute(
        f"SELECT min({text}) FILTER ({point} AND NOT {comma}), min({text}) FILTER ({comma} AND NOT {point}), "
        f"min({text}) FILTER ({point} AND {comma} AND regexp_matches({text}, '[.,]')), "
        f"min({text}) FILTER (NOT {point} AND NOT {comma}) FROM {source}"
    ).fetchall()
    if neither is not None:
        raise TableError(
            f"Column {name!r} holds {neither[:40]!r}, which is not a plain number. Mend or remove those rows."
        )
    if decimal is None and either is not None and only_point is None and only_comma is None:
        raise TableError(
            f"In column {name!r}, {either!r} could be a decimal or thousands. Give --decimal . or --decimal ,"
        )
    mark = decimal or ("," if only_comma is not None else ".")
    if (stray := only_point if mark == "," else only_comma) is not None:
        raise TableError(
            f"Column {name!r} holds {stray!r}, though its decimal mark is {mark!r}. Use one mark throughout."
        )
    digits = f"regexp_replace({text}, {literal('[' + ',.'.replace(mark, '') + _SPACES + ']')}, '', 'g')"
    return f"TRY_CAST(replace({digits}, ',', '.') AS DOUBLE)"
