"""An answer's tables as pandas frames."""

from collections.abc import Iterator
from typing import Any

from ..definitions.errors import QuestionError
from .display import flattened

Json = dict[str, Any]
# The first of these that an answer has is its main table.
_MAIN_TABLES = ("adjusted_gaps", "auc", "gaps", "models", "points", "ranking", "cells", "results")
_PARTS = {"periods": "period", "segments": "segment", "thresholds": "threshold", "calibration": "lowest"}


def as_frame(answer: Json, name: str | None) -> Any:
    import pandas as pd

    tables = dict(_tables(answer))
    if name is None:
        main = next((main for main in _MAIN_TABLES if main in tables), None)
        if main is None:
            return pd.DataFrame([flattened(answer)])
        # The verdict rests on the parts, where there are any.
        return pd.DataFrame(list(_rows(answer, main, within=("periods", "segments"))))
    if name not in tables:
        raise QuestionError("This answer has no table {name!r}. It has: {names}.", name=name, names=", ".join(tables))
    return pd.DataFrame(list(_rows(answer, name, within=() if answer.get(name) is not None else tuple(_PARTS))))


def _tables(part: Json) -> Iterator[tuple[str, list[Json]]]:
    for name, rows in part.items():
        if isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
            yield name, rows
            if name in _PARTS and rows:
                yield from _tables(rows[-1])


def _rows(part: Json, name: str, within: tuple[str, ...]) -> Iterator[Json]:
    """Those of a period or a segment begin with its key."""
    field = next((field for field in within if part.get(field)), None)
    if field is None:
        yield from map(flattened, part.get(name) or ())
        return
    key = _PARTS[field]
    for inner in part[field]:
        yield from ({key: inner[key]} | row for row in _rows(inner, name, within))
