"""What can go wrong between a table and its aggregates."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from ..definitions.errors import PrivacyCostError


class TableError(PrivacyCostError, ValueError):
    """The table cannot be aggregated as asked. The message names the cause and the remedy."""

    code = "invalid_table"


class CountTableError(TableError):
    """Of a table of counts. `field` is the option that would mend it, or the text itself."""

    def __init__(
        self, code: str, message: str, line: int | None = None, field: str = "text", **parameters: object
    ) -> None:
        if line is not None:
            message = "Line {line}: " + message
            parameters["line"] = line
        super().__init__(message, **parameters)
        self.code = code
        self.field = field


class TableWarning(UserWarning):
    """The table was read, but with an assumption that its owner should know of."""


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
