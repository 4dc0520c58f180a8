"""The core's one exception."""


class InputError(ValueError):
    """The input has no right answer. `code` names the cause, and the message says how to mend it."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message
