"""One small table, and the ways to read it."""

import io

import duckdb
import openpyxl
import pandas as pd
import pytest

from privacy_cost.tables import (
    Aggregation,
    aggregation_sql,
)
from tests.support import NONE, ask

BASE = {"group": "g", "keyed_by": "reported_group"}


SELECTED = BASE | {"prediction": "p", "metric": "selection_rate"}


LINES = ["a,1"] * 30 + ["a,0"] * 20 + ["b,1"] * 20 + ["b,0"] * 30


PLAIN = "g,p\n" + "\n".join(LINES) + "\n"


FRAME = pd.read_csv(io.StringIO(PLAIN))


def rates(population):
    return pytest.approx([rate["naive"] for rate in ask("audit", mechanism=NONE, population=population)["rates"]])


def through_sql(frame, columns):
    return duckdb.sql(aggregation_sql(Aggregation(**columns), "frame")).to_arrow_table().to_pylist()


def workbook(rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()
