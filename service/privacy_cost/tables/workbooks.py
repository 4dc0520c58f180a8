"""An .xlsx sheet's rows, as a person sees them."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

from .columns import find_columns, folded
from .errors import TableError, optional_module
from .records import Header, find_header

_SHEET = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


class Sheet:
    """The named sheet, or the only one that has the columns."""

    def __init__(self, file: Any, path: Path, name: str | None, wanted: Sequence[str], no_header: bool) -> None:
        try:
            book = optional_module("openpyxl", "files").load_workbook(file, read_only=True, data_only=True)
        except (zipfile.BadZipFile, KeyError, SyntaxError, OSError) as error:
            raise TableError(
                "{file} is not a readable .xlsx workbook ({cause}). Save it again.", file=path.name, cause=error
            ) from None
        sheets = [one for one in book.worksheets if name is None or folded(one.title) == folded(name)]
        if not sheets:
            raise TableError(
                "There is no sheet {name!r}. The sheets are: {sheets}.",
                name=name,
                sheets=", ".join(map(repr, book.sheetnames)),
            )
        matches = [_matches(one, wanted, no_header) for one in sheets]
        best = [one for one, count in zip(sheets, matches, strict=True) if count == max(matches)]
        if len(best) > 1 and max(matches) == len(wanted):
            raise TableError(
                "Sheets {sheets} all have the columns. Choose with `sheet`.",
                sheets=" and ".join(repr(one.title) for one in best),
            )
        self._sheet, self._wanted = best[0], wanted
        self._never_calculated = any(
            b'fullCalcOnLoad="1"' in book._archive.read(part)
            for part in book._archive.namelist()
            if part.endswith("workbook.xml")
        )
        self.header: Header = find_header(_plain_rows(self._sheet), wanted, no_header)

    def rows(self, numeric: Sequence[str]) -> Generator[list[str], None, None]:
        """A merged cell's value stands in each of its rows."""
        positions = dict(
            zip(self._wanted, find_columns(self._wanted, self.header.titles, self.header.advice), strict=True)
        )
        merged = self._merged_rows({at for found in positions.values() for at in found})
        numbers, above = {at for name in numeric for at in positions[name]}, list[Any]()
        for number, cells in enumerate(_values(self._sheet), 1):
            row = list(cells)
            for at in merged.get(number, ()):
                row += [None] * (at + 1 - len(row))
                row[at] = above[at] if at < len(above) else None
            above = row
            yield [_text(cell, at in numbers) for at, cell in enumerate(row)]

    def _merged_rows(self, used: set[int]) -> dict[int, list[int]]:
        """For each row, the columns whose cell continues the one above. openpyxl's streaming reader shows neither
        merged cells nor formulas beside their values, so the sheet's XML is read for both."""
        cell_utils = optional_module("openpyxl.utils.cell", "files")
        merged, saved = defaultdict(list), defaultdict(set)
        with self._sheet._get_source() as source:
            for _, node in iterparse(source):
                if node.tag == f"{_SHEET}c" and node.find(f"{_SHEET}f") is not None and node.get("r"):
                    row, column = cell_utils.coordinate_to_tuple(node.get("r"))
                    value = node.findtext(f"{_SHEET}v")
                    if column - 1 in used and row > self.header.row:
                        if not value and node.get("t") != "str":
                            raise _unsaved(f"Cell {node.get('r')} holds a formula")
                        saved[column].add(value)
                elif node.tag == f"{_SHEET}mergeCell":
                    column, top, _, bottom = cell_utils.range_boundaries(node.get("ref"))
                    for row in range(top + 1, bottom + 1) if column - 1 in used else ():
                        merged[row].append(column - 1)
                elif node.tag == f"{_SHEET}row":
                    node.clear()
        # Some writers save a 0 for every formula, and ask the spreadsheet to calculate them on opening.
        if self._never_calculated and (zeros := [column for column, values in saved.items() if values == {"0"}]):
            raise _unsaved(f"Column {cell_utils.get_column_letter(zeros[0])} holds formulas")
        return merged


def _unsaved(what: str) -> TableError:
    return TableError("{what} with no saved value. Open the workbook in a spreadsheet program and save it.", what=what)


def _text(cell: Any, numeric: bool) -> str:
    text = "" if cell is None else str(cell)
    # A number in a cell is never thousands, and one more digit says so.
    return text + "0" if numeric and isinstance(cell, float) and _LIKE_THOUSANDS.fullmatch(text) else text


def _values(sheet: Any) -> Any:
    sheet.reset_dimensions()  # Some writers state too small a range, and the rows beyond it would be lost.
    return sheet.iter_rows(values_only=True)


def _plain_rows(sheet: Any) -> Iterator[list[str]]:
    return ([_text(cell, False) for cell in row] for row in _values(sheet))


def _matches(sheet: Any, wanted: Sequence[str], no_header: bool) -> int:
    try:
        return find_header(_plain_rows(sheet), wanted, no_header).matches
    except TableError:
        return -1
