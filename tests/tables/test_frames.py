import numpy as np
import pandas as pd
import polars as pl
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate
from sklearn.metrics import accuracy_score, precision_score

from privacy_cost.tables import Aggregation, TableError, aggregate_frame
from tests.support import NONE, ask


def cells(label, prediction, **options):
    frame = pd.DataFrame({"g": "a", "y": list(label), "p": list(prediction)})
    (row,) = aggregate_frame(
        frame, Aggregation(group="g", keyed_by="true_group", label="y", prediction="p", metric="accuracy", **options)
    )["groups"]
    return row["tp"], row["fp"], row["fn"], row["tn"]


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    ("metric", "function"),
    [
        ("selection_rate", selection_rate),
        ("false_positive_rate", false_positive_rate),
        ("precision", precision_score),
        ("accuracy", accuracy_score),
    ],
)
def test_pandas_and_polars_give_fairlearns_rates(rng, metric, function, weight):
    frame = pd.DataFrame(
        {
            "g": rng.choice(list("abc"), 600),
            "y": rng.integers(2, size=600),
            "p": rng.integers(2, size=600),
            "w": rng.uniform(0, 3, 600),
        }
    )
    expected = MetricFrame(
        metrics=function,
        y_true=frame.y,
        y_pred=frame.p,
        sensitive_features=frame.g,
        sample_params=weight and {"sample_weight": frame.w},
    )
    label = None if metric == "selection_rate" else "y"
    aggregation = Aggregation(
        group="g", keyed_by="true_group", label=label, prediction="p", weight=weight, metric=metric
    )
    for table in (frame, pl.from_pandas(frame), pl.from_pandas(frame).lazy()):
        rates = ask("audit", mechanism=NONE, population=aggregate_frame(table, aggregation))["rates"]
        assert [rate["estimate"] for rate in rates] == pytest.approx(expected.by_group.tolist())


@pytest.mark.filterwarnings("ignore::privacy_cost.tables.TableWarning")
def test_a_weighted_loss_over_intersections_with_missing_parts():
    frame = pd.DataFrame(
        {"race": ["x", "x", -1, "y"], "sex": [1.0, 1.0, 2.0, np.nan], "loss": [2, -3, 4, 5], "w": [1, 2, 1, 1]}
    )
    aggregation = Aggregation(group=["race", "sex"], keyed_by="reported_group", value="loss", weight="w", missing=-1)
    whole, *partial = aggregate_frame(frame, aggregation)["groups"]
    sums = {
        "g": -4,
        "gg": 40,
        "h": 3,
        "hh": 5,
        "gh": -10,
        "gggg": 1312,
        "gggh": -424,
        "gghh": 148,
        "ghhh": -46,
        "hhhh": 17,
    }
    assert whole == {"values": ["x", "1"], "count": 2} | {f"sum_{name}": value for name, value in sums.items()}
    assert [(row["values"], row["sum_g"]) for row in partial] == [([None, "2"], 4), (["y", None], 5)]


@pytest.mark.parametrize(
    ("label", "prediction", "options", "expected"),
    [
        ([1, 0, 0], ["yes", "yes", "no"], {}, (1, 1, 0, 1)),
        ([2, 1, 1], [2, 2, 1], {"positive": 2}, (1, 1, 0, 1)),
        ([2, 1, 1], [2, 2, 1], {"positive": 1}, (1, 0, 1, 1)),
        ([">50K", "<=50K", "<=50K"], [1, 1, 0], {"positive": ">50k"}, (1, 1, 0, 1)),
        ([0, 1, 1], [0, 0, 1], {"positive": 0}, (1, 1, 0, 1)),
        ([1, 0, 0], ["High", "Medium", "Low"], {"positive": ["High", "Medium"], "negative": "Low"}, (1, 1, 0, 1)),
        ([2, 1, 1], [1, 1, 1], {"positive": 2, "negative": 1}, (0, 0, 1, 2)),
        ([1, 0, 0], [0, 0, 0], {"positive": 1}, (0, 0, 1, 2)),
        ([1, 0, 0], [0.7, 0.3, 0.29], {"threshold": 0.3}, (1, 1, 0, 1)),
    ],
)
def test_classes(label, prediction, options, expected):
    assert cells(label, prediction, **options) == expected


@pytest.mark.parametrize(
    ("label", "prediction", "options", "cause"),
    [
        ([1, 0, 0], [0.9, 0.2, 0.4], {}, "`threshold`"),
        ([2, 2, 1], [1, 0, 0], {}, "`positive`"),
        ([1, 0, 0], [1, 0, 0], {"positive": "typo"}, "`positive`"),
        ([2, 1, 1], [1, 1, 1], {"positive": 2}, "`negative`"),
        ([1, 0, 0], ["High", "Medium", "Low"], {"positive": "High"}, "`negative`"),
        ([1, 0, None], [1, 0, 0], {}, "is empty"),
        ([1, 0, 0], ["a", "b", "c"], {"threshold": 1}, "not a number"),
    ],
)
def test_classes_that_cannot_be_told_are_refused(label, prediction, options, cause):
    with pytest.raises(TableError, match=cause):
        cells(label, prediction, **options)


def test_pandas_periods_and_intervals_keep_their_names():
    frame = pd.DataFrame({"g": pd.cut([20, 30, 50, 60], [0, 40, 99]), "s": pd.Period("2026-01"), "v": [1, 2, 4, 8]})
    rows = aggregate_frame(frame, Aggregation(group="g", by="s", value="v", keyed_by="true_group"))["groups"]
    assert [(row["name"], row["segment"], row["sum_g"]) for row in rows] == [
        ("(0, 40]", "2026-01", 3),
        ("(40, 99]", "2026-01", 12),
    ]


def test_polars_narrow_floats_and_wide_integers():
    frame = pl.DataFrame({"g": [1, 1, 2], "p": [0.1, 0.09, 0.1], "n": [3, 4, 5]})
    frame = frame.cast({"g": pl.Int128, "p": pl.Float16, "n": pl.Int128})
    columns = Aggregation(
        group="g", prediction="p", threshold=0.1, count="n", metric="selection_rate", keyed_by="true_group"
    )
    assert [(row["name"], row["count"], row["sum_g"]) for row in aggregate_frame(frame, columns)["groups"]] == [
        ("1", 7, 3),
        ("2", 5, 5),
    ]
