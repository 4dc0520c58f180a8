"""Numbers as people write them. Python and DuckDB read these patterns alike."""

SPACES = " '’\u00a0\u202f"


def separators(mark: str) -> str:
    return ",.".replace(mark, "") + SPACES


def number_pattern(mark: str) -> str:
    """With this decimal mark, and perhaps the other one or a space between thousands."""
    return f"[+-]?([0-9]*|[1-9][0-9]{{0,2}}([{separators(mark)}][0-9]{{3}})+)([{mark}][0-9]*)?([eE][+-]?[0-9]+)?"
