"""Embedded DuckDB."""

import os
import shutil
import tempfile
import threading
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, ClassVar, TypeAlias

from .aggregation import Aggregation
from .errors import optional_module
from .rows import Row
from .sql.dialects import EMBEDDED, Dialect

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Progress: TypeAlias = Callable[[str], None]
_PROGRESS_SECONDS = 2.0
_OPEN: "list[DuckDBPyConnection]" = []


@dataclass(frozen=True)
class DuckDB:
    database: "DuckDBPyConnection"
    dialect: ClassVar[Dialect] = EMBEDDED
    keeps_order: ClassVar[bool] = True

    def prepare_for(self, aggregation: Aggregation) -> None:
        if aggregation.period or aggregation.dated_segments:  # The day of an instant must not depend on the machine.
            self.database.execute("SET TimeZone = 'UTC'")

    def keep(self, query: str) -> str:
        name = f"kept_{uuid.uuid4().hex}"
        # The few cells are then added up in one order, so that a second run gives the same last digits.
        self.database.execute(f"RESET threads; CREATE TEMP TABLE {name} AS {query} ORDER BY ALL; SET threads = 1")
        return name

    def scan(self, query: str, most: int) -> list[Row]:
        self.database.execute("RESET threads")
        rows = self.run(query, most)
        self.database.execute("SET threads = 1")
        return rows

    def run(self, query: str, most: int) -> list[Row]:
        result = self.database.execute(query)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchmany(most)]


def _opened(extra: str, spill: str) -> "DuckDBPyConnection":
    settings = {"autoinstall_known_extensions": False, "temp_directory": spill}
    database: DuckDBPyConnection = optional_module("duckdb", extra).connect(config=settings)
    # Each block is read once, so caching the file would only make memory grow with it.
    return database.execute("SET enable_external_file_cache = false")


@lru_cache(maxsize=4)
def _standing(process: int, thread: int) -> "DuckDBPyConnection":
    """Opening a database takes as long as aggregating a large frame, so each thread keeps one."""
    spill = tempfile.mkdtemp(prefix="privacy-cost-")
    database = _opened("frames", spill)
    weakref.finalize(database, shutil.rmtree, spill, ignore_errors=True)
    return database


@contextmanager
def frame_connection() -> Iterator[DuckDB]:
    """What is kept or registered in it goes when it closes."""
    with _standing(os.getpid(), threading.get_ident()).cursor() as database:
        yield DuckDB(database.execute("RESET threads; SET enable_progress_bar = false"))


def interrupt_queries() -> None:
    """Safe from any thread."""
    for database in list(_OPEN):
        with suppress(optional_module("duckdb", "files").ConnectionException):
            database.interrupt()


@contextmanager
def connection(extra: str, progress: Progress | None = None) -> Iterator[DuckDB]:
    with tempfile.TemporaryDirectory(prefix="privacy-cost-") as spill, _opened(extra, spill) as database:
        # DuckDB would draw its own bar on standard output, in the middle of the JSON.
        database.execute(f"SET enable_progress_bar = {progress is not None}; SET enable_progress_bar_print = false")
        done = threading.Event()

        def watch(report: Progress) -> None:
            while not done.wait(_PROGRESS_SECONDS):
                percent = database.query_progress()
                if percent >= 0:
                    report(f"Scanning: {percent:.0f}%")

        _OPEN.append(database)
        watcher = threading.Thread(target=watch, args=(progress,), daemon=True)
        if progress:
            watcher.start()
        try:
            yield DuckDB(database)
        finally:
            database.interrupt()  # After Ctrl-C its threads would finish their query before it could close.
            _OPEN.remove(database)
            done.set()
            if progress:
                watcher.join()
