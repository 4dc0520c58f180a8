"""What can go wrong between a table and its aggregates."""

import warnings
from importlib import import_module
from typing import Any


class TableError(ValueError):
    """The table cannot be aggregated as asked. The message names the cause and the remedy."""


class TableWarning(UserWarning):
    """The table was read, but with an assumption that its owner should know of."""


def note(message: str) -> None:
    warnings.warn(message, TableWarning, stacklevel=4)


def optional_module(name: str, extra: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"This needs {error.name}, from the `{extra}` extra. In the project's folder, run: pip install '.[{extra}]'"
        ) from None
