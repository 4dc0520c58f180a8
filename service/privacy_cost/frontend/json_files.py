"""Opening a file or standard input that is no table of people, and reading a saved request, population or mechanism."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import jiter

from ..definitions.messages import Message
from ..readers.files import TableFile
from .errors import QuestionError

MAX_BYTES = 64 * 2**20


def read_json(name: str | Path, hint: Message | str) -> dict[str, Any]:
    return parsed(text_of(small_file(name, hint), hint), name, hint)


def small_file(name: str | Path, hint: Message | str, encoding: str | None = None) -> TableFile:
    """A pipe can be read only once, so it is kept in memory."""
    if name != "-" and (Path(name).is_file() or Path(name).is_dir()):
        return TableFile.at(Path(name), encoding)
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as pipe:
            content = pipe.read(MAX_BYTES + 1)
    except OSError as error:
        template = "{name} cannot be opened: {cause}.{hint}"
        raise QuestionError(template, name=name, cause=error.strerror, hint=hint) from None
    if len(content) > MAX_BYTES:
        raise _too_large(name, hint)
    return TableFile.of_bytes("Standard input" if name == "-" else str(name), content, encoding)


def text_of(file: TableFile, hint: Message | str) -> str:
    if not file.is_text:
        raise QuestionError("{name} is not JSON.{hint}", name=file.name, hint=hint)
    if (text := file.text(MAX_BYTES)) is None:
        raise _too_large(file.name, hint)
    return text


def parsed(text: str, name: str | Path, hint: Message | str) -> dict[str, Any]:
    try:
        document = jiter.from_json(text.encode(), allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError as error:
        raise QuestionError("{name} is not JSON: {cause}.{hint}", name=name, cause=error, hint=hint) from None
    if not isinstance(document, dict):
        raise QuestionError("{name} must hold a JSON object.{hint}", name=name, hint=hint)
    return document


def _too_large(name: object, hint: Message | str) -> QuestionError:
    return QuestionError("{name} is larger than any request or table of counts (64 MiB).{hint}", name=name, hint=hint)
