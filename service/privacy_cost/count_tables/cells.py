"""Numbers, names and arrays in a result's cells."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..definitions.numbers import number_pattern, separators
from .errors import CountTableError

_NULL = re.compile(r"|[\[<(]?null[\]>)]?|\\n|ᴺᵁᴸᴸ|\(blank\)", re.IGNORECASE)
_ITEM = re.compile(r"""\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^,]*?))\s*(?:,|\Z)""", re.DOTALL)
_NUMBERS = {mark: re.compile(number_pattern(mark)) for mark in ".,"}
Cell = tuple[int, str, Any]
"""A line, a column's title, and the cell."""


def is_null(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and _NULL.fullmatch(cell) is not None)


def as_text(cell: Any) -> str:
    return cell if isinstance(cell, str) else json.dumps(cell)


def as_array(cell: Any, line: int) -> list[Any] | None:
    """As JSON, PostgreSQL, DuckDB, Spark or ClickHouse writes one. BigQuery writes NULL as an empty one."""
    if isinstance(cell, list) or is_null(cell):
        return cell or None if isinstance(cell, list) else None
    if not (isinstance(cell, str) and cell[:1] + cell[-1:] in ("[]", "{}") and len(cell) < 5000):
        raise CountTableError("not_an_array", "{text!r} is not an array.", line, text=as_text(cell)[:40])
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(cell, parse_float=str, parse_int=str), list):
            return items or None
    # An empty item keeps its place. The pattern also matches the empty text after the last one.
    inner = cell[1:-1].strip()
    found = _ITEM.findall(inner)[: None if inner.endswith(",") else -1]
    return [
        None if bare.upper() == "NULL" else bare or re.sub(r"\\(.)", r"\1", double or single)
        for double, single, bare in found
    ] or None


def decimal_mark(counts: Sequence[Cell], sums: Sequence[Cell]) -> str:
    """One mark for the whole table, from the numbers that can be read only one way. It is never guessed."""
    marks: dict[str, Cell] = {}
    ambiguous = []
    for cell in (*counts, *sums):
        fitting = [mark for mark, pattern in _NUMBERS.items() if pattern.fullmatch(_tidy(cell[2]))]
        if len(fitting) == 1:
            marks.setdefault(fitting[0], cell)
        elif fitting and re.search("[.,]", cell[2]):
            ambiguous.append(cell)
    if len(marks) > 1:
        line, title, text = max(marks.values())
        raise CountTableError(
            "unclear_number",
            "{title} is {text!r}, but others have another decimal mark. Use one.",
            line,
            title=title,
            text=text,
        )
    if marks or not ambiguous:
        return next(iter(marks), ".")
    # Counts are whole, so a comma in one is between thousands. So is a point, if other counts show no decimals.
    grouped = [text for _, _, text in counts if re.search("[.,]", text)]
    if grouped and all("," in text for text in grouped):
        return "."
    if len(counts) > len(grouped) > 0 and all("." in text for text in grouped):
        return ","
    line, title, text = ambiguous[0]
    raise CountTableError(
        "unclear_number",
        "{title} is {text!r}, which could be a decimal or thousands. Write it without a separator, or with another "
        "digit.",
        line,
        title=title,
        text=text,
    )


def as_number(cell: Cell, mark: str, whole: bool) -> int | float:
    line, title, value = cell
    if isinstance(value, str) and _NUMBERS[mark].fullmatch(text := _tidy(value)):
        # A spreadsheet shows a large count as 1.23E+08, and copies it without its other digits.
        if whole and "e" in text.lower():
            raise CountTableError(
                "lost_digits",
                "{title} is {value!r}, which may have lost digits. Write it in full.",
                line,
                title=title,
                value=value,
            )
        with suppress(ValueError):
            value = float(re.sub(f"[{separators(mark)}]", "", text).replace(",", "."))
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e300:
        raise CountTableError(
            "not_a_number", "{title} is {text!r}, which is not a number.", line, title=title, text=as_text(cell[2])[:40]
        )
    if whole and value % 1:
        raise CountTableError(
            "not_a_count",
            "{title} is {value:g}, and a count of people is a whole number.",
            line,
            title=title,
            value=value,
        )
    return int(value) if whole else value


def _tidy(text: str) -> str:
    return text.strip().replace("−", "-")
