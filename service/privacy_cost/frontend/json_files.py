"""Reading a saved request, population or mechanism."""

import json
import sys
from pathlib import Path
from typing import Any

import jiter

from ..definitions.messages import Message
from .errors import QuestionError

_MAX_BYTES = 64 * 2**20


def read_json(name: str | Path, hint: Message | str) -> dict[str, Any]:
    return parsed(read_text(name, hint), name, hint)


def read_text(name: str | Path, hint: Message | str) -> str:
    try:
        raw = sys.stdin.buffer.read(_MAX_BYTES + 1) if name == "-" else _start_of(Path(name))
        if len(raw) > _MAX_BYTES:
            raise ValueError("it is larger than any request")
        return decoded(raw)
    except OSError as error:
        raise QuestionError(
            "{name} cannot be opened: {cause}.{hint}", name=name, cause=error.strerror, hint=hint
        ) from None
    except ValueError as error:
        raise QuestionError("{name} is not JSON in UTF-8: {cause}.{hint}", name=name, cause=error, hint=hint) from None


def decoded(raw: bytes, errors: str = "strict") -> str:
    """Windows PowerShell redirects output as UTF-16."""
    return raw.decode(json.detect_encoding(raw), errors)


def parsed(text: str, name: str | Path, hint: Message | str) -> dict[str, Any]:
    try:
        document = jiter.from_json(text.encode(), allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError as error:
        raise QuestionError("{name} is not JSON in UTF-8: {cause}.{hint}", name=name, cause=error, hint=hint) from None
    if not isinstance(document, dict):
        raise QuestionError("{name} must hold a JSON object.{hint}", name=name, hint=hint)
    return document


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_MAX_BYTES + 1)
