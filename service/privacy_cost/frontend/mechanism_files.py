"""The file that keeps a mechanism with the table that it privatized. Users store these: see docs/mechanisms.md."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from ..definitions.messages import Message
from ..definitions.missing import GROUP_SIGNS
from ..definitions.names import listing
from ..readers.columns import folded
from ..readers.errors import note
from ..schemas.mechanisms import Mechanism
from .errors import QuestionError
from .json_files import read_json
from .options import MECHANISM

FORMAT_VERSION = 1
SUFFIX = ".mechanism.json"
_MECHANISM_OPTIONS = {option.name for option in MECHANISM}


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
    def set_valued(self) -> bool:
        return self.mechanism["type"] in ("unary_encoding", "subset_selection")


def path_beside(table: str | os.PathLike[str]) -> Path:
    return Path(os.fspath(table) + SUFFIX)


def paths_beside(table: str | os.PathLike[str]) -> list[Path]:
    """A link to the table, or a compressed copy of it, still holds reports."""
    plain = [Path(table).with_suffix("")] if Path(table).suffix in (".gz", ".zip", ".bz2", ".xz") else []
    return [*map(path_beside, [table, os.path.realpath(table), *plain])]


def mechanism_in(document: Mapping[str, Any], name: object) -> Any:
    """From a mechanism, a mechanism file, a request, or the answer of a design, a comparison or a plan."""
    if document.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        version = document["format_version"]
        raise QuestionError(
            "{name} has format version {version!r}, and this release reads {known}. Upgrade.",
            name=name,
            version=version,
            known=FORMAT_VERSION,
        )
    if isinstance(ranking := document.get("ranking"), list) and ranking and isinstance(ranking[0], dict):
        document = ranking[0]
    if not isinstance(mechanism := document.get("mechanism", document), Mapping):
        raise QuestionError("{name} holds no mechanism.", name=name)
    return dict(mechanism)


def record_beside(table: Any) -> MechanismFile | None:
    if not isinstance(table, str | os.PathLike):
        return None
    if (path := next((one for one in paths_beside(table) if one.exists()), None)) is None:
        return None
    document = read_json(path, " It says how the table was privatized, so restore it.")
    mechanism_in(document, path)
    try:
        record = MechanismFile.model_validate(document)
        TypeAdapter(Mechanism).validate_python(record.mechanism)
    except ValidationError as error:
        first = error.errors()[0]
        raise QuestionError(
            "{path} is damaged at {place}: {cause}.",
            path=path,
            place="/".join(map(str, first["loc"])),
            cause=first["msg"],
        ) from None
    return record


def with_record(table: Any, given: Mapping[str, Any]) -> Mapping[str, Any]:
    """The options that a privatized table implies, in place of any that say the same. Others are refused."""
    if (record := record_beside(table)) is None or not Path(table).exists():
        return given
    name, private = path_beside(table).name, {*map(folded, record.columns + record.emptied_columns)}
    groups = list(given.get("group") or record.columns)
    if used := [
        one
        for one in (*given.get("by", ()), *given.get("adjust_for", ()), *given.get("control", ()))
        if folded(one) in private
    ]:
        raise QuestionError(
            "Column {column!r} holds randomized reports ({name}), so it can't be a segment or a control.",
            column=used[0],
            name=name,
        )
    if used := [one for one in given.get("where", ()) if folded(one) in private]:
        template = "Column {column!r} holds randomized reports ({name}), so `where` can't be used on it."
        raise QuestionError(template, column=used[0], name=name)
    if not private & {*map(folded, groups)}:
        note(
            "{name} is about {names}, which is not the `group`, so it was not used.",
            name=name,
            names=listing(record.columns),
        )
        return given
    if {*map(folded, groups)} not in (private, {*map(folded, record.columns)}):
        raise QuestionError(
            "{name} says that {names} were privatized. Give just those as `group`; then `attributes` audits one of "
            "them, and `by` takes any other column.",
            name=name,
            names=listing(record.columns + record.emptied_columns),
        )
    _refuse_contradictions(record, given, name)
    if "count" in given:
        raise QuestionError(
            "{name} says that each row was randomized once, so a row can't stand for several people, and `count` would "
            "give intervals far too narrow. Privatize a table with a row for each person. If you counted the reports "
            "afterwards, save the counts under another name, and give this file as `mechanism`.",
            name=name,
        )
    if record.table_bytes not in (None, Path(table).stat().st_size):
        note(
            "The table has changed since {name} was written. If its groups are no longer reports, delete that file.",
            name=name,
        )
    odd = [group for group in record.groups if folded(group) in GROUP_SIGNS and not record.set_valued]
    implied = {
        "group": record.columns,
        "keyed_by": "reported_group",
        "mechanism": record.mechanism,
        "missing": [*dict.fromkeys([*record.missing, *given.get("missing", ())])],
        "keep_group": [*dict.fromkeys([*odd, *given.get("keep_group", ())])],
        "patterns": record.set_valued,
        "person": given.get("person", record.person),
    }
    kept = {key: value for key, value in given.items() if key not in _MECHANISM_OPTIONS}
    return kept | {key: value for key, value in implied.items() if value}


def _refuse_contradictions(record: MechanismFile, given: Mapping[str, Any], name: str) -> None:
    for key, value in given.items():
        if not _agrees(record, key, value):
            raise QuestionError(
                "`{option}` contradicts {name}, which says how this table was privatized. Remove it.",
                option=key,
                name=name,
            )


def _agrees(record: MechanismFile, option: str, value: Any) -> bool:
    mechanism = record.mechanism
    match option:
        case "keyed_by":
            return bool(value == "reported_group")
        case "patterns":
            return record.set_valued
        case "mechanism":
            return _is_same(value, mechanism)
        case "domain":  # A pattern's digits follow the groups' order.
            return list(value) == record.groups or (not record.set_valued and sorted(value) == sorted(record.groups))
        case "missing":
            return not {*map(folded, value)} & {*map(folded, record.groups)}
        case "bands":
            return not {*map(folded, value)} & {*map(folded, record.columns)}
    return option not in _MECHANISM_OPTIONS or _is_close(value, mechanism.get(option))


def _is_close(value: Any, recorded: Any) -> bool:
    return math.isclose(value, recorded) if isinstance(recorded, float) else bool(value == recorded)


def _is_same(named: Any, mechanism: dict[str, Any]) -> bool:
    if isinstance(named, BaseModel):
        named = named.model_dump()
    elif isinstance(named, str | os.PathLike):
        named = read_json(os.fspath(named), "") if Path(named).is_file() else {"type": named}
    return all(
        value in (None, mechanism.get(key))
        for key, value in _without_nulls(mechanism_in(named, Message("`mechanism`"))).items()
    )


def _without_nulls(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _without_nulls(value) for key, value in node.items() if value is not None}
    return [*map(_without_nulls, node)] if isinstance(node, list) else node
