"""The order of the verdicts."""

from collections.abc import Iterable, Sequence

_BY_GRAVITY = (None, "pass", "inconclusive", "fail")


def gravest(verdicts: Iterable[str | None]) -> str | None:
    """The verdict of several audits together. None stands for an audit with no tolerance."""
    return max(verdicts, key=_BY_GRAVITY.index)


def table_title(attributes: Sequence[str]) -> str:
    return f"By {' and '.join(attributes)}"


def warnings_by_table(tables: Sequence[tuple[str, Sequence[str]]]) -> list[str]:
    """A report's warnings, each once. One that does not hold for every table says which it is about."""
    shared = [text for text in tables[0][1] if all(text in texts for _, texts in tables)]
    own = [f"{title}: {text}" for title, texts in tables for text in texts if text not in shared]
    return list(dict.fromkeys([*shared, *own]))
