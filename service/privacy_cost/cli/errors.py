"""The command line's one exception."""


class UsageError(Exception):
    """The command cannot answer. The message goes to the user as it is."""
