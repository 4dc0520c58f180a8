"""Opening a file or standard input that is no table of people, and reading a saved request, population or mechanism."""

import json
import os
import sys
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import jiter
from pydantic import BaseModel

from ...definitions.messages import Message
from ...schemas.encoding import encoded
from ..errors import TableError
from .files import TableFile

MAX_BYTES = 64 * 2**20


def read_json(name: str | Path, hint: Message | str) -> dict[str, Any]:
    return parsed(text_of(small_file(name, hint), hint), name, hint)


def as_document(data: Any, hint: Message) -> dict[str, Any]:
    """A model, a mapping or a file's path, as JSON."""
    if isinstance(data, str | os.PathLike):
        return read_json(os.fspath(data), hint)
    if not isinstance(data, BaseModel | Mapping):
        kind = f"{type(data).__module__}.{type(data).__name__}"
        raise TableError("A {kind} can't be used here.{hint}", kind=kind, hint=hint)
    try:
        return dict(json.loads(encoded(data)))
    except (TypeError, ValueError) as error:
        raise TableError("A field is not a finite number, a name or a list of those: {cause}", cause=error) from None


def is_document(text: str) -> bool:
    """Whether a text is a request or a population, and not a result's rows."""
    text = text.lstrip("\ufeff \t\r\n")
    if not text.startswith("{"):
        return False
    with suppress(ValueError, RecursionError):
        first, _ = json.JSONDecoder().raw_decode(text)
        return {"count", "tp", "score", "events", "data", "rows"}.isdisjoint(map(str.lower, first))
    return '"data"' not in text and '"meta"' not in text


def small_file(name: str | Path, hint: Message | str, encoding: str | None = None) -> TableFile:
    """A pipe can be read only once, so it is kept in memory."""
    if name != "-" and (Path(name).is_file() or Path(name).is_dir()):
        return TableFile.at(Path(name), encoding)
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as pipe:
            content = pipe.read(MAX_BYTES + 1)
    except OSError as error:
        template = "{name} cannot be opened: {cause}.{hint}"
        raise TableError(template, name=name, cause=error.strerror, hint=hint) from None
    if len(content) > MAX_BYTES:
        raise _too_large(name, hint)
    return TableFile.of_bytes("Standard input" if name == "-" else str(name), content, encoding)


def text_of(file: TableFile, hint: Message | str) -> str:
    if not file.is_text:
        raise TableError("{name} is not JSON.{hint}", name=file.name, hint=hint)
    text = file.text(MAX_BYTES)
    if text is None:
        raise _too_large(file.name, hint)
    return text


def parsed(text: str, name: str | Path, hint: Message | str) -> dict[str, Any]:
    try:
        document = jiter.from_json(text.encode(), allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError as error:
        raise TableError("{name} is not JSON: {cause}.{hint}", name=name, cause=error, hint=hint) from None
    if not isinstance(document, dict):
        raise TableError("{name} must hold a JSON object.{hint}", name=name, hint=hint)
    return document


def _too_large(name: object, hint: Message | str) -> TableError:
    return TableError("{name} is larger than any request or table of counts (64 MiB).{hint}", name=name, hint=hint)
