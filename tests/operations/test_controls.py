"""Gaps adjusted for numeric controls, against statsmodels and against simulations."""

import json

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import privacy_cost
from benchmarks import controls as studies
from privacy_cost import QuestionError
from privacy_cost.tables import trees
from tests.support import NONE, ask, public_data, refusal, reply, warning_codes

# The square of a 0/1 control is redundant, and statsmodels then takes a generalized inverse too.
pytestmark = pytest.mark.filterwarnings("ignore::privacy_cost.tables.TableWarning", "ignore:The design matrix is rank")
TRUE = {"group": "race", "keyed_by": "true_group", "reference": "a"}
CONTROLS = ["score", "year", "owner"]


@pytest.fixture(autouse=True)
def without_a_tree(monkeypatch):
    """These tests are of the regression. Those of the leaves are in test_adjusted_gaps.py."""
    monkeypatch.setattr(trees, "with_tree", lambda table, aggregation: aggregation)


@pytest.fixture
def loans(rng):
    rows, race = 1500, rng.choice([*"abc"], 1500, p=[0.6, 0.3, 0.1])
    score = rng.normal(700, 50, rows) - 30 * (race != "a")
    frame = pd.DataFrame(
        {"race": race, "score": score, "year": rng.integers(2015, 2026, rows), "owner": rng.integers(2, size=rows)}
    )
    frame = frame.assign(
        branch=rng.integers(12, size=rows), product=rng.choice(["car", "home"], rows), w=rng.lognormal(0, 0.4, rows)
    )
    apr = 6 - (score - 700) / 100 + frame.branch / 20 + 0.1 * (race == "b") + rng.normal(0, 0.3, rows)
    return frame.assign(apr=apr, denied=apr + rng.normal(0, 0.5, rows) > 6.5, repaid=rng.random(rows) < 0.7)


def regression(frame, outcome, controls, fixed=None, weight=None, linear=False, group="race", reference="a"):
    """Each group's coefficient with White's standard error."""
    x = frame[controls].astype(float).to_numpy()
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    groups = pd.get_dummies(frame[group]).drop(columns=reference)
    parts = [groups, np.column_stack([x**0, x])[:, len(controls) - 1 :] if linear else studies.design(x)]
    matrix = np.column_stack([*parts, *([pd.get_dummies(frame[fixed])] if fixed else [])]).astype(float)
    fit = sm.WLS(frame[outcome].astype(float).to_numpy(), matrix, frame[weight] if weight else 1.0).fit(cov_type="HC0")
    return {name: (fit.params[at], fit.bse[at]) for at, name in enumerate(groups)}


def assert_fits(gaps, expected, errors=True):
    assert {gap.group: gap.estimate for gap in gaps} == pytest.approx(
        {name: one[0] for name, one in expected.items()}, abs=1e-8
    )
    assert not errors or all(0.9 < gap.standard_error / expected[gap.group][1] < 1.15 for gap in gaps)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("fixed", [None, "branch"])
@pytest.mark.parametrize("outcome", [{"value": "apr"}, {"prediction": "denied"}])
def test_with_no_noise_it_is_least_squares(loans, outcome, fixed, weight):
    answer, (column,) = (
        privacy_cost.audit(loans, **TRUE, **outcome, control=CONTROLS, adjust_for=fixed, weight=weight),
        outcome.values(),
    )
    assert_fits(answer.adjusted_gaps, regression(loans, column, CONTROLS, fixed, weight))
    assert_fits(answer.linear_gaps, regression(loans, column, CONTROLS, fixed, weight, linear=True))
    assert answer.gaps[0].estimate == pytest.approx(
        privacy_cost.audit(loans, **TRUE, **outcome, weight=weight).gaps[0].estimate
    )


def test_a_rate_among_some_rows_and_rows_that_stand_for_several(loans):
    options = {"label": "repaid", "prediction": "denied", "metric": "recall", "control": "score", "linear": True}
    answer = privacy_cost.audit(loans.assign(n=3), **TRUE, **options, count="n")
    assert_fits(
        answer.adjusted_gaps, regression(pd.concat([loans[loans.repaid]] * 3), "denied", ["score"], linear=True)
    )


