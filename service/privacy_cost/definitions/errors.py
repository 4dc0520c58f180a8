"""The base of every error that the package raises on purpose, and the one that its functions raise."""

from .messages import Message


class PrivacyCostError(Exception):
    """`code` names the cause, and `message` says how to mend it. `wording` is that message before it was rendered."""

    code = "invalid_input"

    def __init__(self, message: str | Message = "", /, **parameters: object) -> None:
        self.wording = Message.of(message, **parameters)
        self.message = self.wording.render()
        super().__init__(self.message)

    def __str__(self) -> str:
        return self.message


class QuestionError(PrivacyCostError, ValueError):
    """The question can't be answered as asked. The message names the cause and the cure."""
