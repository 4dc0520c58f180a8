"""The order of the verdicts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

_BY_GRAVITY = (None, "pass", "inconclusive", "fail")


def gravest(verdicts: Iterable[str | None]) -> str | None:
    """The verdict of several audits together. None stands for an audit with no tolerance."""
    return max(verdicts, key=_BY_GRAVITY.index)


def table_title(attributes: Sequence[str]) -> str:
    return f"By {' and '.join(attributes)}"


def warnings_by_table(tables: Sequence[tuple[str, Sequence[str]]]) -> list[str]:
    """A report's warnings, each once. One that does not hold for every table says which it is about."""
    titles = defaultdict[str, list[str]](list)
    for title, texts in tables:
        for text in dict.fromkeys(texts):
            titles[text].append(title)
    return [text if len(of) == len(tables) else f"{'; '.join(of)}: {text}" for text, of in titles.items()]
