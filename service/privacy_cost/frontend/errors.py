"""The exception of the command and of the one-call functions."""

from ..definitions.errors import PrivacyCostError


class QuestionError(PrivacyCostError, ValueError):
    """The question can't be answered as asked. The message names the cause and the cure."""