def test_each_segment_is_adjusted_on_its_own(loans):
    for adjusting in ({"control": CONTROLS}, {"adjust_for": "branch"}, {"control": CONTROLS, "adjust_for": "branch"}):
        options = TRUE | {"value": "apr", "max_gap": 0.02} | adjusting
        answer = privacy_cost.audit(loans, **options, by="product")
        for segment in answer.segments:
            alone = privacy_cost.audit(loans[loans["product"] == segment.segment], **options)
            for ours, theirs in zip(segment.adjusted_gaps, alone.adjusted_gaps, strict=True):
                assert (ours.estimate, ours.low, ours.high) == pytest.approx((theirs.estimate, theirs.low, theirs.high))
        deciding = next(one for one in answer.segments if one.segment == answer.deciding.segment)
        assert (answer.adjusted_gaps, "adjusted gap in the segment" in answer.summary) == (None, True)
        assert (answer.verdict, "adjustment" in [one.code for one in answer.assumptions]) == (deciding.verdict, True)


def test_a_report_says_what_each_segment_is_adjusted_for(loans):
    page = privacy_cost.report(loans, **TRUE, value="apr", by="owner", adjust_for="product")
    assert "It is adjusted for product" in page


def test_a_ratio_is_of_fitted_means_and_with_logarithms_of_geometric_means(loans):
    answer = privacy_cost.audit(loans, **TRUE, value="apr", control="score", linear=True)
    effects = {"a": 0} | {name: one[0] for name, one in regression(loans, "apr", ["score"], linear=True).items()}
    base = loans.apr.mean() - loans.race.map(effects).mean()
    assert answer.adjusted_gaps[0].ratio == pytest.approx(1 + effects["b"] / base)
    pay = loans.assign(pay=np.exp(loans.apr), logs=loans.apr)
    for options in ({}, {"control": "score"}):
        logged = privacy_cost.audit(pay, **TRUE, value="pay", log=True, min_ratio=0.99, **options)
        gap = (logged.adjusted_gaps or logged.gaps)[0]
        assert (gap.ratio, gap.ratio_low, gap.ratio_high) == pytest.approx(np.exp([gap.estimate, gap.low, gap.high]))
        assert (logged.verdict, logged.deciding.ratio) == ("fail", pytest.approx(np.exp(logged.deciding.estimate)))
    assert gap.estimate == pytest.approx(regression(pay, "logs", ["score"])["b"][0])
    with pytest.raises(QuestionError, match="a number above 0"):
        privacy_cost.audit(pay.assign(pay=pay.pay * pay.owner), **TRUE, value="pay", log=True)


@pytest.mark.parametrize("compare_to", ["overall", "highest"])
def test_against_everyone_and_against_the_highest(loans, compare_to):
    answer = privacy_cost.audit(loans, **TRUE, value="apr", control=CONTROLS, compare_to=compare_to, max_gap=0.5)
    effects = pd.Series({"a": 0} | {name: one[0] for name, one in regression(loans, "apr", CONTROLS).items()})
    other = loans.race.map(effects).mean() if compare_to == "overall" else effects.max()
    assert {gap.group: gap.estimate for gap in answer.adjusted_gaps} == pytest.approx((effects - other).to_dict())


