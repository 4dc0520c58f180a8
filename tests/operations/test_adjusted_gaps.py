"""Adjusted gaps of real rules and real payrolls: cut-offs, several factors, blanks and a row for each month."""

import json

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import privacy_cost
from privacy_cost.tables import Aggregation, TableError, aggregation_sql
from privacy_cost.tables.frames import read_frame

pytestmark = pytest.mark.filterwarnings("ignore::privacy_cost.tables.TableWarning", "ignore:The design matrix is rank")
TRUE = {"group": "sex", "keyed_by": "true_group", "reference": "M"}


def payroll(rng, rows=2000, levels=(40, 6, 3, 2), gap=-0.08):
    is_woman = rng.random(rows) < 0.45
    table = pd.DataFrame(
        {f"f{at}": (rng.random(rows) ** (1 + is_woman / 2) * size).astype(int) for at, size in enumerate(levels)}
    )
    effects = sum(rng.normal(0, 0.2, size)[table[f"f{at}"]] for at, size in enumerate(levels))
    years = rng.uniform(0, 30, rows).round(1)
    pay = 11 + effects + 0.01 * years + gap * is_woman + rng.normal(0, 0.1, rows)
    return table.assign(sex=np.where(is_woman, "F", "M"), years=years, pay=pay, w=rng.uniform(0.2, 2, rows))


def least_squares(table, outcome, factors=(), controls=(), weight=None, **covariance):
    dummies = [pd.get_dummies(table[factor]).iloc[:, 1:] for factor in factors]
    matrix = np.column_stack([table.sex == "F", np.ones(len(table)), table[list(controls)], *dummies]).astype(float)
    fit = sm.WLS(table[outcome].to_numpy(float), matrix, table[weight] if weight else 1.0)
    fitted = fit.fit(**covariance or {"cov_type": "HC1"})
    return fitted.params[0], fitted.bse[0]


@pytest.fixture
def through_a_query(run, tmp_path):
    def through_a_query(table, *flags, sample=(), tolerance=()):
        query = run("sql", "--table=t", "--group=sex", *flags, *sample)[1]
        duckdb.query_df(table, "t", query).write_csv(str(tmp_path / "result.csv"))
        status, answer, error = run(
            "audit",
            tmp_path / "result.csv",
            "--group=sex",
            "--keyed-by=true_group",
            "--reference=M",
            *flags,
            *tolerance,
            "--json",
        )
        return error if status == 2 else json.loads(answer)

    return through_a_query


@pytest.mark.parametrize(("levels", "weight"), [((40, 6), None), ((40, 6, 3), "w"), ((500, 60, 6, 3), None)])
@pytest.mark.parametrize("outcome", ["pay", "promoted"])
def test_additive_factors_are_least_squares(rng, levels, weight, outcome):
    table = payroll(rng, levels=levels)
    table["promoted"] = table.pay + rng.normal(0, 0.2, len(table)) > 11.1
    factors = [f"f{at}" for at in range(len(levels))]
    role = "value" if outcome == "pay" else "prediction"
    (gap,) = privacy_cost.audit(table, **TRUE, **{role: outcome}, adjust_for=factors, weight=weight).adjusted_gaps
    estimate, error = least_squares(table, outcome, factors, weight=weight)
    assert (gap.estimate, gap.standard_error) == (pytest.approx(estimate, abs=1e-8), pytest.approx(error, rel=0.1))


def test_factors_go_with_controls_and_with_each_segment_and_through_a_query(rng, through_a_query):
    table = payroll(rng)
    answer = privacy_cost.audit(table, **TRUE, value="pay", by="f3", adjust_for=["f0", "f1"], control="years")
    for segment in answer.segments:
        estimate, _ = least_squares(table[table.f3 == int(segment.segment)], "pay", ["f0", "f1"], ["years"])
        assert segment.linear_gaps[0].estimate == pytest.approx(estimate, abs=1e-8)
    answer = through_a_query(table, "--value=pay", "--adjust-for=f0", "--adjust-for=f1")
    assert answer["adjusted_gaps"][0]["estimate"] == pytest.approx(
        least_squares(table, "pay", ["f0", "f1"])[0], abs=1e-8
    )


