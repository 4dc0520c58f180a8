"""Answers as readable text."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..definitions.names import printable

_HIDDEN_FIGURES = {"summary", "confidence"}
_HIDDEN_COLUMNS = {"naive_ratio", "correlation", "cauchy_scale", "inflation_probability", "share_low", "share_high"}
_FIRST_COLUMNS = ("threshold", "segment", "group", "metric", "mechanism", "epsilon", "share")


def as_text(answer: dict[str, Any]) -> str:
    # A plan has rounded its figures to the safe side, and a second rounding could undo that.
    in_full = ("epsilon", "gap", "ratio", "gap_without_privacy") if "limiting_group" in answer else ()
    figures = [
        [name, str(value) if name in in_full or name.endswith("_period") else _cell(value)]
        for name, value in answer.items()
        if isinstance(value, str | int | float) and name not in _HIDDEN_FIGURES
    ]
    blocks = [answer["summary"], _aligned(figures, [False, False]) if figures else ""]
    blocks += [
        f"{name.replace('_', ' ').capitalize().replace('Auc', 'AUC')}\n{_table(rows)}"
        for name, rows in _tables(answer)
        if rows
    ]
    blocks.append("\n".join(f"Warning: {warning['message']}" for warning in answer["warnings"]))
    return printable("\n\n".join(filter(None, blocks)))


def _tables(answer: dict[str, Any]) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    for name, rows in answer.items():
        if name == "segments" and rows:
            yield name, [{"segment": one["segment"], "verdict": one["verdict"]} for one in rows]
            yield "gaps by segment", [{"segment": one["segment"], **gap} for one in rows for gap in one["gaps"]]
        elif name == "assumptions":
            tipping = [one for one in rows or () if one["tipping_point"] is not None]
            yield "tipping points", [{"assumption": one["code"], "lost_at": one["tipping_point"]} for one in tipping]
        elif name == "periods":
            yield "latest gaps", rows[-1]["gaps"]
        elif name in ("calibration", "thresholds"):
            yield name, [_across_groups(row) for row in rows[:: 1 + len(rows) // 21]]
        elif name == "ranking":
            yield name, [row | {"mechanism": _named(row["mechanism"])} for row in rows]
        elif name == "cells":
            yield "people to ask", _by_outcome(rows)
        elif name == "results":
            yield name, [{"scenario": at, **_outline(row)} for at, row in enumerate(rows)]
        elif name != "warnings" and isinstance(rows, list) and rows and isinstance(rows[0], dict):
            yield name, [_flat(row) for row in rows]


def _across_groups(row: dict[str, Any]) -> dict[str, Any]:
    """A band's or a threshold's first metric, with a column for each group."""
    rates = [rate for rate in row["rates"] if rate["metric"] == row["rates"][0]["metric"]]
    keys = {name: value for name, value in row.items() if not isinstance(value, list)}
    figures = {
        f"[{rate['group']}]": None
        if rate["estimate"] is None
        else f"{rate['estimate']:.3f} ({rate['low']:.3f} to {rate['high']:.3f})"
        for rate in rates
    }
    return keys | {"metric": rates[0]["metric"]} | figures


def _by_outcome(cells: list[dict[str, Any]]) -> list[dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    for cell in cells:
        row = rows.setdefault(cell["outcome"], {"outcome": cell["outcome"], "count": 0, "asked": 0})
        row["count"] += cell["count"]
        row["asked"] += cell["count"] * cell["ask_chance"]
    return list(rows.values())


def _outline(item: dict[str, Any]) -> dict[str, Any]:
    if item["result"] is None:
        return {"verdict": None, "summary": item["error"]["detail"]}
    return {"verdict": item["result"].get("verdict"), "summary": item["result"]["summary"]}


def _named(mechanism: dict[str, Any]) -> str:
    return " ".join(str(mechanism[part]) for part in ("type", "variant", "subset_size") if part in mechanism)


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    nested = {
        f"{name}.{key}": value for name, part in row.items() if isinstance(part, dict) for key, value in part.items()
    }
    return {name: value for name, value in row.items() if not isinstance(value, dict | list)} | nested


def _table(rows: list[dict[str, Any]]) -> str:
    # Where there is an interval, it is safer than the standard error.
    hidden = _HIDDEN_COLUMNS | ({"standard_error"} if "low" in rows[0] else set())
    hidden |= {"people"} if all(row.get("people") == row.get("count") for row in rows) else set()
    hidden |= set() if any(row.get("excluded") for row in rows) else {"excluded"}
    fields = [field for field in dict.fromkeys([*_FIRST_COLUMNS, *rows[0]]) if field in rows[0] and field not in hidden]
    shown = [field for field in fields if field == "estimate" or any(row[field] is not None for row in rows)]
    cells = [shown, *([_cell(row[field]) for field in shown] for row in rows)]
    return _aligned(cells, [not any(isinstance(row[field], str) for row in rows) for field in shown])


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
