"""Several rows for one person."""

import pandas as pd
import pytest

from privacy_cost.tables import (
    Aggregation,
    TableError,
    aggregate_frame,
)
from tests.support import NONE, ask, moments
from tests.tables.small_table import SELECTED, rates, through_sql


def test_repeat_applicants_count_once():
    frame = pd.DataFrame(
        [(f"{g}{at}", g, at < hired) for g, hired in (("a", 12), ("b", 8)) for at in range(20)] * 20,
        columns=["id", "g", "p"],
    )
    frame.loc[0, "g"] = None
    columns = SELECTED | {"person": "id"}
    once = ask(
        "audit", mechanism=NONE, population=aggregate_frame(frame.tail(40), Aggregation(**SELECTED)), max_gap=0.1
    )
    for population in (aggregate_frame(frame, Aggregation(**columns)), moments(through_sql(frame, columns))):
        answer = ask("audit", mechanism=NONE, population=population, max_gap=0.1)
        assert (answer["sample_size"], answer["verdict"]) == (40, "inconclusive")
        assert answer["gaps"][0] == pytest.approx(once["gaps"][0])
    frame.loc[0, "g"] = "b"
    with pytest.raises(TableError, match="'a0', who has two different reports"):
        aggregate_frame(frame, Aggregation(**columns))


def test_a_persons_rows_are_added_up_before_they_are_squared():
    frame = pd.DataFrame({"id": [1, 1, 1, 2, 3], "g": list("aaaab"), "y": [0, 0, 1, 0, 0], "p": [1, 0, 1, 1, 0]})
    population = aggregate_frame(
        frame, Aggregation(**SELECTED | {"metric": "false_positive_rate"}, label="y", person="id")
    )
    assert population["groups"][0] == {
        "name": "a",
        "count": 2,
        "sum_g": 2,
        "sum_gg": 2,
        "sum_h": 3,
        "sum_hh": 5,
        "sum_gh": 3,
        "sum_gggg": 2,
        "sum_gggh": 3,
        "sum_gghh": 5,
        "sum_ghhh": 9,
        "sum_hhhh": 17,
    }
    assert rates(population) == [pytest.approx(2 / 3), 0]
