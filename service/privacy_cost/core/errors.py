"""The core's one exception."""


class InputError(ValueError):
    """The input has no right answer. `code` names the cause, and the message says how to mend it.

    Where one part of a tally is to blame, `row` is its position, or `name` its report or group.
    """

    def __init__(self, code: str, message: str, *, row: int | None = None, name: str | None = None) -> None:
        super().__init__(code, message)
        self.code, self.message, self.row, self.name = code, message, row, name

    def __str__(self) -> str:
        return self.message
