"""A Parquet file or a folder of them, as DuckDB reads it."""

import glob
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..errors import TableError
from .archives import is_hidden

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

PARQUET = b"PAR1"


def location(path: Path) -> str:
    """A path as SQL. DuckDB reads one as a pattern, and one with a scheme as a URL."""
    return "'" + glob.escape(str(path.resolve())).replace("'", "''") + "'"


class ParquetTable(NamedTuple):
    source: str
    """What to select from."""
    titles: list[str]
    cells: list[str]
    """What to select for each column."""
    files: list[Path]

    @classmethod
    def at(cls, path: Path, database: "DuckDBPyConnection") -> "ParquetTable":
        files = _files_under(path) if path.is_dir() else [path]
        partitioned = any("=" in str(file.parent.relative_to(path)) for file in files if file != path)
        partitions = "true, hive_types_autocast = false" if partitioned else "false"
        source = f"read_parquet({_listed(files)}, union_by_name = true, hive_partitioning = {partitions})"
        schema = database.execute(f"DESCRIBE FROM {source}").fetchall()
        typed = [column[1] != "VARCHAR" for column in schema]
        # DuckDB 1.4.0 reads Hive's name for an empty partition as a value, and can't bind a position in NULLIF.
        text = "CASE WHEN #{0} <> '__HIVE_DEFAULT_PARTITION__' THEN #{0} END" if partitioned else "#{}"
        cells = [("#{}" if is_typed else text).format(at + 1) for at, is_typed in enumerate(typed)]
        return cls(source, [column[0] for column in schema], cells, files)

    def require_in_every_file(self, positions: list[int], database: "DuckDBPyConnection") -> None:
        """A file without a column would give it as empty, and its people would count as nonrespondents."""
        counts = f"SELECT lower(name), count(DISTINCT file_name) FROM parquet_schema({_listed(self.files)}) GROUP BY 1"
        for name, count in database.execute(counts).fetchall() if len(self.files) > 1 else ():
            if count < len(self.files) and name in (self.titles[at].lower() for at in positions):
                template = "Column {name!r} is in only {count} of the {files} files."
                raise TableError(template, name=name, count=count, files=len(self.files))


def _listed(files: list[Path]) -> str:
    return f"[{', '.join(map(location, files))}]"


def _files_under(folder: Path) -> list[Path]:
    """Spark's own markers and checksums are passed over."""
    if any(any(folder.glob(sign)) for sign in ("_delta_log", ".hoodie", "metadata/*.metadata.json")):
        raise TableError(
            "{folder} is a Delta, Hudi or Iceberg table, whose files include deleted rows. Query it, or export it.",
            folder=folder,
        )
    files = sorted(
        file
        for file in folder.rglob("*")
        if file.is_file() and not is_hidden(file.relative_to(folder).parts, (".", "_"))
    )
    for path in files:
        with path.open("rb") as file:
            if file.read(len(PARQUET)) != PARQUET:
                raise TableError("A folder must hold only Parquet files, and {name} is not one.", name=path)
    if not files:
        raise TableError("There are no Parquet files in {folder}.", folder=folder)
    return files
