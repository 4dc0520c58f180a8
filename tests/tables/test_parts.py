"""Aggregates that describe themselves, and add up."""

import json
import math

import numpy as np
import pandas as pd
import pytest

import privacy_cost
from privacy_cost import QuestionError
from tests.compatibility.answers import changes, promised
from tests.support import NONE, ask, events, randomized, refusal

pytestmark = pytest.mark.filterwarnings("ignore::privacy_cost.tables.TableWarning")
PRIVATE = {"group": "race", "epsilon": 3, "domain": ["a", "b"]}


@pytest.fixture
def people(rng):
    rows = 3000
    is_b = rng.random(rows) < 0.4
    chance = np.clip(0.25 + 0.4 * is_b + rng.normal(0, 0.15, rows), 0.01, 0.99)
    columns = {
        "race": np.where(is_b, "b", "a"),
        "years": np.sort(rng.uniform(0, 30, rows)),
        "size": rng.normal(5, 1, rows),
        "site": rng.choice([*"xyz"], rows),
        "job": rng.integers(5, size=rows),
        "day": rng.choice(["2026-01-01", "2026-01-02"], rows),
        "score": rng.integers(10, size=rows),
        "w": rng.uniform(0.5, 2, rows),
        "p_a": 1 - chance,
        "p_b": chance,
    }
    table = pd.DataFrame(columns | {name: rng.random(rows) < 0.4 for name in ("y", "p", "q")})
    return table.assign(pay=10 + 0.02 * table.years + 0.05 * is_b + rng.normal(0, 0.2, rows))


