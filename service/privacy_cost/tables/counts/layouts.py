"""From JSON, an export or a client's printed table to titles and rows."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from ...definitions.titles import COUNT_FORMS, FIELD_OF_TITLE
from ...schemas.common import Notice
from ..errors import CountTableError
from ..formats.headers import Header, Record
from ..formats.text import UnreadableLineError, records, text_header

_BARS = "│|"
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
    warnings: Sequence[Notice] = ()
    """Of the file that it came from."""


def plain_title(title: str) -> str:
    return "_".join(title.strip().lower().split())


def is_query_result(titles: Sequence[str]) -> bool:
    """Every generated query has the column `invalid_rows`, and no table of people does."""
    plain = {plain_title(title) for title in titles}
    return "invalid_rows" in plain and not plain.isdisjoint(("name", "values", "pattern", "count", "tp", "score"))


def starts_a_query_result(start: str) -> bool:
    """Only a header says what a table is, and never a cell that holds the same words."""
    if not re.search("invalid[_ ]rows", start, re.IGNORECASE):
        return False
    if start.startswith(("{", "[")):
        return is_query_result(re.findall(r'"([\w ]+)"\s*:', start)) or '"meta"' in start
    return text_header(lambda: io.StringIO(start, None), is_query_result)[1].fit > 0


def field_titles(titles: Sequence[str]) -> list[str]:
    """Everyday titles, such as Applicants and Hired, count only where the fields' own names make no form."""
    plain = [plain_title(title) for title in titles]
    return plain if form_of(plain) else [FIELD_OF_TITLE.get(title, title) for title in plain]


def form_of(fields: Sequence[str]) -> tuple[str, ...] | None:
    return next((form for form in COUNT_FORMS if set(fields).issuperset(form)), None)


def has_form(titles: Sequence[str]) -> float:
    return float(form_of(field_titles(titles)) is not None)


def read_grid(text: str) -> Grid:
    text = text.lstrip("\ufeff")
    if re.match(r"\s*(\{|\[\s*[{\]])", text):
        return _from_json(text)
    delimiter, header = (
        text_header(lambda: io.StringIO(text, None), has_form) if text.strip() else (",", Header(0, [], 0))
    )
    if not header.fit:
        raise _cut_off(None) if "…" in text else NoCountsError(header.titles)
    # A printed table has no quoting, unless its header shows some.
    quoted = (
        delimiter not in _BARS or re.search(f'"{re.escape(header.titles[-1])}"\\s*$', text, re.MULTILINE) is not None
    )
    try:
        grid = grid_of(records(io.StringIO(text, None), delimiter, strict=False, quoted=quoted), header, delimiter)
    except UnreadableLineError as error:
        raise CountTableError("unreadable_result", "{cause}", cause=error.wording) from None
    return grid._replace(by_machine=is_query_result(header.titles) and delimiter not in "\t;")


def grid_of(rows: Iterable[Record], header: Header, delimiter: str = ",") -> Grid:
    body = islice(rows, header.row + 1, None)
    return Grid([title.strip() for title in header.titles], list(_rows(body, delimiter, len(header.titles))), False)


class NoCountsError(CountTableError):
    """No row has the titles of a table of counts. `titles` are those of the likeliest header."""

    def __init__(self, titles: Sequence[str]) -> None:
        message = "Start with a header: a name, and then tp, fp, fn, tn; or count, events; or count, sum_g, sum_gg."
        super().__init__("no_header", message)
        self.titles = titles


def _from_json(text: str) -> Grid:
    try:
        try:
            rows = json.loads(text)
        except json.JSONDecodeError:
            rows = [json.loads(line) for line in text.splitlines() if line.strip()]
    except (ValueError, RecursionError) as error:
        raise CountTableError("unreadable_result", "This starts like JSON, and is not: {cause}.", cause=error) from None
    if isinstance(rows, dict):
        rows = next((rows[key] for key in ("data", "rows") if isinstance(rows.get(key), list)), [rows])
    if not (rows and all(isinstance(row, dict) for row in rows)):
        raise CountTableError("unreadable_result", "The JSON must be the result's rows, each an object.")
    titles = list(dict.fromkeys(key for row in rows for key in row))
    if len(titles) > 100 or not has_form(titles):
        raise NoCountsError(titles)
    return Grid(titles, [(at, list(map(row.get, titles))) for at, row in enumerate(rows, 1)], True, True)


def _rows(body: Iterable[Record], delimiter: str, width: int) -> Iterator[tuple[int, list[Any]]]:
    """Without the rules, types, footer and timing that a client prints."""
    count = 0
    for number, padded, lines in body:
        cells = [cell.strip() for cell in padded]
        line = lines[0].rstrip("\r\n") if lines else " ".join(cells)
        filled = sum(map(bool, cells))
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
