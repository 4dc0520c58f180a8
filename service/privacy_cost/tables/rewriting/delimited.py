"""Delimited text. Only the replaced cells are written anew: every other character stays, quotes and line ends too."""

import codecs
import io
import re
from collections.abc import Container, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

from ..errors import TableError
from ..formats.files import TableFile
from ..formats.headers import fit_to
from ..formats.text import MAX_LINE_CHARACTERS, next_line, records, text_header
from .job import Coded, Job

_CHARACTERS_AT_ONCE = 2**16
_QUOTED = r' *+"(?:[^"]++|"")*+"[ ]*+'


def copy_delimited(table: TableFile, source: Path, target: Path, job: Job) -> None:
    delimiter, header = text_header(table.lines, fit_to(job.wanted), job.no_header)
    encoding = table.encoding
    positions = job.positions(header.titles, header.advice)
    if delimiter == " " and len(header.titles) > 1:
        raise TableError("A table that is delimited by spaces can't be copied faithfully. Save it as CSV.")
    layout = _Layout(delimiter, positions, header.titles, job)
    rows = 0
    if encoding == "utf-16":
        encoding = "utf-16-le" if table.start.startswith(codecs.BOM_UTF16_LE) else "utf-16-be"
    with source.open(encoding=encoding, newline="") as file, target.open("w", encoding=encoding, newline="") as copy:
        above = header.row + 1
        for block in _blocks(file, layout.whole_rows):
            start = 0
            while above and (row := layout.any_row.match(block, start)):
                above -= 1
                start = row.end()
                copy.write(row[0] if above else layout.without_dropped(row[0]))
            text, count = layout.replaced(block[start:])
            copy.write(layout.without_dropped(text))
            job.report(rows, rows + count)
            rows += count


def _blocks(file: TextIO, whole_rows: re.Pattern[str]) -> Iterator[str]:
    """Pieces of the text that end where a row does."""
    rest = ""
    while more := file.read(_CHARACTERS_AT_ONCE) + next_line(file):
        rest += more
        found = whole_rows.match(rest) if '"' in rest else None
        end = found.end() if found else len(rest)
        yield rest[:end]
        rest = rest[end:]
        if len(rest) > MAX_LINE_CHARACTERS:
            break
    if rest:
        raise TableError("A row that starts with {rest!r} cannot be read. Look for an unclosed quote.", rest=rest[:30])


