"""What can go wrong between a table and its aggregates."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from ..definitions.errors import PrivacyCostError
from ..definitions.messages import Message


class TableError(PrivacyCostError, ValueError):
    """The table cannot be aggregated as asked. The message names the cause and the remedy."""

    code = "invalid_table"


class TableWarning(UserWarning):
    """The table was read, but with an assumption that its owner should know of."""

    def __init__(self, message: str | Message = "") -> None:
        self.wording = Message.of(message)
        super().__init__(self.wording.render())


def note(message: str | Message, /, **parameters: object) -> None:
    warnings.warn(TableWarning(Message.of(message, **parameters)), stacklevel=4)


class GroupBlindWarning(TableWarning):
    """Whether it is given, and what it says, depend on nobody's group. Only these may go with noisy counts."""


def group_blind_note(message: str | Message, /, **parameters: object) -> None:
    warnings.warn(GroupBlindWarning(Message.of(message, **parameters)), stacklevel=4)


def optional_module(name: str, extra: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"This needs {error.name}, from the `{extra}` extra. In the project's folder, run: pip install '.[{extra}]'"
        ) from None


@contextmanager
def naming_engine_errors(name: str) -> Iterator[None]:
    try:
        yield
    except optional_module("duckdb", "files").Error as error:
        raise TableError("{file} cannot be read: {cause}", file=name, cause=str(error).splitlines()[0]) from None
