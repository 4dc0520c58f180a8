"""Finding the columns that were asked for."""

from collections.abc import Sequence
from difflib import get_close_matches
from unicodedata import normalize

from ..definitions.messages import Message
from .errors import TableError

_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\ufeff"))


def visible(text: str) -> str:
    """The text with its accents composed, and without padding or marks that have no width."""
    return normalize("NFC", text).translate(_INVISIBLE).strip()


def folded(text: str) -> str:
    """The text without the differences that people do not see or mean."""
    return " ".join(visible(text).split()).casefold()


def find_columns(wanted: Sequence[str], header: Sequence[str], advice: Message | None = None) -> list[list[int]]:
    """The positions of each column, and of any twins: by its exact name, or else ignoring case and spaces."""
    positions = []
    for name in wanted:
        found = [index for index, title in enumerate(header) if title == name]
        found = found or [index for index, title in enumerate(header) if folded(title) == folded(name)]
        if not found:
            close = get_close_matches(name, header, 1)
            hint = (
                f"Did you mean {close[0]!r}?"
                if close and not (advice and advice.template)
                else f"The columns are: {listed_titles(header)}."
            )
            raise TableError("There is no column {name!r}. {hint}{advice}", name=name, hint=hint, advice=advice or "")
        positions.append(found)
    return positions


def unlike_twins(name: str, count: int) -> TableError:
    return TableError(
        "{count} columns are called {name!r}, and they differ. Rename all but one.", count=count, name=name
    )


def listed_titles(titles: Sequence[str], most: int = 30) -> str:
    more = f" and {len(titles) - most:,} more" if len(titles) > most else ""
    return (", ".join(repr(title[:40]) for title in titles[:most]) or "none") + more