class _Layout:
    def __init__(self, delimiter: str, positions: Sequence[int], titles: Sequence[str], job: Job) -> None:
        self._delimiter = delimiter
        self._positions = positions
        self._titles = titles
        self._job = job
        mark = re.escape(delimiter)
        self._ordered = sorted(positions)
        plain = rf"[^{mark}\r\n]*+"
        cell = rf'(?:\ufeff?{_QUOTED}|(?! *+"){plain})'
        self.any_row = re.compile(rf"(?!\Z){cell}(?:{mark}{cell})*+(?:\r\n?|\n|\Z)")
        self.whole_rows = re.compile(f"(?:{self.any_row.pattern})*+")
        self._plain_row = self._row(plain, mark)
        self._quoted_row = self._row(cell, mark)
        dropped = sorted(job.dropped_positions(titles), reverse=True)
        self._rows_around_dropped = [self._row_around(position, cell, mark) for position in dropped]

    def _row_around(self, position: int, cell: str, mark: str) -> re.Pattern[str]:
        """Its groups are the text before and after that cell and its delimiter, or else a row that is too short."""
        end = r"(?:\r\n?|\n|\Z)"
        if position == 0:
            around = f"(\ufeff?){cell}{mark}({cell}(?:{mark}{cell})*+{end})"
        else:
            around = f"({cell}(?:{mark}{cell}){{{position - 1}}}){mark}{cell}((?:{mark}{cell})*+{end})"
        return re.compile(f"{around}|({self.any_row.pattern})")

    def without_dropped(self, rows: str) -> str:
        for pattern in self._rows_around_dropped:
            rows = pattern.sub(r"\1\2\3", rows)
        return rows

    def _row(self, cell: str, mark: str) -> re.Pattern[str]:
        """Its groups are the wanted cells, the text between them, and last any row that does not fit."""
        parts = list[str]()
        done = 0
        for at in self._ordered:
            parts.append(f"({mark * bool(parts)}{(cell + mark) * (at - done)})({cell})")
            done = at + 1
        end = r"(?:\r\n?|\n|\Z)"
        later = len(self._titles) - done
        # The first form is the usual row, and is matched faster than the second, which takes in short ones.
        rest = f"({(mark + cell) * later}\\r?\\n|(?:{mark}{cell}){{0,{later}}}+[{mark} ]*+{end})"
        return re.compile(rf"(?![\r\n]|\Z){''.join(parts)}{rest}|(?!\Z)({cell}(?:{mark}{cell})*+{end})")

    def replaced(self, block: str) -> tuple[str, int]:
        quoted = '"' in block
        job = self._job
        shown = islice(
            records(io.StringIO(block, ""), self._delimiter, strict=False), job.observer.rows_wanted(len(self._titles))
        )
        job.show(self._titles, self._positions, (cells for _, cells, _ in shown))
        pieces = (self._quoted_row if quoted else self._plain_row).split(block)
        step = 2 * len(self._ordered) + 3
        if quoted:
            self._refuse_swallowed_rows(block)
        slots = [2 + 2 * self._ordered.index(at) for at in self._positions]
        seen = set(pieces[slots[0] :: step])
        odd = self._rows_to_keep(pieces, step, slots[0]) if None in seen or self._has_title(seen) else {}
        columns = [pieces[slot::step] for slot in slots]
        persons = list(map(_unquoted, columns[-1])) if job.person else None
        cells = job.replace(Coded.of(columns[: len(job.columns)], _unquoted), persons)
        for index, slot in enumerate(slots[: len(job.columns)]):
            pieces[slot::step] = cells.column(index, self._written)
        for row, text in odd.items():
            pieces[row * step] = text
        return "".join(filter(None, pieces)), len(columns[0])

    def _has_title(self, cells: Container[str]) -> bool:
        title = self._titles[self._positions[0]]
        return not self._job.no_header and (title in cells or f'"{title}"' in cells)

    def _rows_to_keep(self, pieces: list[str], step: int, slot: int) -> dict[int, str]:
        """Takes out the blank rows, those that end before the columns, and repeated headers. Gives their text, by
        the number of the row that they stand before."""
        kept = dict[int, str]()
        fitting = list[str]()
        for start in range(0, len(pieces) - 1, step):
            row = pieces[start : start + step]
            text = "".join(filter(None, row))
            if row[slot] is not None and not (self._has_title([row[slot]]) and self._is_header(text)):
                fitting += row
                continue
            cells = list(map(_unquoted, text.rstrip("\r\n\x1a").split(self._delimiter)))
            # In a row that has lost a cell, or has another delimiter, the group may stand anywhere.
            beyond = any(cells[min(self._positions[: len(self._job.columns)]) :])
            if row[slot] is None and (beyond or self._job.mentions_a_value(text)):
                raise TableError(
                    "The row that starts with {text!r} does not fit the header's {count} cells, so its group would "
                    "stay in the clear. Mend it, and put quotes around values that hold the delimiter.",
                    text=text[:30],
                    count=len(self._titles),
                )
            kept[len(fitting) // step] = kept.get(len(fitting) // step, "") + text
        pieces[:] = [*fitting, ""]
        return kept

    def _is_header(self, text: str) -> bool:
        return [_unquoted(cell).strip() for cell in text.split(self._delimiter)] == list(map(str.strip, self._titles))

    def _refuse_swallowed_rows(self, block: str) -> None:
        """Two stray quotes make one cell of the rows between them, whose values would then stay in the clear."""
        rows = self.any_row.findall(block)
        positions = self._positions[: len(self._job.columns)]
        for row in rows if len(rows) < len(block.splitlines()) else ():
            lines = [line.split(self._delimiter) for line in row.splitlines()]
            full = [[cells[at].strip(' "') for at in positions] for cells in lines if len(cells) >= len(self._titles)]
            if len(full) > 1 and sum(map(self._job.is_value, full)) > 1:
                raise TableError(
                    "A quote in the row that starts with {row!r} swallows the next rows. Remove it.", row=row[:30]
                )

    def _written(self, value: str) -> str:
        """Quoted only by what it is, since the old cell's quotes could tell what that was."""
        needs_quotes = re.search(rf'["\r\n{re.escape(self._delimiter)}]|^0\d', value)
        return '"' + value.replace('"', '""') + '"' if needs_quotes else value


def _unquoted(cell: str) -> str:
    text = cell.strip().lstrip("\ufeff")
    return text[1:-1].replace('""', '"') if len(text) > 1 and text[0] == text[-1] == '"' else text
