"""An .xlsx sheet's rows, as a person sees them.

python-calamine would give an error such as #REF!, and a formula with no saved value, as an empty cell. So this uses
openpyxl, whose streaming reader shows neither merged cells nor formulas: the sheet's XML is read for those.
"""

import re
import zipfile
from collections import defaultdict
from collections.abc import Collection, Generator
from typing import IO, Any
from xml.etree.ElementTree import iterparse

from ...definitions.names import folded
from ...schemas.common import Notice, notice
from ..errors import TableError, optional_module
from .headers import Fit, Header, Record, find_header

_TAG = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class Sheet:
    """The named sheet, or the only one that has the columns."""

    def __init__(self, file: IO[bytes], file_name: str, name: str | None, fit: Fit, no_header: bool = False) -> None:
        try:
            reader = optional_module("openpyxl.reader.excel", "files").ExcelReader(file, read_only=True, data_only=True)
            reader.read()
        except (zipfile.BadZipFile, KeyError, SyntaxError, OSError) as error:
            raise TableError(
                "{file} is not a readable .xlsx workbook ({cause}). Save it again.", file=file_name, cause=error
            ) from None
        self._reader, self._sheet = reader, _chosen(reader.wb, name, fit, no_header)
        self.header: Header = find_header(_records(self._sheet), fit, no_header)
        self._hidden_rows = 0

    @property
    def warnings(self) -> list[Notice]:
        """Once its records have been read."""
        warnings = [] if self._sheet.sheet_state == "visible" else [notice("hidden_sheet", name=self._sheet.title)]
        if self._hidden_rows:
            warnings.append(notice("filtered_rows", rows=self._hidden_rows))
        return warnings

    def records(self, used: Collection[int], numeric: Collection[int]) -> Generator[Record, None, None]:
        """Of the `used` columns, a merged cell's value stands in each of its rows."""
        merged, above = self._merged_rows(used), list[Any]()
        for number, cells in enumerate(_values(self._sheet), 1):
            row = list(cells)
            for at in merged.get(number, ()):
                row += [None] * (at + 1 - len(row))
                row[at] = above[at] if at < len(above) else None
            above = row
            yield number, [_text(cell, at in numeric) for at, cell in enumerate(row)], []

    def _merged_rows(self, used: Collection[int]) -> dict[int, list[int]]:
        """For each row, the columns whose cell continues the one above. The same pass checks formulas and filters."""
        cell_utils, reader = optional_module("openpyxl.utils.cell", "files"), self._reader
        merged, saved, hidden_rows = defaultdict(list), defaultdict(set), 0
        (part,) = (link.target for sheet, link in reader.parser.find_sheets() if sheet.name == self._sheet.title)
        with reader.archive.open(part) as source:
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
                        merged[row].append(column - 1)
                elif node.tag == f"{_TAG}row":
                    hidden_rows += node.get("hidden") in ("1", "true") and len(node) > 0
                    node.clear()
        # Some writers save a 0 for every formula, and ask the spreadsheet to calculate them on opening.
        zeros = [column for column, values in saved.items() if values == {"0"}]
        if zeros and b'fullCalcOnLoad="1"' in reader.archive.read(reader.parser.workbook_part_name):
            raise _unsaved(f"Column {cell_utils.get_column_letter(zeros[0])} holds formulas")
        self._hidden_rows = hidden_rows
        return merged


def _chosen(book: Any, name: str | None, fit: Fit, no_header: bool) -> Any:
    sheets = [one for one in book.worksheets if name is None or folded(one.title) == folded(name)]
    if not sheets:
        names = ", ".join(map(repr, book.sheetnames))
        raise TableError("There is no sheet {name!r}. The sheets are: {sheets}.", name=name, sheets=names)
    fits = [_fit_of(one, fit, no_header) for one in sheets]
    best = [one for one, share in zip(sheets, fits, strict=True) if share == max(fits)]
    if len(best) > 1 and max(fits) == 1:
        names = " and ".join(repr(one.title) for one in best)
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
    # A number in a cell is never thousands, and one more digit says so.
    return text + "0" if numeric and isinstance(cell, float) and _LIKE_THOUSANDS.fullmatch(text) else text


def _values(sheet: Any) -> Any:
    sheet.reset_dimensions()  # Some writers state too small a range, and the rows beyond it would be lost.
    return sheet.iter_rows(values_only=True)


def _records(sheet: Any) -> Generator[Record, None, None]:
    return ((number, [_text(cell, False) for cell in row], []) for number, row in enumerate(_values(sheet), 1))
