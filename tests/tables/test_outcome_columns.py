"""Scores, codes and classes in the outcome, and the options that cut them."""

import io

import pandas as pd
import pytest

import privacy_cost
from privacy_cost.tables import (
    Aggregation,
    TableError,
    TableWarning,
    aggregate_frame,
)
from tests.support import NONE, ask, moments, warning_codes
from tests.tables.small_table import BASE, FRAME, PLAIN, SELECTED, rates, through_sql


def test_low_scores_and_the_median():
    frame = pd.DataFrame({"g": list("aaabb"), "p": [1, 2, 3, 3, 9]})

    def selected(**options):
        return [row["sum_g"] for row in aggregate_frame(frame, Aggregation(**SELECTED, **options))["groups"]]

    assert selected(threshold=3, below=True) == selected(threshold="median", below=True) == [2, 0]
    assert selected(threshold="median") == [0, 1]
    for wrong in ({"threshold": 3, "positive": 0}, {"below": True}):
        with pytest.raises(TableError, match="below="):
            selected(**wrong)


@pytest.mark.parametrize("code", [-1, 999])
def test_a_score_that_looks_like_a_code(read, code):
    content = PLAIN.replace(",1", ",8").replace(",0", ",2") + f"a,{code}\n" * 9
    with pytest.raises(TableError, match=f"missing_outcome='{code}'"):
        read(content, SELECTED | {"threshold": 5})
    with pytest.warns(TableWarning, match="9 of 'a'"):
        assert rates(read(content, SELECTED | {"threshold": 5, "missing_outcome": code})) == [0.6, 0.4]


@pytest.mark.parametrize(
    "columns", [SELECTED, SELECTED | {"threshold": 1}, SELECTED | {"positive": 1}, BASE | {"value": "p"}]
)
def test_missing_outcomes(read, columns):
    content = PLAIN + "a,NA\nb,\n"
    with pytest.raises(TableError, match="missing_outcome=") as refused:
        read(content, columns)
    assert "`negative`" not in str(refused.value)
    with pytest.warns(TableWarning, match="no outcome: 2 rows"):
        assert rates(read(content, columns | {"missing_outcome": ["NA", ""]})) == [0.6, 0.4]
    rows = through_sql(
        pd.read_csv(io.StringIO(content), dtype=str, keep_default_na=False), columns | {"missing_outcome": ["NA", ""]}
    )
    assert "rows_left_out" in warning_codes(ask("audit", mechanism=NONE, population=moments(rows)))


def test_a_code_is_not_taken_for_the_other_class(read):
    with pytest.raises(TableError, match="missing_outcome='na'"):
        read(PLAIN.replace(",1", ",hired").replace(",0", ",NA"), SELECTED | {"positive": "hired"})


def test_many_classes_and_errors_of_regression(rng):
    frame = pd.DataFrame({"g": FRAME.g, "y": rng.integers(3, size=100), "p": rng.integers(3, size=100)})
    error = frame.p - frame.y
    expected = {
        "accuracy": error == 0,
        "error_rate": error != 0,
        "mean_squared_error": error**2,
        "mean_absolute_error": error.abs(),
    }
    for metric, values in expected.items():
        population = aggregate_frame(frame, Aggregation(**SELECTED | {"metric": metric}, label="y"))
        assert (population["type"], rates(population)) == ("moments", values.groupby(frame.g).mean().tolist())
    with pytest.raises(TableError, match="Code both columns alike"):
        aggregate_frame(frame.assign(y=frame.y + 1), Aggregation(**SELECTED | {"metric": "accuracy"}, label="y"))


def test_bands(read):
    content, columns = "g,p\n39.9,1\n40,0\n54,1\n55,1\n", SELECTED | {"bands": {"g": [40, 55]}}
    counts = {row["name"]: row["count"] for row in read(content, columns)["groups"]}
    assert counts == {"under 40": 1, "40 to under 55": 2, "55 and over": 1}
    for value, advice in (("-1", "missing="), ("old", "missing="), ("65+", "`combine`"), ("25-34", "`combine`")):
        with pytest.raises(TableError, match=advice):
            read(f"{content}{value},1\n", columns)


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ({"missing": "A b"}, {}, "missing='A b' matches no row"),
        ({"missing_outcome": "NA"}, {}, "missing_outcome='NA' matches no row"),
        ({"positive": [1, "hired"]}, {}, "positive='hired' matches no row"),
        ({"keep_group": "None"}, {}, "matches no row"),
        ({}, {"decimal": ","}, "`decimal` is not used"),
    ],
)
def test_an_option_with_no_effect_is_pointed_out(read, columns, options, words):
    with pytest.warns(TableWarning, match=words):
        read(PLAIN, SELECTED | columns, **options)


@pytest.mark.filterwarnings("ignore::privacy_cost.tables.TableWarning")
def test_a_column_of_yes_or_empty_asks_and_its_advice_gives_the_rates():
    frame = pd.DataFrame({"sex": ["f"] * 10 + ["m"] * 10, "hired": ["Yes"] * 2 + [None] * 8 + ["Yes", ""] * 5})
    options = {"group": "sex", "prediction": "hired", "keyed_by": "true_group"}
    with pytest.raises(privacy_cost.QuestionError, match=r"positive='yes'.*negative=''"):
        privacy_cost.audit(frame, **options)
    answer = privacy_cost.audit(frame, **options, positive="yes", negative="")
    assert [rate.estimate for rate in answer.rates] == [0.2, 0.5]
