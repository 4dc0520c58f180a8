"""The names of groups and columns: comparing them, and showing them."""

from collections.abc import Iterable, Sequence
from unicodedata import normalize

NAME_SEPARATOR = " × "
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\ufeff"))


def visible(text: str) -> str:
    """The text with its accents composed, and without padding or marks that have no width."""
    return normalize("NFC", text).translate(_INVISIBLE).strip()


def folded(text: str) -> str:
    """The text without the differences that people do not see or mean."""
    return " ".join(visible(text).split()).casefold()


def spelling_key(name: str) -> str:
    """Equal for two spellings of one group."""
    return normalize("NFKC", folded(name)).rstrip(".") or folded(name)


def joined_name(values: Sequence[str | None]) -> str | None:
    """An intersection's name. It has none if an attribute is unknown."""
    return NAME_SEPARATOR.join(filter(None, values)) if values and all(values) else None


def listing(names: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(f"'{name}'" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def names_where(names: Sequence[str], flags: Iterable[object]) -> list[str]:
    """The names whose flag is set. No flags at all means none."""
    return [name for name, flag in zip(names, flags, strict=False) if flag]


def listed_titles(titles: Sequence[str], most: int = 30) -> str:
    more = f" and {len(titles) - most:,} more" if len(titles) > most else ""
    return (", ".join(repr(title[:40]) for title in titles[:most]) or "none") + more


def printable(text: str) -> str:
    """A group's name must not be able to steer the terminal, or to start a line of its own."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
