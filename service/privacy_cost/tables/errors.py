"""What can go wrong between a table and its aggregates."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from ..definitions.errors import PrivacyCostError
from ..definitions.trouble import Way, way_of
from ..schemas.common import Notice, with_way_past, wording_of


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


def settled(findings: Iterable[Notice], accept: Collection[str]) -> list[Notice]:
    """The one place where trouble becomes a stop. What is only mended or described, or was accepted, is given back."""
    warnings = []
    for found in findings:
        if way_of(found.code) is Way.STOP and found.code not in accept:
            stop = TableError(wording_of(with_way_past(found)))
            stop.code = found.code
            raise stop
        warnings.append(found)
    return warnings


def accepted_among(warnings: Iterable[Notice]) -> list[str]:
    """Of warnings that were `settled`."""
    return list(dict.fromkeys(warning.code for warning in warnings if way_of(warning.code) is Way.STOP))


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
