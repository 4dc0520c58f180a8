"""A table that has been scanned, whose cells can now be asked anything cheaply."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Protocol

from .aggregation import Aggregation
from .rows import Row
from .sql.classes import class_steps
from .sql.dialects import EMBEDDED, Dialect
from .sql.query import with_steps
from .sql.scan import Scan
from .sql.totals import total_steps


class Engine(Protocol):
    """Both methods take DuckDB's grammar."""

    dialect: ClassVar[Dialect]
    keeps_order: ClassVar[bool]
    """Whether a row has a position."""

    def keep(self, query: str) -> str:
        """Run the query, and give the name under which its result is kept."""

    def run(self, query: str, most: int) -> list[Row]: ...


def aliases(aggregation: Aggregation) -> tuple[str, ...]:
    """Plain names for the columns, so that no engine has to quote a user's."""
    return tuple(f"column_{index}" for index in range(len(aggregation.columns)))


class Table(NamedTuple):
    """The wanted columns in an engine, under their `aliases`."""

    source: str
    titles: Sequence[str]
    """Of all the columns that there are."""
    engine: Engine
    line_numbers: Callable[[list[int]], list[int]] | None = None
    """From positions among the rows, counted from 1, to the lines of their file."""


def scan_of(source: str, aggregation: Aggregation, dialect: Dialect = EMBEDDED) -> Scan:
    columns = dict(zip(aggregation.columns, aliases(aggregation), strict=True))
    return Scan(aggregation, source, columns, dialect, observing=True)


@dataclass(frozen=True)
class Cells:
    aggregation: Aggregation
    table: Table
    name: str

    @classmethod
    def of(cls, table: Table, aggregation: Aggregation) -> "Cells":
        steps = scan_of(table.source, aggregation, table.engine.dialect).steps()
        return cls(aggregation, table, table.engine.keep(with_steps(steps, "SELECT * FROM pc_cells")))

    def rescan(self, select: str, most: int = 1, numbered: bool = False) -> list[Row]:
        """`select` may read the scan's steps, which keep the columns' aliases and, if `numbered`, `row_position`."""
        source, carried = self.table.source, aliases(self.aggregation)
        if numbered:
            position = "ROW_NUMBER() OVER ()" if self.table.engine.keeps_order else "0"
            source, carried = f"(SELECT *, {position} AS row_position FROM {source})", (*carried, "row_position")
        scan = replace(scan_of(source, self.aggregation, self.table.engine.dialect), carried=carried)
        return self.table.engine.run(with_steps(scan.steps(), select), most)

    def ask(self, select: str, most: int = 1) -> list[Row]:
        """`select` may read the cells under `name`, or any step after them."""
        steps = class_steps(self.aggregation, self.name) | total_steps(self.aggregation)[0]
        return self.table.engine.run(with_steps(steps, select) if "FROM pc_" in select else select, most)

    def totals(self, most: int) -> list[Row]:
        return self.ask(total_steps(self.aggregation)[1], most)
