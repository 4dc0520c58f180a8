"""The core's exceptions."""

from ..definitions.errors import PrivacyCostError
from ..definitions.messages import Message
from ..definitions.support import Conflict


class InputError(PrivacyCostError, ValueError):
    """The input has no right answer. `code` names the cause, and the message says how to mend it.

    Where one part of a tally is to blame, `row` is its position, or `name` its report or group.
    """

    def __init__(
        self,
        code: str,
        message: str | Message,
        *,
        row: int | None = None,
        name: str | None = None,
        **parameters: object,
    ) -> None:
        super().__init__(message, **parameters)
        self.code = code
        self.row = row
        self.name = name
        self.args = (code, self.message)


class UnsupportedError(InputError):
    """Two features that do not combine."""

    def __init__(self, conflict: Conflict) -> None:
        super().__init__(conflict.code, conflict.message)
        self.conflict = conflict

    def __reduce__(self) -> tuple[type, tuple[Conflict]]:
        return type(self), (self.conflict,)
