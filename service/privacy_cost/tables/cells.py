"""A table that has been scanned, whose cells can now be asked anything cheaply."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol

from ..schemas.common import Notice
from .aggregation import Aggregation
from .rows import Row
from .sql.classes import class_steps
from .sql.dialects import EMBEDDED, Dialect
from .sql.query import with_steps
from .sql.scan import Scan
from .sql.totals import total_steps

MOST_LINES_OF_COUNTS = 50_000


class Range(NamedTuple):
    low: float
    high: float


class Engine(Protocol):
    """Its methods take DuckDB's grammar."""

    dialect: ClassVar[Dialect]
    keeps_order: ClassVar[bool]
    """Whether a row has a position."""

    def keep(self, query: str) -> str:
        """Run the query, and give the name under which its result is kept."""

    def run(self, query: str, most: int) -> list[Row]: ...

    def scan(self, query: str, most: int) -> list[Row]:
        """`run`, for a query that reads the whole table."""


def aliases(aggregation: Aggregation) -> dict[str, str]:
    """Plain names for the columns, so that no engine has to quote a user's."""
    return {name: f"column_{at}" for at, name in enumerate(aggregation.columns)}


def unused_aliases(titles: Iterable[str]) -> dict[str, str]:
    return {title: f"unused_{at}" for at, title in enumerate(titles)}


class Table(NamedTuple):
    """The wanted columns in an engine, under their `aliases`."""

    source: str
    titles: Sequence[str]
    """Of all the columns that there are."""
    engine: Engine
    unused: Mapping[str, str] = {}
    """The aliases of the other columns that the checks look at, by their titles."""
    line_numbers: Callable[[list[int]], list[int]] | None = None
    """From positions among the rows, counted from 1, to the lines of their file."""
    warnings: Sequence[Notice] = ()
    """What was found in opening it."""
    sheet_filters: Sequence[str] = ()
    """What a workbook's filter keeps, each as COLUMN=VALUE."""


def scan_of(source: str, aggregation: Aggregation, dialect: Dialect = EMBEDDED) -> Scan:
    return Scan(aggregation, source, aliases(aggregation), dialect, observing=True)


@dataclass(frozen=True)
class Cells:
    aggregation: Aggregation
    table: Table
    name: str

    @classmethod
    def of(cls, table: Table, aggregation: Aggregation) -> "Cells":
        steps = scan_of(table.source, aggregation, table.engine.dialect).steps()
        return cls(aggregation, table, table.engine.keep(with_steps(steps, "SELECT * FROM pc_cells")))

    @property
    def aliases(self) -> dict[str, str]:
        return aliases(self.aggregation)

    @cached_property
    def line_count(self) -> int:
        return int(self.ask(f"SELECT COALESCE(SUM(line_count), 0) AS line_count FROM {self.name}")[0]["line_count"])

    @cached_property
    def ranges(self) -> dict[str, Range | None]:
        """Of each measured column, over the rows that have an outcome. None if it holds no number."""
        columns = self.aggregation.measured_columns
        if not columns:
            return {}
        ends = ", ".join(f"MIN(lowest_{at}) AS low_{at}, MAX(highest_{at}) AS high_{at}" for at in range(len(columns)))
        (found,) = self.ask(f"SELECT {ends} FROM {self.name} WHERE {self.has_outcome}")
        return {
            column: None if found[f"low_{at}"] is None else Range(found[f"low_{at}"], found[f"high_{at}"])
            for at, column in enumerate(columns)
        }

    @property
    def has_outcome(self) -> str:
        """A condition on the cells, or on the scan's rows."""
        return "omitted <> 1" if self.aggregation.omits_rows else "TRUE"

    @cached_property
    def rows(self) -> str:
        """The table's own rows that `where` keeps, to select from. Those of a small table are read only once."""
        kept = scan_of(self.table.source, self.aggregation, self.table.engine.dialect).kept
        query = f"SELECT * FROM {self.table.source} WHERE {kept}"
        return self.table.engine.keep(query) if self.line_count <= MOST_LINES_OF_COUNTS else f"({query}) AS pc_own"

    def ask_rows(self, select: str) -> list[Row]:
        """`select` reads `rows`, and gives at most one row."""
        return self.table.engine.scan(select, 1)

    def rescan(self, select: str, most: int = 1, numbered: bool = False) -> list[Row]:
        """`select` may read the scan's steps, which keep the columns' aliases and, if `numbered`, `row_position`."""
        engine = self.table.engine
        source = self.table.source
        carried = list(self.aliases.values())
        if numbered:
            position = "ROW_NUMBER() OVER ()" if engine.keeps_order else "0"
            source = f"(SELECT *, {position} AS row_position FROM {source})"
            carried.append("row_position")
        scan = replace(scan_of(source, self.aggregation, engine.dialect), carried=carried)
        return engine.scan(with_steps(scan.steps(), select), most)

    def ask(self, select: str, most: int = 1) -> list[Row]:
        """`select` may read the cells under `name`, or any step after them."""
        steps = class_steps(self.aggregation, self.name) | total_steps(self.aggregation)[0]
        return self.table.engine.run(with_steps(steps, select) if "FROM pc_" in select else select, most)

    def totals(self, most: int) -> list[Row]:
        return self.ask(total_steps(self.aggregation)[1], most)
