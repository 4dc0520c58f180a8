"""A proxy together with segments, real values, sample weights and controls."""

import json

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import privacy_cost
from privacy_cost import QuestionError
from tests.support import NONE, refusal

pytestmark = pytest.mark.filterwarnings("ignore::privacy_cost.tables.TableWarning")
PROXY = {"group": "race", "proxy": {"a": "p_a", "b": "p_b"}, "mechanism": "none", "reference": "a"}
DRAWN = PROXY | {"answering": "at_random"}


@pytest.fixture
def people(rng):
    """The proxy follows the outcome, so taken at face value it is biased."""
    rows = 2000
    b, x, product = rng.random(rows) < 0.3, rng.normal(size=rows), rng.integers(2, size=rows)
    y = (x + b) + 0.3 * b + product + rng.normal(size=rows)
    p = (0.2 + 0.5 * b + 0.2 * (y > 1)).round(1)
    columns = {"p_a": 1 - p, "p_b": p, "x": x + b, "product": product, "y": y, "high": 1 * (y > 1)}
    return pd.DataFrame({"race": np.where(b, "b", "a"), "w": rng.lognormal(0, 0.4, rows), **columns})


def one_in_four(people):
    """Four copies of everyone, of which one answers: a sample with no sampling error."""
    return pd.concat([people, *[people.assign(race=None)] * 3])


def codes(answer):
    return {one.code for one in answer.warnings}


@pytest.mark.parametrize("answering", ["at_random", "by_group"])
@pytest.mark.parametrize(("outcome", "weight"), [("y", None), ("y", "w"), ("high", "w")])
def test_real_values_and_weights_give_the_groups_own_means(people, answering, outcome, weight):
    answer = privacy_cost.audit(one_in_four(people), **PROXY, answering=answering, value=outcome, weight=weight)
    parts = (part for _, part in people.groupby("race"))
    means = [np.average(part[outcome], weights=part[weight] if weight else None) for part in parts]
    assert [rate.estimate for rate in answer.rates] == pytest.approx(means)
    assert "answering_contradicted" not in codes(answer)


def test_controls_give_least_squares_and_the_proxy_narrows_the_interval(people):
    design = sm.add_constant(np.column_stack([people.race == "b", people.x]))
    drawn, alone = (
        privacy_cost.audit(one_in_four(people), **PROXY, answering=answering, value="y", control="x", linear=True)
        for answering in ("at_random", "by_group")
    )
    fit = sm.OLS(people.y, design).fit(cov_type="HC1")
    assert [one.adjusted_gaps[0].estimate for one in (drawn, alone)] == pytest.approx(
        [fit.params.iloc[1]] * 2, abs=1e-3
    )
    assert alone.adjusted_gaps[0].standard_error == pytest.approx(fit.bse.iloc[1], rel=0.05)
    assert fit.bse.iloc[1] / 2 < drawn.adjusted_gaps[0].standard_error < 0.8 * fit.bse.iloc[1]
    assert all("their group or their outcome" in text for text in (drawn.summary, str(drawn.assumptions)))


def test_an_adjusted_gap_is_mantel_and_haenszels(people):
    cells = people.groupby(["product", "race"]).high.agg(["mean", "size"]).unstack()
    weights = cells["size"].prod(axis=1) / cells["size"].sum(axis=1)
    answer = privacy_cost.audit(one_in_four(people), **DRAWN, prediction="high", adjust_for="product")
    expected = np.average(cells["mean"].b - cells["mean"].a, weights=weights)
    assert answer.adjusted_gaps[0].estimate == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "options",
    [PROXY | {"prediction": "high"}, DRAWN | {"value": "y"}, DRAWN | {"value": "y", "control": "x", "linear": True}],
)
def test_each_segment_is_audited_as_if_alone_however_often_it_answers(people, rng, options):
    frame = people.assign(race=people.race.where(rng.random(len(people)) < 0.2 + 0.5 * people["product"]))
    together = privacy_cost.audit(frame, **options, by="product").segments
    for segment, (_, part) in zip(together, frame.groupby("product"), strict=True):
        (gap,), (expected,) = (one.adjusted_gaps or one.gaps for one in (segment, privacy_cost.audit(part, **options)))
        assert [gap.estimate, gap.low, gap.high] == pytest.approx([expected.estimate, expected.low, expected.high])


@pytest.mark.parametrize(
    "outcome", [{"value": "y", "control": "x", "linear": True}, {"prediction": "high", "weight": "w"}]
)
@pytest.mark.parametrize("options", [{"by": "product", "compare_to": "overall"}, {"adjust_for": "product"}])
def test_a_perfect_sample_gives_what_everyones_answers_would(people, outcome, options):
    complete = privacy_cost.audit(people, group="race", keyed_by="true_group", reference="a", **outcome, **options)
    drawn = privacy_cost.audit(one_in_four(people), **DRAWN, **outcome, **options)
    ours, expected = (
        [gap.estimate for part in one.segments or [one] for gap in part.adjusted_gaps or part.gaps]
        for one in (drawn, complete)
    )
    assert ours == pytest.approx(expected, abs=1e-3)


def test_a_querys_result_gives_the_same_audit(run, people, tmp_path):
    flags = [
        "--group=race",
        "--proxy=a=p_a",
        "--proxy=b=p_b",
        "--value=y",
        "--control=x",
        "--linear",
        "--adjust-for=product",
    ]
    rows, result = tmp_path / "people.parquet", tmp_path / "result.csv"
    one_in_four(people).to_parquet(rows, index=False)
    duckdb.sql(run("sql", "--from", f"SELECT * FROM '{rows}'", *flags)[1]).write_csv(str(result))
    ours, expected = (
        json.loads(run("audit", path, *flags, "--mechanism=none", "--answering=at_random", "--json")[1])[
            "adjusted_gaps"
        ]
        for path in (result, rows)
    )
    assert ours == [pytest.approx(gap) for gap in expected]


def test_answering_that_follows_the_outcome_is_noticed(people, rng):
    frame = people.assign(race=people.race.where(rng.random(len(people)) < 0.2 + 0.2 * people.high))
    assert "answering_contradicted" in codes(privacy_cost.audit(frame, **DRAWN, value="y"))
    of_label = {"label": "high", "prediction": "product", "metric": "false_positive_rate", "weight": "w"}
    assert "answering_contradicted" in codes(privacy_cost.audit(frame, **DRAWN, **of_label))
    known = frame.assign(chance=0.2 + 0.2 * people.high)
    assert "answering_contradicted" not in codes(privacy_cost.audit(known, **DRAWN, value="y", ask_chance="chance"))


@pytest.mark.parametrize("answering", [None, "by_group_and_outcome"])
def test_an_assumption_that_needs_classes_of_outcome_is_refused(people, answering):
    with pytest.raises(QuestionError, match="With a real-valued metric, a proxy can't allow"):
        privacy_cost.audit(one_in_four(people), **PROXY, value="y", answering=answering)


def test_the_limit_counts_every_proxy_cell_in_every_segment():
    rows = [
        {
            "segment": str(at),
            "name": "ab"[at % 2],
            "proxy": [at / 1000, 1 - at / 1000],
            "count": 9,
            "sum_g": 3,
            "sum_gg": 3,
        }
        for at in range(1000)
    ]
    population = {"type": "moments", "keyed_by": "reported_group", "proxy_groups": ["a", "b"], "groups": rows}
    error = refusal("audit", mechanism=NONE, population=population, segments="adjust", answering="at_random")
    assert error["code"] == "limit_exceeded"
