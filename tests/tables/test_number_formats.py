"""Numbers, however a file writes them."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from privacy_cost.tables import (
    Aggregation,
    TableError,
    TableWarning,
    aggregate_file,
    aggregate_frame,
)
from tests.support import moments
from tests.tables.small_table import BASE, FRAME, SELECTED, rates, through_sql, workbook


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("below", [False, True])
def test_a_narrow_score_meets_its_threshold(tmp_path, dtype, below):
    frame = FRAME.assign(p=np.where(FRAME.p != below, 0.7, 0.6).astype(dtype))
    columns = SELECTED | {"threshold": 0.7, "below": below}
    assert rates(aggregate_frame(frame, Aggregation(**columns))) == [0.6, 0.4]
    if dtype == "float32":
        frame.to_parquet(tmp_path / "scores")
        assert rates(aggregate_file(tmp_path / "scores", Aggregation(**columns))) == [0.6, 0.4]
        assert rates(moments(through_sql(frame, columns))) == [0.6, 0.4]


@pytest.mark.parametrize("places", [3, 10])
def test_decimal_columns(places):
    def decimals(values):
        return [Decimal(int(value)).quantize(Decimal(10) ** -places) for value in values]

    frame = pd.DataFrame({"g": decimals([*(FRAME.g == "b") * 2000 + 1000, -1]), "p": decimals([*FRAME.p, 1])})
    with pytest.warns(TableWarning, match="no group: 1\\."):
        population = aggregate_frame(frame, Aggregation(**SELECTED, missing=-1))
    assert (rates(population), population["groups"][0]["name"]) == ([0.6, 0.4], "1000")


@pytest.mark.parametrize("delimiter", ",\t;")
def test_a_dot_before_three_digits_is_not_guessed(read, delimiter):
    content, columns = "g,v\na,950\na,1.200\nb,2\nb,4\n".replace(",", delimiter), BASE | {"value": "v"}
    with pytest.raises(TableError, match="decimal="):
        read(content, columns)
    assert rates(read(content, columns, decimal=",")) == [1075, 3]
    with pytest.raises(TableError, match="decimal or thousands"):
        aggregate_frame(pd.read_csv(io.StringIO(content), sep=delimiter, dtype=str), Aggregation(**columns))


def test_a_typed_number_is_never_thousands(read):
    rows, columns = [["a", 1.234], ["a", 2], ["b", 2], ["b", 4]], BASE | {"value": "v"}
    json_lines = pd.DataFrame(rows, columns=["g", "v"], dtype=object).to_json(orient="records", lines=True)
    assert (
        rates(read(workbook([["g", "v"], *rows]), columns)) == rates(read(json_lines, columns)).expected == [1.617, 3]
    )
