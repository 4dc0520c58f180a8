"""Answers as readable text, or as HTML."""

from collections.abc import Iterator
from html import escape
from math import isclose
from typing import Any, NamedTuple

from tabulate import tabulate

from ..definitions.names import printable

_HIDDEN_FIGURES = {"summary", "confidence", "binary"}
_HIDDEN_COLUMNS = {"naive_ratio", "correlation", "cauchy_scale", "inflation_probability", "share_low", "share_high"}
_FIRST_COLUMNS = ("threshold", "segment", "group", "metric", "mechanism", "epsilon", "share")
_ESTIMATES = (
    "estimate",
    "low",
    "high",
    "naive",
    "sensitivity_low",
    "sensitivity_high",
    "likeliest",
    "weighted",
    "linear",
)
_SHARES = ("share", "compared_share", "mean_chance", "accuracy", "greatest_chance")
_DECIDING_FIRST = ("adjusted_gaps", "linear_gaps", "segments", "gaps", "rates")


class _Grid(NamedTuple):
    title: str
    cells: list[list[str]]
    sides: list[str]
    """Each column's alignment."""


def as_text(answer: dict[str, Any]) -> str:
    blocks = [printable(answer["summary"])]
    for title, cells, sides in _grids(answer):
        rows = [[printable(cell) for cell in row] for row in cells]
        blocks.append(
            f"{title}\n{tabulate(rows, tablefmt='plain', disable_numparse=True, colalign=sides)}".lstrip("\n")
        )
    blocks.append("\n".join(map(printable, _remarks(answer))))
    return "\n\n".join(filter(None, blocks))


def as_html(answer: dict[str, Any]) -> str:
    blocks = [f"<p>{escape(answer['summary'])}</p>"]
    for title, cells, sides in _grids(answer):
        headers = "firstrow" if title else ()
        table = tabulate(cells, headers, tablefmt="html", disable_numparse=True, colalign=sides)  # It escapes them.
        blocks.append(f"<h4>{escape(title)}</h4>{table}" if title else table)
    blocks += [f"<p>{escape(remark)}</p>" for remark in _remarks(answer)]
    return "\n".join(blocks)


def _remarks(answer: dict[str, Any]) -> list[str]:
    withheld = answer.get("withheld") or []
    codes = {reason["code"] for reason in withheld}
    warnings = [warning for warning in answer["warnings"] if warning["code"] not in codes]
    return [f"Withheld: {reason['message']}" for reason in withheld] + [
        f"Warning: {warning['message']}" for warning in warnings
    ]


def _grids(answer: dict[str, Any]) -> Iterator[_Grid]:
    """The single figures, and then each table."""
    # A plan has rounded its figures to the safe side, and a second rounding could undo that.
    is_plan = "limiting_group" in answer
    in_full = ("epsilon", "gap", "ratio", "gap_without_privacy") if is_plan else ("bound", "reported_bound")
    figures = [
        [
            name,
            str(value) if name in in_full or name.endswith("_period") else _cell(value, "%" if name in _SHARES else ""),
        ]
        for name, value in answer.items()
        if isinstance(value, str | int | float) and name not in _HIDDEN_FIGURES
    ]
    if figures:
        yield _Grid("", figures, ["left", "left"])
    yield from (_titled(name, rows, answer) for name, rows in _tables(answer) if rows)


def _titled(name: str, rows: list[dict[str, Any]], answer: dict[str, Any]) -> _Grid:
    """A 0/1 metric's rates are in percent, and its gaps in percentage points."""
    title = name.replace("_", " ").capitalize().replace("Auc", "AUC")
    unit = ""
    if answer.get("binary") and ("gaps" in name or name == "proxy_only"):
        unit = "points"
        title += ", in percentage points"
    elif answer.get("binary") and name == "rates":
        unit = "%"
    noiseless = (answer.get("provenance") or {}).get("mechanism", {}).get("type") == "none"
    noiseless &= not answer.get("proxy_calibration")  # A proxy corrects for who answered, so `naive` still differs.
    return _table(title, rows, unit, noiseless)


