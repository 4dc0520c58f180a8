"""Numbers in text, whose decimal mark is decided for a whole column and never guessed."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from ..definitions.messages import Message
from ..definitions.missing import looks_missing
from ..definitions.numbers import number_pattern, separators
from .aggregation import Aggregation, as_texts
from .cells import aliases
from .errors import TableError
from .sql.phrases import among, literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

LIKE_THOUSANDS = r"\s*[+-]?[1-9][0-9]{0,2}[.][0-9]{3}\s*"
_NO_PROXY = ("na", "n/a", "nan", "null", "#n/a")


def with_plain_numbers(
    database: "DuckDBPyConnection",
    source: str,
    aggregation: Aggregation,
    typed: Collection[str],
    decimal: str | None = None,
) -> str:
    """A query of `source` whose numeric columns any engine can cast. Those in `typed` are numbers already."""
    fields = []
    for name, alias in zip(aggregation.columns, aliases(aggregation), strict=True):
        if name in aggregation.numeric_columns and name not in typed:
            passed = as_texts(aggregation.missing_outcome) if name in aggregation.numeric_outcomes else None
            text, passed = (
                (f"rtrim({alias}, '% ')", _NO_PROXY) if name in aggregation.proxy_columns else (alias, passed)
            )
            alias = f"{_plain_number(database, source, text, name, decimal, passed)} AS {alias}"
        fields.append(alias)
    return f"SELECT {', '.join(fields)} FROM {source}"


def ambiguous(name: str, value: str, remedy: str = "Give `decimal=.` or `decimal=,`") -> TableError:
    return TableError(
        "In column {name!r}, {value!r} could be a decimal or thousands. {remedy}",
        name=name,
        value=value,
        remedy=Message(remedy),
    )


def _plain_number(
    database: "DuckDBPyConnection",
    source: str,
    column: str,
    name: str,
    decimal: str | None,
    passed: Sequence[str] | None,
) -> str:
    """`passed` are an outcome's codes for "none", which stay as they are."""
    coded = among(f"lower(trim({column}))", passed) if passed else "FALSE"

    def first(condition: str) -> str | None:
        found = database.execute(f"SELECT {column} FROM {source} WHERE {condition} AND NOT {coded} LIMIT 1").fetchall()
        return found[0][0] if found else None

    if decimal is None:
        # Most columns are plain, which one pass or less can show.
        like_thousands = f"({column} LIKE '%.___%' AND regexp_full_match({column}, '{LIKE_THOUSANDS}'))"
        has_fraction = first(f"contains({column}, '.') AND NOT {like_thousands}") is not None
        unplain = f"TRY_CAST({column} AS DOUBLE) IS NULL" + ("" if has_fraction else f" OR {like_thousands}")
        if first(f"{column} <> '' AND ({unplain})") is None:
            return column
    text = f"replace(trim({column}), '−', '-')"
    point, comma = (f"regexp_full_match({text}, {literal(number_pattern(mark))})" for mark in ".,")
    ((only_point, only_comma, either, neither),) = database.execute(
        f"SELECT min({text}) FILTER ({point} AND NOT {comma}), min({text}) FILTER ({comma} AND NOT {point}), "
        f"min({text}) FILTER ({point} AND {comma} AND regexp_matches({text}, '[.,]')), "
        f"min({text}) FILTER (NOT {point} AND NOT {comma}) FROM {source} WHERE NOT {coded}"
    ).fetchall()
    if neither is not None:
        leave_out = Message("If those people have no outcome, add `missing_outcome={neither!r}`.", neither=neither[:40])
        remedy = leave_out if passed is not None and looks_missing(neither) else "Mend those rows."
        raise TableError(
            "Column {name!r} holds {neither!r}, which is not a number in plain digits. {remedy}",
            name=name,
            neither=neither[:40],
            remedy=remedy,
        )
    if decimal is None and either is not None and only_point is None and only_comma is None:
        raise ambiguous(name, either)
    mark = decimal or ("," if only_comma is not None else ".")
    if (stray := only_point if mark == "," else only_comma) is not None:
        raise TableError(
            "Column {name!r} holds {stray!r}, though its decimal mark is {mark!r}. Use one mark throughout.",
            name=name,
            stray=stray,
            mark=mark,
        )
    digits = f"regexp_replace({text}, {literal('[' + separators(mark) + ']')}, '', 'g')"
    return f"CASE WHEN {coded} THEN {column} ELSE replace({digits}, ',', '.') END"
