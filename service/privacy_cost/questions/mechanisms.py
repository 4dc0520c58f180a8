"""The mechanism that the options name, or that a privatized table's own file does."""

import math
import os
from pathlib import Path
from typing import Any

from ..definitions.errors import QuestionError
from ..definitions.messages import Message
from ..definitions.missing import looks_missing
from ..definitions.names import NAME_SEPARATOR, folded, listing
from ..schemas.common import Notice, notice
from ..tables.formats.documents import as_document
from ..tables.mechanism_files import MechanismFile, mechanism_in, path_beside, record_beside
from ..tables.rows import Json
from .options import MECHANISM, Options, Question

MECHANISM_TYPES = ("none", "randomized_response", "unary_encoding", "subset_selection", "central")
_FILE_OR_TYPE = Message(" `mechanism` takes a file or one of {types}.", types=", ".join(MECHANISM_TYPES))


def given_mechanism(question: Question, options: Options, saved: Any = None) -> Any:
    """As JSON, or None if nothing names one. The options amend a `saved` request's own."""
    given = options.values_of([name for name in MECHANISM if name != "mechanism"])
    fields = {"groups" if name == "domain" else name: value for name, value in given.items()}
    if options.mechanism is not None:
        return _named(options.mechanism) | fields
    if saved is not None:
        return saved | fields if isinstance(saved, dict) else saved
    if fields or question.mechanism_field == "family":
        return {"type": "randomized_response", **fields}
    return None


def no_mechanism() -> QuestionError:
    """Assuming no noise would give the naive figures, with nothing to show that they are wrong."""
    return QuestionError("Say how the attribute is privatized: `epsilon` for randomized response, or `mechanism=none`.")


def _named(mechanism: Any) -> Json:
    if isinstance(mechanism, str) and mechanism in MECHANISM_TYPES:
        return {"type": mechanism}
    return mechanism_in(as_document(mechanism, _FILE_OR_TYPE), Message("`mechanism`"))


def with_mechanism_file(question: Question, table: Any, options: Options) -> tuple[Options, list[Notice]]:
    """The options that a privatized table implies, in place of any that say the same. Others are refused."""
    record = record_beside(table)
    if record is None or not os.path.exists(table):
        return options, []
    name = path_beside(table).name
    _refuse_other_uses(record, options, name)
    if not record.is_about(options.group):
        return options, [notice("unused_option.mechanism_file", name=name, names=listing(record.columns))]
    groups = set(map(folded, options.group or record.columns))
    if groups not in (record.private_columns, set(map(folded, record.columns))):
        raise QuestionError(
            "{name} says that {names} were privatized. Give just those as `group`; then `attributes` audits one of "
            "them, and `by` takes any other column.",
            name=name,
            names=listing(record.columns + record.emptied_columns),
        )
    # The other questions vary the mechanism, so their options are not about the table's.
    takes_its_mechanism = question.mechanism_field == "mechanism"
    for option, value in options.values_of(type(options).model_fields).items():
        if (takes_its_mechanism or option not in MECHANISM) and not _agrees(record, option, value):
            template = "`{option}` contradicts {name}, which says how this table was privatized. Remove it."
            raise QuestionError(template, option=option, name=name)
    if options.count:
        raise QuestionError(
            "{name} says that each row was randomized once, so a row can't stand for several people, and `count` would "
            "give intervals far too narrow. Privatize a table with a row for each person. If you counted the reports "
            "afterwards, save the counts under another name, and give this file as `mechanism`.",
            name=name,
        )
    implied = _implied(record, options)
    if takes_its_mechanism:
        implied.model_fields_set.difference_update(MECHANISM)
        implied.mechanism = record.mechanism
    has_changed = record.table_bytes not in (None, Path(table).stat().st_size)
    return implied, [notice("table_changed", name=name)] if has_changed else []


def _implied(record: MechanismFile, options: Options) -> Options:
    implied = options.model_copy()
    implied.group = record.columns
    implied.keyed_by = "reported_group"
    implied.patterns = record.set_valued
    implied.person = options.person or record.person
    implied.missing = list(dict.fromkeys(record.missing + options.missing))
    values = [value for group in record.groups for value in group.split(NAME_SEPARATOR)]
    like_codes = [] if record.set_valued else list(filter(looks_missing, values))
    implied.keep_group = list(dict.fromkeys(like_codes + options.keep_group))
    if len(options.group) > len(record.columns):  # One column holds the whole report, so names can't find a part.
        implied.attributes = [str(attribute_position(name, options, [])) for name in options.attributes]
    return implied


def attribute_position(attribute: str, options: Options, product_names: list[str]) -> int:
    """An attribute is named by its column, by its name in a product, or else by its position from 0."""
    columns = options.group if len(options.group) > 1 else []
    for names in (columns, product_names):
        if folded(attribute) in map(folded, names):
            return [folded(name) for name in names].index(folded(attribute))
    if columns or not attribute.isdecimal():
        raise QuestionError(
            "`attributes` must be one of several of `group`, or a position from 0, and {attribute!r} is not.",
            attribute=attribute,
        )
    return int(attribute)


def _refuse_other_uses(record: MechanismFile, options: Options, name: str) -> None:
    for column in (*options.by, *options.adjust_for, *options.control):
        if folded(column) in record.private_columns:
            template = "Column {column!r} holds randomized reports ({name}), so it can't be a segment or a control."
            raise QuestionError(template, column=column, name=name)
    for column in options.where:
        if folded(column) in record.private_columns:
            template = "Column {column!r} holds randomized reports ({name}), so `where` can't be used on it."
            raise QuestionError(template, column=column, name=name)


def _agrees(record: MechanismFile, option: str, value: Any) -> bool:
    match option:
        case "keyed_by":
            return bool(value == "reported_group")
        case "patterns":
            return record.set_valued
        case "mechanism":
            given = _without_nulls(_named(value))
            return all(entry == record.mechanism.get(key) for key, entry in given.items())
        case "domain":  # A pattern's digits follow the groups' order.
            return value == record.groups or (not record.set_valued and sorted(value) == sorted(record.groups))
        case "missing":
            return set(map(folded, value)).isdisjoint(map(folded, record.groups))
        case "bands":
            return set(map(folded, value)).isdisjoint(map(folded, record.columns))
    if option not in MECHANISM:
        return True
    recorded = record.mechanism.get(option)
    return math.isclose(value, recorded) if isinstance(recorded, float) else bool(value == recorded)


def _without_nulls(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _without_nulls(value) for key, value in node.items() if value is not None}
    return [_without_nulls(entry) for entry in node] if isinstance(node, list) else node
