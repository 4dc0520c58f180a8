"""The one exception of the command and of the notebook calls."""


class QuestionError(ValueError):
    """The question can't be answered as asked. The message names the cause and the cure."""
