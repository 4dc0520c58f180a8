"""Numbers, names and arrays in a result's cells."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ...definitions.missing import is_null
from ...definitions.numbers import NUMBERS, UnclearNumberError, decimal_mark, separators
from ..errors import CountTableError

_ITEM = re.compile(r"""\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^,]*?))\s*(?:,|\Z)""", re.DOTALL)
Cell = tuple[int, str, Any]
"""A line, a column's title, and the cell."""


def is_absent(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and is_null(cell))


def as_text(cell: Any) -> str:
    return cell if isinstance(cell, str) else json.dumps(cell)


def as_array(cell: Any, line: int) -> list[Any] | None:
    """As JSON, PostgreSQL, DuckDB, Spark or ClickHouse writes one. BigQuery writes NULL as an empty one."""
    if isinstance(cell, list) or is_absent(cell):
        return cell or None if isinstance(cell, list) else None
    if not (isinstance(cell, str) and cell[:1] + cell[-1:] in ("[]", "{}") and len(cell) < 50_000):
        raise CountTableError("not_an_array", "{text!r} is not an array.", line, text=as_text(cell)[:40])
    with suppress(ValueError, RecursionError):
        items = json.loads(cell, parse_float=str, parse_int=str)
        if isinstance(items, list):
            return items or None
    # An empty item keeps its place. The pattern also matches the empty text after the last one.
    inner = cell[1:-1].strip()
    found = _ITEM.findall(inner)[: None if inner.endswith(",") else -1]
    return [
        None if bare.upper() == "NULL" else bare or re.sub(r"\\(.)", r"\1", double or single)
        for double, single, bare in found
    ] or None


def table_mark(counts: Sequence[Cell], sums: Sequence[Cell]) -> str:
    """One decimal mark for the whole table."""
    try:
        return decimal_mark(*([_tidy(text) for _, _, text in cells] for cells in (counts, sums)))
    except UnclearNumberError as error:
        line, title, text = next(cell for cell in (*counts, *sums) if _tidy(cell[2]) == error.text)
        template = "{title} is {text!r}, " + (
            "but others have another decimal mark. Use one."
            if error.mixed
            else "which could be a decimal or thousands. Write it without a separator, or with another digit."
        )
        raise CountTableError("unclear_number", template, line, title=title, text=text) from None


def as_number(cell: Cell, mark: str, whole: bool) -> int | float:
    line, title, value = cell
    if isinstance(value, str) and NUMBERS[mark].fullmatch(_tidy(value)):
        text = _tidy(value)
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
