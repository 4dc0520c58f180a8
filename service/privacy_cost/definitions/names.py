"""Groups' names."""

from collections.abc import Sequence

NAME_SEPARATOR = " × "


def joined_name(values: Sequence[str | None]) -> str | None:
    """An intersection's name. It has none if an attribute is unknown."""
    return NAME_SEPARATOR.join(filter(None, values)) if values and all(values) else None


def listing(names: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(f"'{name}'" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def printable(text: str) -> str:
    """A group's name must not be able to steer the terminal, or to start a line of its own."""
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)
