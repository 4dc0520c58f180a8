"""An .xlsx sheet's rows, as a person sees them.

python-calamine would give an error such as #REF!, and a formula with no saved value, as an empty cell. So this uses
openpyxl, whose streaming reader shows neither merged cells nor formulas: the sheet's XML is read for those.
"""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Collection, Generator
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import Element, iterparse

from ...definitions.names import folded
from ...schemas.common import Notice, notice
from ..errors import TableError, optional_module
from .headers import Fit, Header, Record, find_header

_TAG = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(spreadsheetml|officeDocument|drawingml)/")
_TRANSITIONAL_NAMESPACE = rb"http://schemas.openxmlformats.org/\1/2006/"
_ESCAPED = re.compile("_x([0-9A-Fa-f]{4})_")
_MOST_FILTER_VALUES = 20
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class Layout(NamedTuple):
    """What a sheet's XML says beyond its cells' values."""

    merged: dict[int, list[int]]
    """For each row, the used columns whose cell continues the one above."""
    hidden_rows: set[int]
    filters: list[str]
    """What the sheet's filter keeps, each as COLUMN=VALUE."""


class Sheet:
    """The named sheet, or the only one that has the columns."""

    def __init__(self, file: IO[bytes], file_name: str, name: str | None, fit: Fit, no_header: bool = False) -> None:
        excel = optional_module("openpyxl.reader.excel", "files")
        try:
            self._reader = excel.ExcelReader(_transitional(file), read_only=True, data_only=True)
            self._reader.read()
        except (zipfile.BadZipFile, KeyError, SyntaxError, OSError) as error:
            template = "{file} is not a readable .xlsx workbook ({cause}). Save it again."
            raise TableError(template, file=file_name, cause=error) from None
        self._sheet = _chosen(self._reader.wb, name, fit, no_header)
        self.header: Header = find_header(_records(self._sheet), fit, no_header)

    @property
    def warnings(self) -> list[Notice]:
        return [] if self._sheet.sheet_state == "visible" else [notice("hidden_sheet", name=self._sheet.title)]

    def records(self, layout: Layout, numeric: Collection[int]) -> Generator[Record, None, None]:
        """A merged cell's value stands in each of its rows, except in one that has nothing of its own."""
        above: list[Any] = []
        for number, cells in enumerate(_values(self._sheet), 1):
            row = list(cells)
            has_own_cells = any(cell is not None for cell in row)
            for at in layout.merged.get(number, ()):
                row += [None] * (at + 1 - len(row))
                row[at] = above[at] if at < len(above) else None
            above = row
            yield number, [_text(cell, at in numeric) for at, cell in enumerate(row)] if has_own_cells else [], []

    def layout(self, used: Collection[int]) -> Layout:
        """The same pass refuses a formula that has no saved value."""
        cell_utils = optional_module("openpyxl.utils.cell", "files")
        layout = Layout(defaultdict(list), set(), [])
        saved = defaultdict[int, set[str | None]](set)
        links = self._reader.parser.find_sheets()
        (part,) = (link.target for sheet, link in links if sheet.name == self._sheet.title)
        row_number = 0
        with self._reader.archive.open(part) as source:
            for _, node in iterparse(source):
                if node.tag == f"{_TAG}c" and node.find(f"{_TAG}f") is not None and node.get("r"):
                    row, column = cell_utils.coordinate_to_tuple(node.get("r"))
                    value = node.findtext(f"{_TAG}v")
                    if column - 1 in used and row > self.header.row:
                        if not value and node.get("t") != "str":
                            raise _unsaved(f"Cell {node.get('r')} holds a formula")
                        saved[column].add(value)
                elif node.tag == f"{_TAG}mergeCell":
                    column, top, _, bottom = cell_utils.range_boundaries(node.get("ref"))
                    for row in range(top + 1, bottom + 1) if column - 1 in used else ():
                        layout.merged[row].append(column - 1)
                elif node.tag == f"{_TAG}autoFilter" and node.get("ref"):
                    layout.filters.extend(self._filters(node, cell_utils.range_boundaries(node.get("ref"))[0]))
                elif node.tag == f"{_TAG}row":
                    row_number = int(node.get("r") or row_number + 1)
                    if node.get("hidden") in ("1", "true") and len(node) and row_number > self.header.row + 1:
                        layout.hidden_rows.add(row_number)
                    node.clear()
        # Some writers save a 0 for every formula, and ask the spreadsheet to calculate them on opening.
        zeros = [column for column, values in saved.items() if values == {"0"}]
        if zeros and b'fullCalcOnLoad="1"' in self._reader.archive.read(self._reader.parser.workbook_part_name):
            raise _unsaved(f"Column {cell_utils.get_column_letter(zeros[0])} holds formulas")
        return layout

    def _filters(self, auto_filter: Element, first_column: int) -> list[str]:
        titles = dict(enumerate(self.header.titles, 1))
        return [
            f"{titles.get(first_column + int(column.get('colId', 0)), '')}={kept.get('val')}"
            for column in auto_filter.iter(f"{_TAG}filterColumn")
            for kept in column.iter(f"{_TAG}filter")
        ][:_MOST_FILTER_VALUES]


def _transitional(file: IO[bytes]) -> IO[bytes]:
    """openpyxl does not know Strict Open XML, which for cells differs only in its namespaces."""
    with zipfile.ZipFile(file) as archive:
        if "_rels/.rels" not in archive.namelist() or b"purl.oclc.org/ooxml" not in archive.read("_rels/.rels"):
            return file
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as converted:
            for name in archive.namelist():
                converted.writestr(name, _STRICT_NAMESPACE.sub(_TRANSITIONAL_NAMESPACE, archive.read(name)))
    return copy


def _chosen(book: Any, name: str | None, fit: Fit, no_header: bool) -> Any:
    sheets = [candidate for candidate in book.worksheets if name is None or folded(candidate.title) == folded(name)]
    if not sheets:
        names = ", ".join(map(repr, book.sheetnames))
        raise TableError("There is no sheet {name!r}. The sheets are: {sheets}.", name=name, sheets=names)
    fits = [_fit_of(candidate, fit, no_header) for candidate in sheets]
    best = [candidate for candidate, share in zip(sheets, fits, strict=True) if share == max(fits)]
    if len(best) > 1 and max(fits) == 1:
        names = " and ".join(repr(candidate.title) for candidate in best)
        raise TableError("Sheets {sheets} all have the columns. Choose with `sheet`.", sheets=names)
    return best[0]


def _fit_of(sheet: Any, fit: Fit, no_header: bool) -> float:
    try:
        return find_header(_records(sheet), fit, no_header).fit
    except TableError:
        return -1


def _unsaved(what: str) -> TableError:
    return TableError("{what} with no saved value. Open the workbook in a spreadsheet program and save it.", what=what)


def _text(cell: Any, numeric: bool) -> str:
    text = "" if cell is None else str(cell)
    if "_x" in text:  # A workbook writes a carriage return as _x000D_.
        text = _ESCAPED.sub(lambda escaped: chr(int(escaped[1], 16)), text)
    # A number in a cell is never thousands, and one more digit says so.
    return text + "0" if numeric and isinstance(cell, float) and _LIKE_THOUSANDS.fullmatch(text) else text


def _values(sheet: Any) -> Any:
    sheet.reset_dimensions()  # Some writers state too small a range, and the rows beyond it would be lost.
    return sheet.iter_rows(values_only=True)


def _records(sheet: Any) -> Generator[Record, None, None]:
    return ((number, [_text(cell, False) for cell in row], []) for number, row in enumerate(_values(sheet), 1))
