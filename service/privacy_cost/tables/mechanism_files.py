"""The file that keeps a mechanism with the table that it privatized. Users store these: see docs/mechanisms.md."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from ..definitions.names import folded
from ..schemas.mechanisms import Mechanism
from .errors import TableError
from .formats.documents import read_json

FORMAT_VERSION = 1
SUFFIX = ".mechanism.json"


class MechanismFile(BaseModel):
    format_version: int = FORMAT_VERSION
    mechanism: dict[str, Any]
    """As the API writes it, with its groups."""
    columns: list[str]
    """Those that hold the report."""
    emptied_columns: list[str] = []
    """The other columns of an intersection whose reports do not split into attributes."""
    missing: list[str] = []
    person: str | None = None
    table_bytes: int | None = None

    @property
    def groups(self) -> list[str]:
        return list(self.mechanism.get("groups") or ())

    @property
    def private_columns(self) -> set[str]:
        return set(map(folded, self.columns + self.emptied_columns))

    def is_about(self, columns: list[str]) -> bool:
        """With no columns named, it names them itself."""
        return not self.private_columns.isdisjoint(map(folded, columns or self.columns))

    @property
    def set_valued(self) -> bool:
        return self.mechanism["type"] in ("unary_encoding", "subset_selection")


def path_beside(table: str | os.PathLike[str]) -> Path:
    return Path(os.fspath(table) + SUFFIX)


def paths_beside(table: str | os.PathLike[str]) -> list[Path]:
    """A link to the table, or a compressed copy of it, still holds reports."""
    plain = [Path(table).with_suffix("")] if Path(table).suffix in (".gz", ".zip", ".bz2", ".xz") else []
    return list(map(path_beside, [table, os.path.realpath(table), *plain]))


def mechanism_in(document: Mapping[str, Any], name: object) -> dict[str, Any]:
    """From a mechanism, a mechanism file, a request, or the answer of a design, a comparison or a plan."""
    if document.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        version = document["format_version"]
        raise TableError(
            "{name} has format version {version!r}, and this release reads {known}. Upgrade.",
            name=name,
            version=version,
            known=FORMAT_VERSION,
        )
    ranking = document.get("ranking")
    if isinstance(ranking, list) and ranking and isinstance(ranking[0], dict):
        document = ranking[0]
    mechanism = document.get("mechanism", document)
    if not isinstance(mechanism, Mapping):
        raise TableError("{name} holds no mechanism.", name=name)
    return dict(mechanism)


def record_beside(table: Any) -> MechanismFile | None:
    if not isinstance(table, str | os.PathLike):
        return None
    path = next((candidate for candidate in paths_beside(table) if candidate.exists()), None)
    if path is None:
        return None
    document = read_json(path, " It says how the table was privatized, so restore it.")
    mechanism_in(document, path)
    try:
        record = MechanismFile.model_validate(document)
        TypeAdapter(Mechanism).validate_python(record.mechanism)
    except ValidationError as error:
        first = error.errors()[0]
        raise TableError(
            "{path} is damaged at {place}: {cause}.",
            path=path,
            place="/".join(map(str, first["loc"])),
            cause=first["msg"],
        ) from None
    return record