def thirds(table):
    return [table[start : start + len(table) // 3] for start in range(0, len(table), len(table) // 3)]


@pytest.mark.parametrize(
    ("route", "columns", "options"),
    [
        ("audit", {"prediction": "p"}, {"max_gap": 0.1}),
        ("audit", {"prediction": "p", "label": "y", "metric": "equalized_odds", "weight": "w"}, {}),
        ("audit", {"prediction": "p", "label": "y", "metric": "recall", "by": "site"}, {"segments": "each"}),
        ("audit", {"value": "pay", "log": True, "adjust_for": ["site", "job"]}, {"segments": "adjust"}),
        ("audit", {"value": "pay", "control": ["years", "size"], "linear": True, "weight": "w"}, {}),
        ("audit", {"prediction": "p", "proxy": {"a": "p_a", "b": "p_b"}}, {}),
        ("monitor", {"prediction": "p", "period": "day"}, {"max_gap": 0.1}),
        ("models", {"prediction": ["p", "q"], "label": "y"}, {"max_gap": 0.1}),
        ("cost", {"value": "pay"}, {}),
        ("plan_sample_size", {"prediction": "p"}, {"gap": 0.05}),
    ],
)
def test_three_parts_give_the_tables_of_whole_counts_answer(people, route, columns, options):
    ask = getattr(privacy_cost, route)
    whole = ask(privacy_cost.aggregate(people, **PRIVATE, **columns), **options).model_dump()
    parts = [privacy_cost.aggregate(part, **PRIVATE, **columns) for part in thirds(people)]
    for data in (parts, privacy_cost.aggregate(parts)):
        added = ask(data, **options).model_dump()
        differing = changes(promised(added), promised(whole), {"rel": 1e-9, "abs": 1e-9})
        # Centred fourth powers keep fewer digits, and only say how far a pilot can be trusted.
        assert [place for place in differing if not place.endswith(("request_sha256", "variance_rows"))] == []


def test_several_tables_are_added_up_too(people, run, tmp_path):
    options = {**PRIVATE, "prediction": "score", "label": "y"}
    assert privacy_cost.scores(thirds(people), **options).auc == privacy_cost.scores(people, **options).auc
    for at, part in enumerate(thirds(people)):
        part.to_csv(tmp_path / f"{at}.csv", index=False)
    flags = ["--group=race", "--prediction=p", "--keyed-by=true_group"]
    assert json.loads(run("audit", *tmp_path.glob("*.csv"), *flags, "--json")[1])["sample_size"] == 3000
    assert "given twice" in run("audit", tmp_path / "0.csv", tmp_path / "0.csv", *flags)[2]


def test_parts_with_trees_of_their_own_agree_within_the_sampling_error(people):
    options = {**PRIVATE, "value": "pay", "control": ["years", "size"]}
    whole = privacy_cost.audit(people, **options)
    added = privacy_cost.audit([privacy_cost.aggregate(part, **options) for part in thirds(people)])
    assert added.linear_gaps[0].estimate == pytest.approx(whole.linear_gaps[0].estimate, abs=1e-9)
    (gap,) = whole.adjusted_gaps
    assert added.adjusted_gaps[0].estimate == pytest.approx(gap.estimate, abs=gap.standard_error / 2)


def noisy(deviation, hires, **keys):
    rows = [{"name": name, "events": hires + at, "others": 900, **keys} for at, name in enumerate("ab")]
    return {"type": "noisy_counts", "noise_deviation": deviation, "groups": rows}


def test_noisy_counts_add_their_variances():
    added = privacy_cost.aggregate([noisy(30, 300), noisy(40, 200)])
    assert (added["noise_deviation"], added["groups"][0]) == (50, {"name": "a", "events": 500, "others": 1800})
    parts = [noisy(30, 300, segment="x"), noisy(40, 200, segment="y")]
    for segment, part in zip(privacy_cost.audit(parts, segments="each").segments, parts, strict=True):
        alone = privacy_cost.audit(part, segments="each").segments[0]
        assert segment.gaps[0].standard_error == pytest.approx(alone.gaps[0].standard_error)


@pytest.mark.parametrize(
    ("change", "field"),
    [({"epsilon": 1}, "mechanism"), ({"prediction": "q"}, "columns"), ({"metric": "precision"}, "columns")],
)
@pytest.mark.parametrize("route", ["aggregate", "audit", "monitor"])
def test_parts_that_differ_are_refused(people, route, change, field):
    options = {**PRIVATE, "prediction": "p", "label": "y", "weight": "w", "metric": "recall", "period": "day"}
    parts = [
        privacy_cost.aggregate(people[:1500], **options),
        privacy_cost.aggregate(people[1500:], **options | change),
    ]
    with pytest.raises(QuestionError, match=f"differ in their `?{field}"):
        getattr(privacy_cost, route)(parts, **({} if route == "aggregate" else {"max_gap": 0.1}))


def test_sums_by_person_stop_unless_that_is_accepted(people):
    parts = [
        privacy_cost.aggregate(part.reset_index(), **PRIVATE, prediction="p", person="index") for part in thirds(people)
    ]
    with pytest.raises(QuestionError, match="accept='repeated_people'"):
        privacy_cost.audit(parts)
    answer = privacy_cost.audit(parts, accept="repeated_people")
    assert (answer.sample_size, answer.provenance.accepted) == (3000, ["repeated_people"])


def test_a_request_may_leave_its_mechanism_to_the_population_and_not_contradict_it():
    population = events({"a": (400, 1000), "b": (300, 900)})
    described = population | {"mechanism": randomized(1, ["a", "b"])}
    gaps = ask("audit", mechanism=randomized(1, ["a", "b"]), population=population)["gaps"]
    same = [None, randomized(1), randomized(1, ["b", "a"]), {"type": "randomized_response", "gamma": 1 / (1 + math.e)}]
    for mechanism in same:
        assert ask("audit", mechanism=mechanism, population=described)["gaps"] == gaps
    for mechanism in (NONE, randomized(3), randomized(1, ["a", "b", "c"])):
        for route in ("audit", "cost"):
            error = refusal(route, mechanism=mechanism, population=described)
            assert (error["pointer"], error["code"]) == ("/mechanism", "conflicting_fields")
    assert refusal("audit", population=population)["code"] == "missing_field"


def test_summaries_and_reports_name_the_columns(people):
    population = privacy_cost.aggregate(people, **PRIVATE, value="pay", adjust_for=["site", "job"], control="years")
    sentence = "It compares 'pay' by 'race', adjusted for 'site', 'job', 'years'."
    assert sentence in privacy_cost.audit(population, segments="adjust").summary
    assert "adjusted for site, job, years" in privacy_cost.report(population, segments="adjust")
