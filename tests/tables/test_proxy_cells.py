"""Proxy columns in tables, and drawing the people to ask."""

import json

import numpy as np
import pandas as pd
import pytest

import privacy_cost
from privacy_cost.cli.main import main
from privacy_cost.tables import Aggregation, TableError, aggregate_file
from tests.support import public_data

pytestmark = pytest.mark.filterwarnings("ignore::privacy_cost.tables.TableWarning")
PROXY = {"a": "pa", "b": "pb"}
COLUMNS = Aggregation(group="g", prediction="y", metric="selection_rate", keyed_by="reported_group", proxy=PROXY)


def read(tmp_path, *rows):
    (path := tmp_path / "people.csv").write_text("\n".join(["g,pa,pb,y", *rows]))
    return [(row["name"], row["proxy"], row["count"]) for row in aggregate_file(path, COLUMNS)["groups"]]


@pytest.mark.parametrize("written", ["0.78,0.22", "78,22", "78%,22 %", "0.7722,0.2178"])
@pytest.mark.parametrize("none", [",", "NA,NA", "NaN,NaN"])
def test_a_cell_carries_the_mean_of_all_its_people(tmp_path, written, none):
    rows = read(tmp_path, f"a,{written},1", ",0.84,0.16,0", "a,0.1,0.9,0", f"b,{none},1")
    assert rows == [("a", [0.1, 0.9], 1), ("a", [0.81, 0.19], 1), ("b", None, 1), (None, [0.81, 0.19], 1)]


@pytest.mark.parametrize("written", ["0.5,0.3", "1.0,", "1.2,-0.2", "0,0", "high,low"])
def test_anything_else_stops_with_the_column(tmp_path, written):
    with pytest.raises(TableError, match="'pa'"):
        read(tmp_path, f"a,{written},1", "b,0.84,0.16,0")


def test_the_usual_methods_give_the_known_gaps_on_compas():
    answer = privacy_cost.audit(
        public_data("compas_proxy_counts.csv"),
        proxy={name: f"p_{name}" for name in ("white", "black", "hispanic", "other")},
        label="label",
        prediction="score",
        threshold=5,
        metric="false_positive_rate",
        count="count",
        reference="white",
    )
    black = answer.proxy_only[0]
    assert [black.likeliest, black.weighted, black.linear] == pytest.approx([0.025, 0.054, 0.182], abs=6e-4)


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    chance = rng.beta(0.5, 0.5, 20_000)
    in_a = rng.random(len(chance)) < chance
    frame = pd.DataFrame(
        {
            "id": [f"{at:06}" for at in range(len(chance))],
            "truth": np.where(in_a, "a", "b"),
            "pa": chance,
            "pb": 1 - chance,
        }
    )
    frame.loc[:99, ["pa", "pb"]] = np.nan
    return frame.assign(
        label=rng.integers(2, size=len(chance)), y=1 * (rng.random(len(chance)) < np.where(in_a, 0.4, 0.1))
    )


FLAGS = [
    "--proxy=a=pa",
    "--proxy=b=pb",
    "--label=label",
    "--prediction=y",
    "--metric=false_positive_rate",
    "--mechanism=none",
]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.slow
def test_a_drawn_sample_keeps_the_table_and_leads_to_the_truth(people, tmp_path, capsys, kind):
    source, first, second = (tmp_path / f"{name}.{kind}" for name in ("people", "first", "second"))
    getattr(people, f"to_{kind}")(source, index=False)
    for out in (first, second):
        assert main(["ask", str(source), *FLAGS, "--budget=2000", f"--out={out}"]) == 0
    drawn, again = (
        pd.read_csv(out, dtype={"id": str}) if kind == "csv" else pd.read_parquet(out) for out in (first, second)
    )
    pd.testing.assert_frame_equal(drawn[people.columns], people)
    assert drawn.ask_chance.sum() == pytest.approx(2000)
    assert not drawn.ask[drawn.label == 1].any()
    assert (drawn.ask != again.ask).any()
    assert abs(drawn.ask.sum() - 2000) < 300  # Over seven deviations.

    drawn.assign(g=drawn.truth.where(drawn.ask == 1)).to_csv(answered := tmp_path / "answered.csv", index=False)
    capsys.readouterr()
    assert (
        main(
            [
                "audit",
                str(answered),
                *FLAGS,
                "--group=g",
                "--ask-chance=ask_chance",
                "--answering=at_random",
                "--reference=a",
                "--json",
            ]
        )
        == 0
    )
    assert json.loads(capsys.readouterr().out)["gaps"][0]["estimate"] == pytest.approx(-0.3, abs=0.1)
    assert main(["audit", str(answered), *FLAGS, "--group=g"]) == 2
    assert "Give --ask-chance" in capsys.readouterr().err
    assert main(["ask", str(first), *FLAGS, "--budget=2000", f"--out={second}"]) == 2
    assert "already has a column" in capsys.readouterr().err
