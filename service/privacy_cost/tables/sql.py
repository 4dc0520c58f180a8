"""The one definition of the aggregation, as SQL.

The table is scanned once, grouped on its raw values. Cleaning and classifying then work on those few cells,
so they cost nothing at any size. A row that cannot be read is counted in `invalid_rows`, never dropped.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from ..terms.metrics import CELLS, RATES, rate_names
from ..terms.names import NAME_SEPARATOR
from .aggregation import Aggregation, as_texts
from .errors import TableError, optional_module

DIALECTS = ("duckdb", "postgres", "spark", "bigquery", "snowflake")
YES = ("1", "+1", "true", "t", "yes", "y")
NO = ("0", "false", "f", "no", "n")
# 1.0 is 1, however an engine or a spreadsheet prints it. Three zeros could be thousands, so they stay.
_WHOLE_NUMBER = "^[+-]?[0-9]+[.,]00?$"
_CELL_CLASSES = {"tp": (1, 1), "fp": (0, 1), "fn": (1, 0), "tn": (0, 0)}


def aggregation_sql(aggregation: Aggregation, table: str, dialect: str = "duckdb") -> str:
    """A query whose result rows are a population's `groups`. Dots in `table` separate its parts."""
    dialect = {"postgresql": "postgres"}.get(dialect.lower(), dialect.lower())
    if dialect not in DIALECTS:
        raise TableError(f"Unknown dialect '{dialect}'. Choose one of {', '.join(DIALECTS)}.")
    return render(aggregation, table, dialect, aggregation.columns)


@lru_cache(maxsize=64)
def render(aggregation: Aggregation, table: str, dialect: str, columns: tuple[str, ...], diagnose: bool = False) -> str:
    """`columns` are the table's names for `aggregation.columns`. `diagnose` lists the unreadable cells instead."""
    if not all((*columns, *table.split("."))):
        raise TableError("A table's or a column's name is empty.")
    actual = dict(zip(aggregation.columns, map(_identifier, columns), strict=True))
    steps = {
        "pc_rows": _rows(aggregation, actual, ".".join(map(_identifier, table.split(".")))),
        "pc_cells": _cells(aggregation),
        "pc_text": _text(aggregation),
        "pc_classes": _classes(aggregation),
    }
    query = "WITH " + ", ".join(f"{name} AS ({step})" for name, step in steps.items())
    query += _unreadable_cells(aggregation) if diagnose else _totals(aggregation)
    text: str = optional_module("sqlglot", "sql").transpile(query, read="duckdb", write=dialect, pretty=True)[0]
    if dialect == "spark" and "${" in text:
        raise TableError("Spark reads ${…} as a variable, even in quotes. Rename the column or value that holds it.")
    if dialect == "bigquery" and re.search(r"[`.\\\n]", "".join((*columns, *table.split(".")))):
        raise TableError("BigQuery allows no backtick, dot, backslash or line break in a name.")
    return text


def canonical(value: str) -> str:
    """A user's value, as the query spells the table's."""
    text = value.strip().lower()
    return text.rstrip("0").rstrip(".,") if re.match(_WHOLE_NUMBER, text) else text


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _among(column: str, values: Iterable[str]) -> str:
    literals = sorted("'" + canonical(value).replace("'", "''") + "'" for value in values)
    return f"{column} IN ({', '.join(literals)})"


def _keys(aggregation: Aggregation) -> list[str]:
    return [f"group_{index}" for index in range(len(aggregation.groups))]


def _segments(aggregation: Aggregation) -> list[str]:
    return [f"segment_{index}" for index in range(len(aggregation.segments))]


def _outcomes(aggregation: Aggregation) -> list[str]:
    return [role for role in ("label", "prediction") if getattr(aggregation, role) is not None]


def _sums(aggregation: Aggregation) -> dict[str, str]:
    weight = "weight" if aggregation.weight else "1"
    sums = {"h": weight, "hh": f"{weight} * {weight}"} if aggregation.weight else {}
    if aggregation.value:
        weighted = "weight * loss" if aggregation.weight else "loss"
        sums |= {"g": weighted, "gg": f"{weighted} * {weighted}"}
        sums |= {"gh": f"{weighted} * weight"} if aggregation.weight else {}
    return sums


