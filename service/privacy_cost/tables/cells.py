"""A table that has been scanned, whose cells can now be asked anything cheaply."""

from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from .aggregation import Aggregation
from .sql.classes import class_steps
from .sql.query import with_steps
from .sql.scan import Scan
from .sql.totals import total_steps

Row: TypeAlias = dict[str, Any]


class Engine(Protocol):
    """Both methods take DuckDB's dialect."""

    def keep(self, query: str) -> str:
        """Run the query, and give the name under which its result is kept."""

    def run(self, query: str, most: int) -> list[Row]: ...


def aliases(aggregation: Aggregation) -> tuple[str, ...]:
    """Plain names for the columns, so that no engine has to quote a user's."""
    return tuple(f"column_{index}" for index in range(len(aggregation.columns)))


@dataclass(frozen=True)
class Cells:
    aggregation: Aggregation
    engine: Engine
    name: str

    @classmethod
    def of(cls, table: str, aggregation: Aggregation, engine: Engine) -> "Cells":
        columns = dict(zip(aggregation.columns, aliases(aggregation), strict=True))
        steps = Scan(aggregation, table, columns, observing=True).steps()
        return cls(aggregation, engine, engine.keep(with_steps(steps, "SELECT * FROM pc_cells")))

    def ask(self, select: str, most: int = 1) -> list[Row]:
        """`select` may read the cells under `name`, or any step after them."""
        steps = class_steps(self.aggregation, self.name) | total_steps(self.aggregation)[0]
        return self.engine.run(with_steps(steps, select) if "FROM pc_" in select else select, most)

    def totals(self, most: int) -> list[Row]:
        return self.ask(total_steps(self.aggregation)[1], most)