@pytest.mark.parametrize("mechanism", ["randomized_response", "unary_encoding"])
@pytest.mark.slow
def test_additive_factors_are_unbiased_and_covered_under_noise(rng, mechanism):
    gaps = []
    for _ in range(40):
        table = payroll(rng, 1500, (30, 8, 4))
        is_woman = (table.sex == "F").to_numpy()
        if mechanism == "unary_encoding":
            bits = rng.random((len(table), 2)) < np.where(
                np.column_stack([is_woman, ~is_woman]), 0.5, 1 / (np.e**3 + 1)
            )
            table["sex"] = [f"{first:d}{second:d}" for first, second in bits.tolist()]
        else:
            table["sex"] = np.where(is_woman ^ (rng.random(len(table)) < 1 / (np.e**3 + 1)), "F", "M")
        noise = {"mechanism": mechanism, "epsilon": 3, "domain": ["F", "M"], "patterns": mechanism == "unary_encoding"}
        answer = privacy_cost.audit(
            table, group="sex", reference="M", value="pay", adjust_for=["f0", "f1", "f2"], **noise
        )
        gaps += answer.adjusted_gaps
    error_of_the_mean = np.mean([gap.standard_error for gap in gaps]) / np.sqrt(len(gaps))
    assert np.mean([gap.estimate for gap in gaps]) == pytest.approx(-0.08, abs=3 * error_of_the_mean)
    assert np.mean([gap.low <= -0.08 <= gap.high for gap in gaps]) >= 0.875


def test_a_level_that_fails_alone_withholds_a_pass(rng):
    table = payroll(rng, 4000, gap=0)
    table["pay"] += 0.15 * (table.sex == "F") * np.where(table.f3 == 0, -0.7, 1.3)
    answer = privacy_cost.audit(table, **TRUE, value="pay", adjust_for=["f0", "f3"], max_gap=0.05)
    assert [reason.code for reason in answer.withheld] == ["segment_fails"]


def applicants(rng, rows=8000):
    is_woman = rng.random(rows) < 0.3
    columns = {
        "age": rng.normal(38 - 5 * is_woman, 12 - 7 * is_woman).round().clip(17),
        "hours": rng.normal(42 - 7 * is_woman, 8).round(),
    }
    table = pd.DataFrame(columns | {"sex": np.where(is_woman, "F", "M")})
    return table.assign(hired=(table.age >= 30) & (table.hours >= 40))


RULE = {**TRUE, "prediction": "hired", "control": ["age", "hours"], "max_gap": 0.01}


def test_a_blind_rule_with_cut_offs_shows_no_gap_whatever_the_order_of_the_rows(rng):
    table = applicants(rng)
    answer = privacy_cost.audit(table, **RULE)
    assert (answer.verdict, answer.adjusted_gaps[0].estimate) == ("pass", pytest.approx(0, abs=0.002))
    textbook, _ = least_squares(table, "hired", controls=["age", "hours"])
    assert (abs(textbook) > 0.01, answer.linear_gaps[0].estimate) == (True, pytest.approx(textbook, abs=1e-8))
    shuffled = privacy_cost.audit(table.sample(frac=1, random_state=0), **RULE)
    assert shuffled.adjusted_gaps[0].estimate == pytest.approx(answer.adjusted_gaps[0].estimate, abs=1e-10)