def _rows(aggregation: Aggregation, actual: dict[str, str], table: str) -> str:
    def number(column: str, condition: str, comparison: str = "") -> str:
        # In double precision before any product, which would overflow an integer column. NaN fails the test.
        cast = f"CAST({actual[column]} AS DOUBLE)"
        return f"CASE WHEN {cast} {condition} THEN {cast}{comparison} END"

    keys = zip(aggregation.groups + aggregation.segments, _keys(aggregation) + _segments(aggregation), strict=True)
    fields = [f"{actual[column]} AS {key}" for column, key in keys]
    if aggregation.label:
        fields.append(f"{actual[aggregation.label]} AS label")
    if aggregation.prediction and aggregation.threshold is not None:
        fields.append(
            number(aggregation.prediction, "BETWEEN -1e300 AND 1e300", f" >= {float(aggregation.threshold):.17e}")
            + " AS prediction"
        )
    elif aggregation.prediction:
        fields.append(f"{actual[aggregation.prediction]} AS prediction")
    if aggregation.weight:
        fields.append(number(aggregation.weight, "BETWEEN 0 AND 1e30") + " AS weight")
    if aggregation.value:
        fields.append(number(aggregation.value, "BETWEEN -1e30 AND 1e30") + " AS loss")
    return f"SELECT {', '.join(fields)} FROM {table}"


def _cells(aggregation: Aggregation) -> str:
    keys = ", ".join(_keys(aggregation) + _segments(aggregation) + _outcomes(aggregation))
    sums = _sums(aggregation)
    readable = f"COUNT({sums.get('g') or sums.get('h') or '*'})"
    fields = [
        keys,
        "COUNT(*) AS n",
        f"{readable} AS readable",
        *(f"SUM({term}) AS {name}" for name, term in sums.items()),
    ]
    return f"SELECT {', '.join(fields)} FROM pc_rows GROUP BY {keys}"


def _text(aggregation: Aggregation) -> str:
    def cleaned(column: str) -> str:
        text = f"TRIM(CAST({column} AS TEXT))"
        return (
            f"CASE WHEN REGEXP_MATCHES({text}, '{_WHOLE_NUMBER}') THEN RTRIM(RTRIM({text}, '0'), '.,') ELSE {text} END"
        )

    fields = [f"{cleaned(key)} AS {key}" for key in _keys(aggregation) + _segments(aggregation)]
    fields += [f"NULLIF(LOWER({cleaned(role)}), '') AS {role}" for role in _outcomes(aggregation)]
    return f"SELECT {', '.join([*fields, 'n', 'readable', *_sums(aggregation)])} FROM pc_cells"


def _anywhere(condition: str) -> str:
    return f"MAX(CASE WHEN {condition} THEN 1 ELSE 0 END) OVER () = 1"


def _class_of(role: str, aggregation: Aggregation) -> str:
    """1, 0, or NULL for a value that belongs to neither class."""
    if role == "prediction" and aggregation.threshold is not None:
        return f"CASE {role} WHEN 'true' THEN 1 WHEN 'false' THEN 0 END"
    # Beside zeros, -1 is more likely a code for "unknown" than a second way to say no.
    is_no = f"({_among(role, NO)} OR ({role} = '-1' AND NOT {_anywhere(_among(role, NO))}))"
    positive, negative = as_texts(aggregation.positive), as_texts(aggregation.negative)
    if not positive:
        return f"CASE WHEN {_among(role, YES)} THEN 1 WHEN {is_no} THEN 0 END"
    other = f"CASE WHEN NOT {_among(role, positive)} THEN {role} END"
    is_other = (
        _among(role, negative) if negative else f"{role} IS NOT NULL AND MIN({other}) OVER () = MAX({other}) OVER ()"
    )
    named = f"CASE WHEN {_among(role, positive)} THEN 1 WHEN {is_other} THEN 0 END"
    words = set(map(canonical, positive))
    if words & {*NO, "-1"}:
        return f"CASE WHEN {_anywhere(_among(role, positive + negative))} THEN {named} END"
    # A column that never holds the positive value may be a plain yes/no one, if the value is in use at all
    # and the column has a no: a column of only 1s could be the negatives of a 1/2 coding.
    roles = [one for one in _outcomes(aggregation) if one == "label" or aggregation.threshold is None]
    in_use = "TRUE" if words <= set(YES) else _anywhere(" OR ".join(_among(one, positive) for one in roles))
    plain = f"CASE WHEN {is_no} THEN 0 WHEN {_among(role, YES)} AND {_anywhere(_among(role, (*NO, '-1')))} THEN 1 END"
    only_negatives = f"WHEN NOT {_anywhere(f'NOT {_among(role, negative)}')} THEN {named} " if negative else ""
    return f"CASE WHEN {_anywhere(_among(role, positive))} THEN {named} {only_negatives}WHEN {in_use} THEN {plain} END"


