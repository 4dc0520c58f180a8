"""Finding the columns that were asked for."""

from collections.abc import Sequence
from difflib import get_close_matches
from unicodedata import normalize

from ..definitions.messages import Message
from .aggregation import Aggregation
from .errors import TableError, note

_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\ufeff"))
_COUNT_TITLES = ("count", "counts", "freq", "frequency", "n")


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
            titles = ", ".join(repr(title[:40]) for title in header[:30]) or "none"
            hint = (
                f"Did you mean {close[0]!r}?"
                if close and not (advice and advice.template)
                else f"The columns are: {titles}."
            )
            raise TableError("There is no column {name!r}. {hint}{advice}", name=name, hint=hint, advice=advice or "")
        positions.append(found)
    return positions


def unlike_twins(name: str, count: int) -> TableError:
    return TableError(
        "{count} columns are called {name!r}, and they differ. Rename all but one.", count=count, name=name
    )


def check_unused(aggregation: Aggregation, header: Sequence[str]) -> None:
    """Columns that were not asked for, and whose titles say that they change the answer."""
    used = set(map(folded, aggregation.columns))
    for title in (title for title in header if folded(title) not in used):
        if folded(title) in _COUNT_TITLES and aggregation.count is None:
            note(
                "Each row was counted as one person. If column {title!r} says how many it stands for, give `count`.",
                title=title,
            )
        drawn = aggregation.groups and aggregation.keyed_by == "reported_group" and aggregation.ask_chance is None
        if folded(title) == "ask_chance" and drawn:
            raise TableError(
                "Column {title!r} says that people were asked with unequal chances, and ignoring that gives wrong "
                "rates. Give `ask_chance={title!r}`, or rename the column if it means something else.",
                title=title,
            )
