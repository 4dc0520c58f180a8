"""The order of the verdicts."""

from collections.abc import Iterable

_BY_GRAVITY = (None, "pass", "inconclusive", "fail")


def gravest(verdicts: Iterable[str | None]) -> str | None:
    """The verdict of several audits together. None stands for an audit with no tolerance."""
    return max(verdicts, key=_BY_GRAVITY.index)
