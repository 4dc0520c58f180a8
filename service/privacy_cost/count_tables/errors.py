"""The reader's one exception."""


class ResultError(ValueError):
    """`field` is the option that would mend it, or the text itself."""

    def __init__(self, code: str, message: str, line: int | None = None, field: str = "text") -> None:
        super().__init__(message if line is None else f"Line {line}: {message}")
        self.code, self.field = code, field