def test_the_leaves_are_one_more_factor(rng):
    table = payroll(rng)
    aggregation = Aggregation(group="sex", keyed_by="true_group", value="pay", control="years", adjust_for="f1")
    tree = read_frame(table, aggregation).tree
    leaves = duckdb.query_df(table, "t", f"SELECT {tree.case(['years', f'{tree.slopes[0]} * years'])} FROM t").df()
    table = table.assign(leaf=leaves.iloc[:, 0], squares=table.years**2)
    assert table.leaf.value_counts().min() >= 100
    answer = privacy_cost.audit(table, **TRUE, value="pay", control="years", adjust_for="f1")
    estimate, _ = least_squares(table, "pay", ["f1", "leaf"], ["years", "squares"])
    assert answer.adjusted_gaps[0].estimate == pytest.approx(estimate, abs=1e-8)


def test_a_query_follows_the_cut_offs_of_its_sample_and_gives_no_verdict_without(rng, through_a_query, tmp_path):
    table = applicants(rng)
    table.head(3000).to_csv(tmp_path / "sample.csv", index=False)
    flags = ["--prediction=hired", "--control=age", "--control=hours"]
    answer = through_a_query(table, *flags, tolerance=["--max-gap=0.1"])
    assert (answer["verdict"], answer["withheld"][0]["code"]) == ("inconclusive", "depends_on_form")
    answer = through_a_query(table, *flags, sample=["--sample", tmp_path / "sample.csv"], tolerance=["--max-gap=0.01"])
    assert answer["verdict"] == "pass"


@pytest.mark.parametrize("column", [{"control": "years"}, {"adjust_for": "f1"}])
def test_people_who_lack_a_value_cannot_change_a_verdict_by_vanishing(rng, column):
    table = payroll(rng, levels=(1, 4), gap=0)
    is_blank = rng.random(len(table)) < np.where(table.sex == "F", 0.4, 0.1)
    table = table.assign(**{name: table[name].mask(is_blank) for name in column.values()})
    options = {**TRUE, "value": "pay", "max_gap": 0.1, **column}
    assert privacy_cost.audit(table, **options).verdict == "pass"
    unfair = table.assign(pay=table.pay - 0.3 * (is_blank & (table.sex == "F")))
    answer = privacy_cost.audit(unfair, **options)
    assert ([reason.code for reason in answer.withheld], answer.sample_size) == (["rows_left_out"], (~is_blank).sum())
    assert f"{is_blank.sum():,} rows lacking a" in privacy_cost.report(unfair, **options).partition("</section>")[0]
    women_alone = unfair[~is_blank | (unfair.sex == "F")]
    assert privacy_cost.audit(women_alone, **options).verdict == "inconclusive"


def monthly(rng):
    """300 people with 1 to 12 rows each, of whom some are promoted."""
    people = payroll(rng, 300, (1, 4))
    table = people.loc[people.index.repeat(rng.integers(1, 13, 300))].rename_axis("id").reset_index()
    month = table.groupby("id").cumcount()
    is_promoted = (month > 5) & (table.id % 3 == 0)
    pay = table.pay + 0.05 * is_promoted + rng.normal(0, 0.01, len(table))
    return table.assign(
        f1=table.f1 + 4 * is_promoted,
        years=table.years + month / 12,
        pay=pay,
        share=1 / table.groupby("id").id.transform("size"),
    )


@pytest.mark.parametrize(
    "flags", [["--control=years", "--linear"], ["--adjust-for=f1"], ["--control=years", "--linear", "--adjust-for=f1"]]
)
def test_a_person_counts_once_with_controls_and_promotions(rng, through_a_query, flags):
    table = monthly(rng)
    terms = {"factors": ["f1"] * ("--adjust-for=f1" in flags), "controls": ["years"] * ("--linear" in flags)}
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": table.id}}
    estimate, error = least_squares(table, "pay", **terms, weight="share", **clustered)
    options = {"control": terms["controls"], "linear": bool(terms["controls"]), "adjust_for": terms["factors"]}
    in_a_frame = privacy_cost.audit(table, **TRUE, value="pay", person="id", **options).model_dump()
    for answer in (in_a_frame, through_a_query(table, "--value=pay", "--person=id", *flags)):
        (gap,) = answer["adjusted_gaps"]
        assert (answer["sample_size"], gap["estimate"]) == pytest.approx((300, estimate), abs=1e-8)
        assert 0.98 < gap["standard_error"] / error < 1.1


