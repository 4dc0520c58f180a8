"""Drawing a sample from a file, with the chances of a plan."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from random import SystemRandom
from tempfile import TemporaryDirectory

from ..definitions.metrics import RATES, rate_names
from ..definitions.names import folded
from ..schemas.plans import AskCell
from .aggregation import Aggregation
from .cells import Cells, Table, aliases
from .engine import DuckDB, connection
from .errors import TableError, naming_engine_errors
from .files import load_whole
from .formats.files import TableFile
from .formats.headers import find_columns
from .formats.parquet import ParquetTable, location
from .numbers import with_plain_numbers
from .options import FileOptions
from .rows import Row
from .sql.phrases import literal

MAX_PEOPLE = 2_000_000
_SYSTEM = SystemRandom()
_ADDED = ("ask_chance", "ask", "rowid")
_ROW = "\0row"


def draw_sample(
    source: Path, aggregation: Aggregation, plan: Sequence[AskCell], target: Path, options: FileOptions
) -> int:
    """Copies the table with the columns `ask_chance` and `ask`, and gives the number of people drawn."""
    if aggregation.where:
        raise TableError(
            "The copy keeps every row, and each needs a chance, so filter the table first, without `where`."
        )
    if aggregation.count:
        raise TableError("A sample is drawn from a table with a row for each person, so `count` can't be used.")
    with (
        naming_engine_errors(source.name),
        connection("files") as engine,
        TemporaryDirectory(prefix="privacy-cost-") as scratch,
    ):
        titles = load_whole(engine, source, aggregation, Path(scratch), options)
        taken = [title for title in titles if folded(title) in _ADDED]
        if taken:
            raise TableError(
                "The table already has a column {name!r}. Rename it. If it is from an earlier draw, audit that: a "
                "second one would change the chances.",
                name=taken[0],
            )
        if engine.run("SELECT COUNT(*) AS people FROM people", 1)[0]["people"] > MAX_PEOPLE:
            raise TableError(
                "A sample is drawn from at most {limit:,} rows. Split the table, and the budget with it.",
                limit=MAX_PEOPLE,
            )
        drawn = 0
        draws = Path(scratch) / "draws"
        with draws.open("w", encoding="utf-8") as file:
            for row, chance in _chances(_people(engine, titles, aggregation, options.decimal), aggregation, plan):
                ask = _SYSTEM.random() < chance
                drawn += ask
                file.write(f"{row},{chance!r},{ask:d}\n")
        kinds = "{'line': 'BIGINT', 'ask_chance': 'DOUBLE', 'ask': 'INTEGER'}"
        engine.database.execute(
            f"COPY (SELECT people.*, draws.ask_chance, draws.ask FROM people JOIN read_csv({location(draws)}, columns ="
            f" {kinds}, header = false) AS draws ON people.rowid = draws.line ORDER BY people.rowid) TO"
            f" {literal(str(target.resolve()))} (FORMAT {'parquet' if target.suffix.lower() == '.parquet' else 'csv'})"
        )
    return drawn


def has_additions(earlier: Path, fresh: Path) -> bool:
    """Whether a file is a sample that differs from a fresh one in more than its draw."""
    with connection("files") as engine:
        try:
            with naming_engine_errors(earlier.name):
                file = TableFile.at(earlier)
                titles = file.opening if file.is_text else str(ParquetTable.at(earlier, engine.database).titles)
                if "ask_chance" not in titles.lower():
                    return False
                parquet = fresh.suffix.lower() == ".parquet"
                read = "read_parquet({})" if parquet else "read_csv({}, all_varchar = true, header = true, delim = ',')"
                old, new = (
                    f"SELECT * EXCLUDE (ask_chance, ask) FROM {read.format(location(candidate))}"
                    for candidate in (earlier, fresh)
                )
                return bool(engine.run(f"{old} EXCEPT ALL {new}", 1))
        except TableError:  # It has other columns, or has been saved in another way.
            return True


def _people(engine: DuckDB, titles: Sequence[str], aggregation: Aggregation, decimal: str | None) -> list[Row]:
    """Each row as a segment of its own, so that it is classified just as the plan's counts were."""
    found = find_columns(aggregation.columns, titles)
    each = aggregation.model_copy(update={"by": [_ROW], "dated_segments": False})
    columns = {_ROW: "rowid"} | {
        name: f"#{first + 1}" for name, (first, *_) in zip(aggregation.columns, found, strict=True)
    }
    picks = ", ".join(f"{columns[name]} AS {alias}" for name, alias in aliases(each).items())
    engine.database.execute(f"CREATE VIEW file_rows AS SELECT {picks} FROM people")
    plain = with_plain_numbers(engine.database, "file_rows", each, decimal)
    return Cells.of(Table(plain, titles, engine), each).totals(MAX_PEOPLE)


def _chances(people: list[Row], aggregation: Aggregation, plan: Sequence[AskCell]) -> Iterator[tuple[str, float]]:
    chances: dict[tuple[tuple[float, ...], str], float] = {
        (tuple(cell.proxy or ()), cell.outcome): cell.ask_chance for cell in plan
    }
    proxies = {proxy for proxy, _ in chances}
    rate = RATES[rate_names(aggregation.metric or "")[0]]

    @cache
    def cell_of(proxy: tuple[float, ...]) -> tuple[float, ...]:
        # Added up in another order, a cell's mean can differ in its last digit.
        return proxy if proxy in proxies else min(filter(None, proxies), key=lambda other: math.dist(other, proxy))

    for person in people:
        events, counted = (
            (sum(person[cell] for cell in cells) for cells in rate)
            if aggregation.counts_cells
            else (person["sum_g"], person["count"])
        )
        if not counted:
            yield person["segment"], 0.0
            continue
        cell = cell_of(tuple(person.get("proxy") or ()))
        yield person["segment"], chances[cell, "event" if events else "non_event"]