def test_rows_without_a_control_are_counted_by_group(loans):
    lacking = loans.index % 10 == 0
    frame = loans.assign(score=loans.score.astype(str).mask(lacking, "Exempt").mask(loans.index == 0, None))
    answer = privacy_cost.audit(frame, **TRUE, value="apr", control="score")
    assert_fits(answer.adjusted_gaps, regression(loans[~lacking], "apr", ["score"]))
    (message,) = (warning.message for warning in answer.warnings if warning.code == "rows_left_out")
    assert all(f"{count} of '{name}'" in message for name, count in loans.race[lacking].value_counts().items())
    with pytest.raises(QuestionError, match="'20%-<30%'"):
        privacy_cost.audit(frame.replace("Exempt", "20%-<30%"), **TRUE, value="apr", control="score")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"control": ["score", "same"]}, "'same' is constant"),
        ({"control": ["score", "region"], "adjust_for": "branch"}, "'region' is constant within every segment"),
        ({"control": ["score", "owner", "year", "sum"]}, "'score', 'year', 'sum' are collinear"),
        ({"control": ["score", "Score"]}, "given again"),
        ({"control": "apr"}, "as anything else"),
        ({"control": [*"abcdefghi"]}, "at most 8"),
        ({"linear": True}, "goes with"),
        ({"control": "score", "person": "branch"}, "two different reports"),
    ],
)
def test_what_is_wrong_with_the_controls_is_named(loans, options, words):
    frame = loans.assign(same=0.1, region=loans.branch // 4 + 0.3, sum=loans.score / 7 + loans.year)
    with pytest.raises(QuestionError, match=words):
        privacy_cost.audit(frame, **TRUE, value="apr", **options)


def test_it_says_how_far_the_controls_carry(loans):
    def audited(frame, control="score"):
        answer = privacy_cost.audit(frame, **TRUE, value="apr", control=control, max_gap=1)
        return answer.verdict, {warning.code for warning in answer.warnings} - {"gap_reversed"}

    assert audited(loans) == ("pass", set())
    assert "little_overlap" in audited(loans.assign(score=loans.score - 200 * (loans.race == "c")))[1]
    spread = loans.assign(score=(loans.score - 700) * np.where(loans.race == "b", 2, 1))
    assert "depends_on_form" in audited(spread.assign(apr=spread.apr + (spread.score / 100) ** 2))[1]
    verdict, codes = audited(loans.assign(twin=1 * (loans.race == "b")), "twin")
    assert (verdict, "undetermined_rate" in codes) == ("inconclusive", True)


@pytest.mark.parametrize("kind", ["csv", "json"])
def test_a_querys_result_gives_the_same_audit(run, loans, tmp_path, kind):
    flags = [
        "--group=race",
        "--value=apr",
        "--log",
        "--weight=w",
        "--by=product",
        "--adjust-for=owner",
        "--control=score",
        "--control=year",
    ]
    loans.to_parquet(tmp_path / "loans.parquet")
    duckdb.execute(f"COPY ({run('sql', '--from', 'SELECT * FROM loans', *flags)[1]}) TO '{tmp_path}/result.{kind}'")
    ours, plain = (
        json.loads(run("audit", tmp_path / name, *flags, "--keyed-by=true_group", "--json")[1])["segments"][1][
            "adjusted_gaps"
        ]
        for name in (f"result.{kind}", "loans.parquet")
    )
    assert ours == [pytest.approx(gap) for gap in plain]
    assert "Give --control" in run("audit", tmp_path / f"result.{kind}", "--keyed-by=true_group")[2]


def test_reports_and_nonrespondents_through_to_a_report(loans, rng):
    reported = np.where(rng.random(len(loans)) < 0.9, loans.race, rng.choice([*"abc"], len(loans)))
    frame = loans.assign(race=np.where(rng.random(len(loans)) < 0.2, None, reported))
    options = {
        "group": "race",
        "value": "apr",
        "control": CONTROLS,
        "adjust_for": "branch",
        "gamma": 0.1 / 3,
        "domain": [*"abc"],
        "max_gap": 0.4,
    }
    answer = privacy_cost.audit(frame, **options)
    assert (answer.verdict, answer.adjusted_gaps[0].low < 0.1 < answer.adjusted_gaps[0].high) == ("pass", True)
    tipping = {one.code: one.tipping_point for one in answer.assumptions}["misreporting"]
    assert [
        privacy_cost.audit(frame, **options, max_misreport=min(tipping + step, 0.5)).verdict for step in (-0.01, 0.01)
    ] == ["pass", "inconclusive"]
    page = privacy_cost.report(frame, **options)
    assert all(
        words in page
        for words in (
            "adjusted for branch, score, year, owner",
            "hides the gap",
            "with linear terms alone",
            "Unadjusted, not judged",
        )
    )


@pytest.mark.parametrize("unary", [False, True])
def test_no_interval_depends_on_where_the_outcomes_scale_starts(unary):
    def raised(*arguments):
        return studies.log_pay(*arguments) + 100

    plain, moved = (
        studies.adjusted(np.random.default_rng(1), outcome, 1000, 2, 200, 0, unary=unary).gaps
        for outcome in (studies.log_pay, raised)
    )
    assert [*moved.low, *moved.high] == pytest.approx([*plain.low, *plain.high], rel=1e-6)


def test_cross_products_are_checked_and_a_batch_equals_a_loop(loans):
    populations = [
        privacy_cost.aggregate(part, group="race", keyed_by="true_group", value="apr", control=CONTROLS)
        for _, part in loans.groupby("product")
    ]
    audits = [{"mechanism": NONE, "population": one, "max_gap": 0.3, "reference": "a"} for one in populations]
    together = [one["result"]["adjusted_gaps"] for one in ask("audit_batch", scenarios=audits)["results"]]
    assert together == [[pytest.approx(gap) for gap in ask("audit", **one)["adjusted_gaps"]] for one in audits]
    assert "wide_tolerance" not in warning_codes(ask("audit", **audits[0]))
    assert reply("cost", {"mechanism": NONE, "population": populations[0]})[0] == 422
    assert refusal("monitor", **audits[0])["pointer"] == "/population/controls"
    products = populations[0]["groups"][1]["cross_products"]
    for edit, code in ((lambda: products.reverse(), "impossible_sums"), (products.pop, "size_mismatch")):
        edit()
        error = refusal("audit", **audits[0])
        assert (error["code"], error["pointer"]) == (code, "/population/groups/1")


@pytest.mark.parametrize(
    ("name", "epsilon", "branches"), [("denial", np.inf, 1), ("price", 3, 1), ("log pay", 1.5, 200)]
)
@pytest.mark.slow
def test_intervals_cover_and_verdicts_keep_their_promises(rng, name, epsilon, branches):
    coverage, passes, fails = studies.error_rates(rng, name, 3000, epsilon, branches, 100)
    assert (coverage >= 0.91, passes <= 0.06, fails <= 0.1) == (True, True, True), (coverage, passes, fails)


@pytest.mark.parametrize("fixed", [None, "tier"])
@pytest.mark.parametrize("outcome", [{"prediction": "pass_bar"}, {"value": "zfygpa"}])
def test_law_school(outcome, fixed):
    path = public_data("law_school.csv")
    (column,) = outcome.values()
    controls = ["lsat", "ugpa"]
    answer = privacy_cost.audit(
        path, group="race", keyed_by="true_group", **outcome, control=controls, adjust_for=fixed
    )
    for gaps, linear in ((answer.adjusted_gaps, False), (answer.linear_gaps, True)):
        expected = regression(pd.read_csv(path), column, controls, fixed, linear=linear, reference="White")
        assert_fits(gaps, expected, errors=False)


@pytest.mark.parametrize("fixed", [None, "loan_purpose"])
@pytest.mark.parametrize(
    ("outcome", "column"),
    [
        ({"prediction": "action_taken", "positive": 3, "negative": [1, 2]}, "denied"),
        ({"value": "interest_rate", "missing_outcome": "NA", "decimal": "."}, "interest_rate"),
    ],
)
def test_a_lenders_register(outcome, column, fixed):
    path, controls = public_data("hmda_2024.csv"), ["income", "loan_amount", "loan_to_value_ratio"]
    options = {
        "group": "derived_race",
        "keyed_by": "true_group",
        "reference": "White",
        "where": {"action_taken": [1, 2, 3]},
    }
    answer, frame = (
        privacy_cost.audit(path, **options, **outcome, control=controls, adjust_for=fixed),
        pd.read_csv(path),
    )
    frame = frame[frame.action_taken <= 3].assign(denied=frame.action_taken == 3).dropna(subset=[*controls, column])
    frame = frame[~frame.derived_race.isin(["Race Not Available", "Free Form Text Only"])]
    for gaps, linear in ((answer.adjusted_gaps, False), (answer.linear_gaps, True)):
        expected = regression(frame, column, controls, fixed, linear=linear, group="derived_race", reference="White")
        del expected["2 or more minority races"]  # So few people can leave their gap unbounded.
        assert_fits([gap for gap in gaps if gap.group in expected], expected, errors=False)


@pytest.mark.parametrize(("effect", "warned"), [(-0.01, False), (-0.5, True)])
def test_a_gap_is_called_reversed_only_beyond_chance(rng, effect, warned):
    """Each row has a twin with the opposite error, so the adjusted gap is the effect itself."""
    b, x, error = (np.tile(one, 2) for one in (rng.random(300) < 0.4, rng.normal(size=300), rng.normal(size=300)))
    y = 2 * (x + b) + effect * b + error * np.repeat([1, -1], 300)
    frame = pd.DataFrame({"race": np.where(b, "b", "a"), "x": x + b, "y": y})
    answer = privacy_cost.audit(frame, **TRUE, value="y", control="x")
    assert answer.adjusted_gaps[0].estimate == pytest.approx(effect)
    assert any("changes sign" in one.message for one in answer.warnings) == warned


@pytest.mark.parametrize("option", [{"control": ["score"]}, {"adjust_for": "branch"}])
def test_a_small_groups_interval_is_near_students_and_one_person_gets_none(rng, option):
    def audited(people):
        rows = 4000 + people
        frame = pd.DataFrame({"race": ["a"] * 4000 + ["b"] * people, "pay": rng.normal(10, 1, rows)})
        frame["score"], frame["branch"] = rng.normal(size=rows), np.arange(rows) % 2
        answer = privacy_cost.audit(frame, group="race", value="pay", keyed_by="true_group", max_gap=3, **option)
        return answer.verdict, answer.adjusted_gaps[0], frame.pay[4000:]

    verdict, gap, _ = audited(1)
    assert (verdict, gap.low, gap.high) == ("inconclusive", None, None)
    verdict, gap, pay = audited(12)
    students = stats.t.ppf(0.975, 11) * stats.sem(pay)
    assert (verdict, (gap.high - gap.low) / 2) == ("pass", pytest.approx(students, rel=0.06))