@pytest.mark.parametrize("spelling", [None, "%Y-%m-%d", "%d/%m/%Y", "%b %d, %Y"])
def test_a_date_is_a_control_in_years(rng, through_a_query, spelling):
    table = payroll(rng, 400)
    days = (365.25 * table.years).round()
    hired = pd.Timestamp("2026-01-01") - pd.to_timedelta(days, "D")
    table = table.assign(years=days / 365.25, hired=hired.dt.strftime(spelling) if spelling else hired)
    estimate, _ = least_squares(table, "pay", controls=["years"])
    answer = privacy_cost.audit(table, **TRUE, value="pay", control="hired")
    assert answer.linear_gaps[0].estimate == pytest.approx(estimate, abs=1e-8)
    if spelling in (None, "%Y-%m-%d"):
        answer = through_a_query(table, "--value=pay", "--control=hired")
        assert answer["linear_gaps"][0]["estimate"] == pytest.approx(estimate, abs=1e-8)


@pytest.mark.parametrize("cell", ["20%-<30%", "inf"])
def test_a_control_that_is_no_number_is_refused_by_a_query_as_by_a_file(rng, through_a_query, cell):
    table = payroll(rng, 300)
    table["years"] = table.years.astype(str).mask(table.index % 2 == 0, cell)
    with pytest.raises(privacy_cost.QuestionError, match="adjust_for"):
        privacy_cost.audit(table, **TRUE, value="pay", control="years")
    assert "--adjust-for" in through_a_query(table, "--value=pay", "--control=years")


def test_a_factor_of_nearly_unique_values_is_refused(rng):
    with pytest.raises(privacy_cost.QuestionError, match="control='w'"):
        privacy_cost.audit(payroll(rng), **TRUE, value="pay", adjust_for="w")


@pytest.mark.parametrize("dialect", ["clickhouse", "athena"])
@pytest.mark.slow
def test_a_query_fits_its_engine_or_is_refused(dialect):
    columns = {"group": "g", "label": "y", "prediction": "p", "metric": "recall"}
    controls = [f"x{at}" for at in range(8)]
    assert len(aggregation_sql(Aggregation(**columns, control=controls), "t", dialect).encode()) < 262_144
    with pytest.raises(TableError, match="takes 262,144"):
        aggregation_sql(Aggregation(**columns, control=[500 * name for name in controls], weight="w"), "t", dialect)


def penalized(rng, penalty, below):
    """Randomized reports, and a minority that loses so much of its chance at scores below that one."""
    rows = 30_000
    minority = rng.random(rows) < 0.3
    score = rng.normal(size=rows)
    chance = 0.55 + 0.12 * score.clip(-3, 3) - penalty * (minority & (score < below))
    report = minority ^ (rng.random(rows) < 1 / (np.e**2 + 1))
    frame = pd.DataFrame({"race": np.where(report, "b", "a"), "score": score, "yes": rng.random(rows) < chance})
    options = {"epsilon": 2, "domain": ["a", "b"], "prediction": "yes", "control": "score", "max_gap": 0.06}
    return privacy_cost.audit(frame, group="race", **options)


def test_a_penalty_on_the_weakest_withholds_a_pass_though_no_leaf_fails_alone(rng):
    answer = penalized(rng, 0.1, below=-0.84)
    [reason] = answer.withheld
    assert (answer.verdict, reason.code) == ("inconclusive", "segment_fails")
    assert "by their expected outcome, and in the lowest" in reason.message


def test_a_gap_within_the_tolerance_that_is_the_same_throughout_passes(rng):
    assert penalized(rng, 0.024, below=np.inf).verdict == "pass"