def _tables(answer: dict[str, Any]) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    for name in dict.fromkeys([*_DECIDING_FIRST * ("verdict" in answer), *answer]):
        rows = answer.get(name) or []
        if name == "segments" and rows:
            for gaps in ("adjusted_gaps", "linear_gaps", "gaps"):
                yield (
                    f"{gaps} by segment",
                    [{"segment": entry["segment"], **gap} for entry in rows for gap in entry.get(gaps) or ()],
                )
            yield (
                name,
                [{"segment": entry["segment"], "verdict": entry["verdict"]} for entry in rows if entry["verdict"]],
            )
        elif name == "assumptions":
            tipping = [entry for entry in rows if entry["tipping_point"] is not None]
            yield (
                "tipping points",
                [{"assumption": assumption["code"], "lost_at": assumption["tipping_point"]} for assumption in tipping],
            )
        elif name == "periods":
            yield from ((f"{title} at the last look", table) for title, table in _tables(rows[-1]))
        elif name in ("calibration", "thresholds"):
            yield name, [_across_groups(row) for row in rows[:: 1 + len(rows) // 21]]
        elif name == "ranking":
            yield name, [row | {"mechanism": _named(row["mechanism"])} for row in rows]
        elif name == "models":
            old = [model | {"name": f"{model['name']} (baseline)"} for model in filter(None, [answer["baseline"]])]
            yield "models, with gaps in percentage points", list(map(_model, [*old, *rows]))
        elif name == "gaps" and "sigma2" in answer:
            yield from _cost_tables(answer)
        elif name == "pairs":
            yield name, [{"pair": " and ".join(row["groups"]), **flattened(row)} for row in rows]
        elif name == "cells":
            yield "people to ask", _by_outcome(rows)
        elif name == "results":
            yield name, [{"scenario": at, **_outline(row)} for at, row in enumerate(rows)]
        elif name not in ("warnings", "withheld") and isinstance(rows, list) and rows and isinstance(rows[0], dict):
            yield name, [flattened(row) for row in rows]


def _cost_tables(cost: dict[str, Any]) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    if cost["audited"]:
        intervals = cost["intervals"] or {}
        yield (
            "a fair model, with 95% limits, and an audit of this one",
            [
                {"figure": name, "fair": cost[name], **(intervals.get(name) or {"low": None, "high": None})}
                | {"audited": cost["audited"].get(name)}
                for name in ("psi", "sigma2", "sigma2_private", "are")
                if cost[name] is not None
            ],
        )
    yield "gaps", [flattened(gap | {"audited": None, "intervals": None}) for gap in cost["gaps"]]


def _across_groups(row: dict[str, Any]) -> dict[str, Any]:
    """A band's or a threshold's first metric, with a column for each group."""
    rates = [rate for rate in row["rates"] if rate["metric"] == row["rates"][0]["metric"]]
    keys = {name: value for name, value in row.items() if not isinstance(value, list)}
    figures = {
        f"[{rate['group']}]": None
        if rate["estimate"] is None
        else f"{rate['estimate']:.1%} ({100 * rate['low']:.1f} to {100 * rate['high']:.1f})"
        for rate in rates
    }
    return keys | {"metric": rates[0]["metric"]} | figures


def _model(model: dict[str, Any]) -> dict[str, Any]:
    def points(figure: dict[str, Any] | None) -> str | None:
        ends = figure and [_cell(figure[field], "points") for field in ("estimate", "low", "high")]
        return "{} ({} to {})".format(*ends) if ends else None

    deciding = model["deciding"]
    figures = {"accuracy": model["accuracy"], "gap": points(deciding), "ratio": deciding["ratio"]}
    pair = {"between": " and ".join(deciding["groups"]), "widening": points(model["widening"])}
    return {"model": model["name"], **figures, **pair, "verdict": model["verdict"]}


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


def flattened(row: dict[str, Any]) -> dict[str, Any]:
    nested = {
        f"{name}.{key}": value for name, part in row.items() if isinstance(part, dict) for key, value in part.items()
    }
    return {name: value for name, value in row.items() if not isinstance(value, dict | list)} | nested


def _table(title: str, rows: list[dict[str, Any]], unit: str, noiseless: bool) -> _Grid:
    # Where there is an interval, it is safer than the standard error.
    hidden = _HIDDEN_COLUMNS | ({"standard_error"} if "low" in rows[0] else set())
    hidden |= {"people"} if all(row.get("people") == row.get("count") for row in rows) else set()
    hidden |= set() if any(row.get("excluded") for row in rows) else {"excluded"}
    hidden |= {"naive"} if noiseless or all(map(_needs_no_correction, rows)) else set()
    fields = [field for field in dict.fromkeys([*_FIRST_COLUMNS, *rows[0]]) if field in rows[0] and field not in hidden]
    shown = [field for field in fields if field == "estimate" or any(row[field] is not None for row in rows)]
    units = dict.fromkeys(_ESTIMATES, unit) | dict.fromkeys(_SHARES, "%")
    cells = [shown, *([_cell(row[field], units.get(field, "")) for field in shown] for row in rows)]
    return _Grid(
        title, cells, ["left" if any(isinstance(row[field], str) for row in rows) else "right" for field in shown]
    )


def _needs_no_correction(row: dict[str, Any]) -> bool:
    estimate = row.get("estimate")
    naive = row.get("naive")
    return naive is None or (estimate is not None and isclose(estimate, naive, abs_tol=1e-12))


def _cell(value: object, unit: str = "") -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    if unit:
        # Two decimals line up, and only a figure that they would hide gets more.
        percent = round(100 * value, 10) + 0.0
        digits = format(percent, ".2f" if abs(percent) >= 0.1 or not percent else ".2g")
        return f"{digits}%" if unit == "%" else digits
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e16 else f"{value:.4g}"
