"""Rows of totals, which would count everyone twice."""

import pandas as pd
import pytest

from privacy_cost.tables import (
    Aggregation,
    TableError,
    TableWarning,
    aggregate_frame,
)
from tests.support import NONE, ask, berkeley_rows, moments
from tests.tables.small_table import BASE, PLAIN, SELECTED, rates, through_sql


@pytest.mark.parametrize("last", [",300", "Summe,300", ",1\n,301"])
def test_a_total_of_the_values(read, last):
    with pytest.raises(TableError, match="Remove that total"):
        read("g,v\n" + "a,1\nb,2\n" * 100 + last, BASE | {"value": "v"})


COUNTS = pd.DataFrame(
    [
        (row["name"], row["segment"], p, row["sum_g"] if p else row["count"] - row["sum_g"])
        for row in berkeley_rows()
        for p in (0, 1)
    ],
    columns=["g", "department", "p", "Freq"],
)


def test_a_table_of_counts():
    for population in (
        aggregate_frame(COUNTS, Aggregation(**SELECTED, count="Freq")),
        moments(through_sql(COUNTS, SELECTED | {"count": "Freq"})),
    ):
        answer = ask("audit", mechanism=NONE, population=population)
        figures = [answer["gaps"][0][end] for end in ("estimate", "low", "high")]
        assert (answer["sample_size"], figures) == (4526, pytest.approx([-0.1416, -0.1696, -0.1132], abs=5e-5))
    with pytest.warns(TableWarning, match="`count`"):
        aggregate_frame(COUNTS, Aggregation(**SELECTED, weight="Freq"))
    with pytest.raises(TableError, match="count='Freq'"):
        aggregate_frame(COUNTS, Aggregation(**SELECTED))
    with pytest.raises(TableError, match="whole number"):
        aggregate_frame(COUNTS.assign(Freq=COUNTS.Freq / 2), Aggregation(**SELECTED, count="Freq"))


@pytest.mark.parametrize(
    ("column", "options"), [("g", {}), ("department", {}), ("department", {"adjust_for": "department"})]
)
def test_a_total_of_the_counts_however_it_is_called(column, options):
    totals = COUNTS.assign(**{column: "Zusammen"}).groupby(["g", "department", "p"], as_index=False).sum()
    with pytest.raises(TableError, match="total"):
        aggregate_frame(pd.concat([COUNTS, totals]), Aggregation(**SELECTED, count="Freq", **options))


def test_a_group_of_real_rows_may_be_the_sum_of_the_others(read):
    assert rates(read(PLAIN + "c,1\nc,0\n" * 50)) == [0.6, 0.4, 0.5]