def _classes(aggregation: Aggregation) -> str:
    keys, codes = _keys(aggregation), ("", *as_texts(aggregation.missing))
    # An intersection is unknown as soon as one of its attributes is.
    present = " AND ".join(f"NOT {_among(f'LOWER({key})', codes)}" for key in keys)
    fields = [f"CASE WHEN {present} THEN {key} END AS {key}" for key in keys]
    if aggregation.segments:
        parts = (f"COALESCE(NULLIF({key}, ''), '(blank)')" for key in _segments(aggregation))
        fields.append(f" || '{NAME_SEPARATOR}' || ".join(parts) + " AS segment")
    fields += [f"{role}, {_class_of(role, aggregation)} AS {role}_class" for role in _outcomes(aggregation)]
    return f"SELECT {', '.join([*fields, 'n', 'readable', *_sums(aggregation)])} FROM pc_text"


def _invalid(aggregation: Aggregation) -> str:
    unclassified = " OR ".join(f"{role}_class IS NULL" for role in _outcomes(aggregation))
    return f"CASE WHEN {unclassified} THEN n ELSE n - readable END" if unclassified else "n - readable"


def _totals(aggregation: Aggregation) -> str:
    def over(cells: Iterable[str], term: str) -> str:
        if aggregation.label is None:
            condition = "prediction_class = 1"
        else:
            condition = " OR ".join(
                "(label_class = {} AND prediction_class = {})".format(*_CELL_CLASSES[cell]) for cell in cells
            )
        return f"SUM(CASE WHEN {condition} THEN {term} ELSE 0 END)"

    counts, sums = {"count": "SUM(n)"}, {}
    if aggregation.counts_cells:
        counts = {cell: over([cell], "n") for cell in CELLS}
    elif aggregation.metric is None:
        sums = {f"sum_{name}": f"SUM({name})" for name in _sums(aggregation)}
    else:
        rate = RATES[rate_names(aggregation.metric)[0]]
        first, second = ("h", "hh") if aggregation.weight else ("n", "n")
        sums = {"sum_g": over(rate.events, first), "sum_gg": over(rate.events, second)}
        if aggregation.weight:
            eligible = [f"SUM({term})" if rate.eligible == CELLS else over(rate.eligible, term) for term in ("h", "hh")]
            sums |= {"sum_h": eligible[0], "sum_hh": eligible[1], "sum_gh": sums["sum_gg"]}
    keys = ", ".join(_keys(aggregation))
    if len(aggregation.groups) > 1:
        fields = [f'CASE WHEN group_0 IS NOT NULL THEN [{keys}] END AS "values"']
    else:
        fields = [f'group_0 AS "{"pattern" if aggregation.patterns else "name"}"']
    if aggregation.segments:
        keys, fields = f"segment, {keys}", [*fields, 'segment AS "segment"']
    fields += [f'CAST({term} AS BIGINT) AS "{name}"' for name, term in counts.items()]
    fields += [f'CAST(COALESCE({term}, 0) AS DOUBLE) AS "{name}"' for name, term in sums.items()]
    fields.append(f'CAST(SUM({_invalid(aggregation)}) AS BIGINT) AS "invalid_rows"')
    return f" SELECT {', '.join(fields)} FROM pc_classes GROUP BY {keys} ORDER BY {keys}"


def _unreadable_cells(aggregation: Aggregation) -> str:
    """For each column, its commonest values with their class and rows; and the rows with an unreadable number."""
    parts = [
        f"(SELECT '{role}' AS part, {role} AS content, MAX({role}_class) AS verdict, SUM(n) AS row_count "
        f"FROM pc_classes GROUP BY {role} ORDER BY MAX({role}_class) NULLS FIRST, SUM(n) DESC, {role} LIMIT 6)"
        for role in _outcomes(aggregation)
    ]
    numbers = "SELECT 'number' AS part, '' AS content, 0 AS verdict, SUM(n - readable) AS row_count FROM pc_classes"
    return " " + " UNION ALL ".join([numbers, *parts])
