"""From JSON, an export or a client's printed table to titles and rows."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from .errors import CountTableError

FORMS = (
    ("tp", "fp", "fn", "tn"),
    ("score", "positives", "negatives"),
    ("count", "sum_g", "sum_gg"),
    ("count", "events"),
    ("events", "others"),
)
_DELIMITERS, _BARS = "\t│|;,", "│|"
_HEADER_LINES = 100
_RULE = re.compile(r"[\s\-+=|:─-╿]*|```\w*")
_TYPE = re.compile(r"(varchar|u?int\d*|bigint|integer|hugeint|double|float|boolean|date|decimal\(.*\))(\[\])?|")
_FOOTER = re.compile(r"[\s│(]*([\d,]+) (?:rows?|row\(s\))(?:\)|\s|$)", re.IGNORECASE)
_TIMING = re.compile(r"\s*(Time\b|Run Time|Elapsed|Query |Splits:|Wall time|\S+[=-][#>]|D $)")
_CUT_OFF = re.compile(r"\(\d+ shown\)|only showing top|^[\s│]*·[\s│·]*$|…")


class Grid(NamedTuple):
    titles: list[str]
    rows: list[tuple[int, list[Any]]]
    """Each with its line; in JSON, its position from 1."""
    by_machine: bool
    """Whether its numbers are sure to have a decimal point and no separators."""
    typed: bool = False


def plain_title(title: str) -> str:
    return "_".join(title.strip().lower().split())


def is_query_result(start: str) -> bool:
    """Every generated query has this column, and no table of people does."""
    return re.search(r"\binvalid_rows\b", start, re.IGNORECASE) is not None


def read_grid(text: str) -> Grid:
    text = text.lstrip("\ufeff")
    if re.match(r"\s*(\{|\[\s*[{\]])", text):
        return _from_json(text)
    lines = re.split(r"\r\n|\r|\n", text)
    for at, line in enumerate(lines[:_HEADER_LINES]):
        for delimiter in _DELIMITERS:
            with suppress(csv.Error):
                titles = next(_records([line], delimiter), (0, []))[1]
                if any({*form} <= {*map(plain_title, titles)} for form in FORMS):
                    rows = list(_rows(lines, at + 1, delimiter, len(titles)))
                    return Grid(titles, rows, is_query_result(line) and delimiter not in "\t;")
    if "…" in text:
        raise _cut_off(None)
    raise CountTableError(
        "no_header",
        "Start with a header: a name, and then tp, fp, fn, tn; or count, events; or count, sum_g, sum_gg.",
    )


def _from_json(text: str) -> Grid:
    try:
        try:
            records = json.loads(text)
        except json.JSONDecodeError:
            records = [json.loads(line) for line in text.splitlines() if line.strip()]
    except (ValueError, RecursionError) as error:
        raise CountTableError("unreadable_result", "This starts like JSON, and is not: {cause}.", cause=error) from None
    if isinstance(records, dict):
        records = next((records[key] for key in ("data", "rows") if isinstance(records.get(key), list)), [records])
    if not (records and all(isinstance(record, dict) for record in records)):
        raise CountTableError("unreadable_result", "The JSON must be the result's rows, each an object.")
    titles = list(dict.fromkeys(key for record in records for key in record))
    if len(titles) > 100 or not any({*form} <= {*map(plain_title, titles)} for form in FORMS):
        raise CountTableError(
            "no_header", "These rows do not have the columns of a query that `privacy-cost sql` writes."
        )
    return Grid(titles, [(at, [*map(record.get, titles)]) for at, record in enumerate(records, 1)], True, True)


def _records(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """A printed table has no quoting."""
    quoting = csv.QUOTE_NONE if delimiter in _BARS else csv.QUOTE_MINIMAL
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, quoting=quoting, skipinitialspace=True)  # type: ignore[arg-type]
    start = 0
    for cells in reader:
        yield start, [cell.strip() for cell in cells]
        start = reader.line_num


def _rows(lines: list[str], first: int, delimiter: str, width: int) -> Iterator[tuple[int, list[Any]]]:
    count, body = 0, lines[first:]
    try:
        records = list(_records(body, delimiter))
    except csv.Error as error:
        raise CountTableError(
            "unreadable_result", "The table cannot be read ({cause}). Look for an unclosed quote.", cause=error
        ) from None
    for at, cells in records:
        line, number, filled = body[at], first + at + 1, sum(map(bool, cells))
        if _CUT_OFF.search(line) and (delimiter in _BARS or filled < 2):
            raise _cut_off(number)
        if not filled or _RULE.fullmatch(line) or (not count and all(map(_TYPE.fullmatch, cells))):
            continue
        if filled < 3 and (footer := _FOOTER.match(line)):
            if int(footer[1].replace(",", "")) != count:
                raise CountTableError(
                    "cut_off",
                    "The footer counts {stated} rows, and there are {count:,}. Copy the whole table.",
                    number,
                    stated=footer[1],
                    count=count,
                )
        elif any(cells[width:]):
            raise CountTableError(
                "ragged_row", "There are more cells than the header has. Export it as CSV or JSON.", number
            )
        elif not (_TIMING.match(line) and len(cells) < width):
            count += 1
            yield number, [*cells, *[""] * width][:width]


def _cut_off(line: int | None) -> CountTableError:
    return CountTableError(
        "cut_off", "The client left out part of the table to fit the screen. Export it as CSV or JSON.", line
    )
