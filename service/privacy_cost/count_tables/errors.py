"""The reader's exception."""

from ..readers.errors import TableError


class CountTableError(TableError):
    """`field` is the option that would mend it, or the text itself."""

    def __init__(
        self, code: str, message: str, line: int | None = None, field: str = "text", **parameters: object
    ) -> None:
        if line is not None:
            message, parameters = "Line {line}: " + message, {"line": line, **parameters}
        super().__init__(message, **parameters)
        self.code, self.field = code, field
