"""Answers as readable text."""

from collections.abc import Sequence
from typing import Any

_TABLES: dict[str, dict[str, tuple[str, ...]]] = {
    "cost": {
        "gaps": ("group", "metric", "sigma2", "sigma2_private", "are", "standard_error", "standard_error_private")
    },
    "audit": {
        "rates": ("group", "metric", "share", "estimate", "low", "high", "naive"),
        "gaps": (
            "group",
            "metric",
            "estimate",
            "low",
            "high",
            "naive",
            "p_value",
            "ratio",
            "ratio_low",
            "ratio_high",
            "sensitivity_low",
            "sensitivity_high",
            "verdict",
        ),
    },
}
_NOT_LISTED = ("summary", "confidence")
# A plan has rounded these to the safe side, and a second rounding could undo that.
_IN_FULL = {"plan_epsilon": ("epsilon",), "plan_detectable_gap": ("gap", "gap_without_privacy")}


def printable(text: str) -> str:
    """A group's name must not be able to steer the terminal."""
    return "".join(one if one.isprintable() or one == "\n" else ascii(one)[1:-1] for one in text)


def as_text(route: str, answer: dict[str, Any]) -> str:
    figures = [
        [name, str(value) if name in _IN_FULL.get(route, ()) else _cell(value)]
        for name, value in answer.items()
        if isinstance(value, str | int | float) and name not in _NOT_LISTED
    ]
    blocks = [answer["summary"], _aligned(figures, [False, False])]
    for name, fields in _TABLES.get(route, {}).items():
        rows = answer[name]
        shown = [field for field in fields if field == "estimate" or any(row[field] is not None for row in rows)]
        cells = [shown, *([_cell(row[field]) for field in shown] for row in rows)]
        blocks.append(
            f"{name.capitalize()}\n" + _aligned(cells, [not isinstance(rows[0][field], str) for field in shown])
        )
    blocks.append("\n".join(f"Warning: {warning['message']}" for warning in answer["warnings"]))
    return printable("\n\n".join(filter(None, blocks)))


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e16 else f"{value:.4g}"
    return str(value).replace("\n", "\\n")


def _aligned(rows: Sequence[Sequence[str]], right: Sequence[bool]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if flush else cell.ljust(width)
            for cell, width, flush in zip(row, widths, right, strict=True)
        ).rstrip()
        for row in rows
    )
