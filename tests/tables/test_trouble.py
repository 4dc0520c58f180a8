"""Tables as people really have them: each gets the right answer or a stop whose advice leads to it."""

import json
import re
import shlex
import zipfile

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest

import privacy_cost
from privacy_cost.tables import Aggregation, aggregation_sql
from tests.support import NONE, ask, moments, public_data, refusal, warning_codes

pytestmark = pytest.mark.filterwarnings("ignore::privacy_cost.tables.TableWarning")
TRUE = {"keyed_by": "true_group"}
COUNTED = {"group": "sex", "prediction": "hired", "count": "people", **TRUE}
LAW = "--group sex --group race --mechanism none --rules nyc_ll144 --count applicants --events selected"


def counted(rates):
    """From each group's hires and applicants."""
    rows = [
        (name, hired, hires if hired else size - hires) for name, (hires, size) in rates.items() for hired in (1, 0)
    ]
    return pd.DataFrame(rows, columns=["sex", "hired", "people"])


@pytest.fixture(params=["file", "frame", "query"])
def audit(request, tmp_path):
    def audit(table, columns, **options):
        if request.param == "frame":
            return privacy_cost.audit(table, **columns, **options)
        if request.param == "query":
            metric = "selection_rate" if "prediction" in columns else None
            table = duckdb.query_df(table, "t", aggregation_sql(Aggregation(**columns, metric=metric), "t")).df()
        table.to_csv(tmp_path / "table.csv", index=False)
        return privacy_cost.audit(tmp_path / "table.csv", **columns, **options)

    return audit


@pytest.mark.parametrize("label", ["Decline to self-identify", "Race Not Available", "Not declared", "Opt out"])
def test_people_who_declined_are_no_group(audit, label):
    answer = audit(counted({"F": (1960, 5000), "M": (2000, 5000), label: (60, 300)}), COUNTED, min_ratio=0.8)
    assert (answer.verdict, answer.unknown_count, answer.deciding.ratio) == ("pass", 300, pytest.approx(0.98))


def test_spellings_are_one_group(audit):
    answer = audit(counted({"Female": (2000, 5000), "Male": (1900, 4500), "male": (100, 500)}), COUNTED, min_ratio=0.8)
    assert (answer.verdict, [rate.estimate for rate in answer.rates]) == ("pass", [0.4, 0.4])


def test_a_named_total_is_left_out(audit):
    answer = audit(counted({"F": (40, 100), "M": (55, 120), "Total": (95, 220)}), COUNTED)
    assert (answer.sample_size, answer.groups) == (220, ["F", "M"])


def test_an_unnamed_total_stops_unless_it_is_accepted(audit):
    table = counted({"F": (40, 100), "M": (55, 120), "Company": (95, 220)})
    with pytest.raises(privacy_cost.QuestionError, match="accept='possible_total'"):
        audit(table, COUNTED)
    answer = audit(table, COUNTED, accept="possible_total")
    assert (answer.provenance.accepted, "accepted: possible_total" in answer.summary) == (["possible_total"], True)


def staff(rng, size=600):
    """Women are paid 0.7 times as much as men, and score lower."""
    is_woman = np.arange(size) % 2 == 0
    salary = np.exp(rng.normal(11, 0.1, size)) * np.where(is_woman, 0.7, 1)
    score = rng.integers(30, 70, size) + 15 * ~is_woman
    columns = {"sex": np.where(is_woman, "F", "M"), "salary": salary.round(), "score": score}
    return pd.DataFrame(columns | {"years": rng.integers(1, 30, size), "dept": rng.choice(["Sales", "Support"], size)})


def coded(table, column, code):
    return table.assign(**{column: table[column].mask(table.index % 10 == 0, code)})


STOPS = {
    "forgotten_count": (
        lambda table: counted({"F": (200, 1000), "M": (400, 1000)}),
        "--prediction hired",
        lambda table: 0.5,
    ),
    "repeated_people": (
        lambda table: pd.concat([table.assign(employee_id=table.index)] * 3),
        "--value salary",
        lambda table: ratio_of(table, table.salary),
    ),
    "missing_code": (
        lambda table: coded(table, "score", 999),
        "--prediction score --threshold 55",
        lambda table: ratio_of(table[table.score < 999], table.score >= 55),
    ),
    "missing_code in a value": (
        lambda table: coded(table, "salary", 9999998),
        "--value salary",
        lambda table: ratio_of(table[table.salary < 9e6], table.salary),
    ),
}


def ratio_of(table, values):
    means = values[table.index.unique()].groupby(level=0).first().groupby(table.sex.groupby(level=0).first()).mean()
    return means["F"] / means["M"]


@pytest.mark.parametrize("kind", STOPS)
def test_following_a_stops_advice_gives_the_right_answer(run, rng, tmp_path, kind):
    spoil, flags, right_ratio = STOPS[kind]
    table = spoil(staff(rng))
    table.to_csv(tmp_path / "t.csv", index=False)
    command = ["audit", tmp_path / "t.csv", "--group=sex", "--keyed-by=true_group", "--min-ratio=0.8", *flags.split()]
    status, output, error = run(*command)
    assert (status, output, f"--accept {kind.split()[0]}." in error) == (2, "", True)
    advice = shlex.split(re.search(r"[Gg]ive (--[a-z-]+='[^']*')", error)[1])
    status, output, _ = run(*command, *advice, "--json")
    assert (status, json.loads(output)["deciding"]["ratio"]) == (1, pytest.approx(right_ratio(table)))


@pytest.mark.parametrize(
    ("code", "options"),
    [
        ("unmatched_value", {"value": "salary", "where": {"dept": ["Sales", "Suport"]}}),
        ("threshold_outside", {"prediction": "score", "threshold": 0.5}),
        ("wide_tolerance", {"value": "salary", "log": True, "max_gap": 5}),
        ("already_logged", {"value": "log_salary", "min_ratio": 0.95}),
        ("already_logged", {"value": "log_salary", "log": True}),
        ("missing_code", {"value": "salary", "control": "tenure"}),
    ],
)
@pytest.mark.parametrize("as_file", [False, True])
def test_a_slip_stops_unless_it_is_accepted(rng, tmp_path, code, options, as_file):
    table = staff(rng)
    table = coded(table.assign(log_salary=np.log(table.salary), tenure=table.years), "tenure", -999)
    table.to_parquet(tmp_path / "t.parquet")
    data = tmp_path / "t.parquet" if as_file else table
    with pytest.raises(privacy_cost.QuestionError) as stop:
        privacy_cost.audit(data, group="sex", **TRUE, **options)
    assert stop.value.code == code
    assert privacy_cost.audit(data, group="sex", **TRUE, **options, accept=code).provenance.accepted == [code]


def test_a_log_loss_is_no_logarithm(rng):
    table = staff(rng).assign(log_loss=rng.gamma(8, 0.05, 600))
    assert privacy_cost.audit(table, group="sex", **TRUE, value="log_loss", min_ratio=0.8).verdict == "pass"


def test_only_a_known_code_is_accepted():
    population = moments([{"name": name, "count": 9, "sum_g": 4, "sum_gg": 4} for name in "ab"])
    assert refusal("audit", mechanism=NONE, population=population, accept=["all"])["pointer"] == "/accept/0"


@pytest.mark.parametrize(
    ("cells", "mean"),
    [(["$57,600", "$1,400"], 29_500), (["4.501,11 €", "98,89 €"], 2300), (["(1,200)", "3,400.00"], 1100)],
)
def test_money_is_a_number(cells, mean):
    table = pd.DataFrame({"sex": [*"FFMM"] * 20, "pay": cells * 40})
    assert privacy_cost.audit(table, group="sex", value="pay", **TRUE).rates[0].estimate == pytest.approx(mean)


def test_two_currencies_stop():
    table = pd.DataFrame({"sex": [*"FFMM"], "pay": ["$5", "€6", "$7", "$8"]})
    with pytest.raises(privacy_cost.QuestionError, match="currenc"):
        privacy_cost.audit(table, group="sex", value="pay", **TRUE)


def test_a_year_of_two_digits_is_from_1969_to_2068():
    days = ["31-Jan-69", "31-Jan-76", "31-Jan-68"]
    table = pd.concat([counted({"F": (40, 100), "M": (41 + at, 100)}).assign(day=day) for at, day in enumerate(days)])
    periods = privacy_cost.monitor(table, **COUNTED, period="day", max_gap=0.1).periods
    assert [period.period[:4] for period in periods] == ["1969", "1976", "2068"]


def test_short_rows_stop(run, tmp_path):
    (tmp_path / "t.csv").write_text("hired,race,city\n" + "1,a,Paris\n0,b,Rome\n" * 9 + "1,Paris\n")
    status, _, error = run("audit", tmp_path / "t.csv", "--group=race", "--prediction=hired", "--mechanism=none")
    assert (status, "line 20" in error, "short_rows" in error) == (2, True, True)


def test_only_a_header_says_what_a_table_is(run, tmp_path):
    (tmp_path / "t.csv").write_text('sex,hired,note\nF,1,"count invalid_rows sum_g"\nF,0,\nM,1,\nM,1,\nM,0,\n')
    flags = ["--group=sex", "--prediction=hired", "--keyed-by=true_group", "--json"]
    assert json.loads(run("audit", tmp_path / "t.csv", *flags)[1])["sample_size"] == 5


def test_a_wide_decimal_reaches_its_own_threshold():
    query = aggregation_sql(Aggregation(group="g", prediction="p", metric="selection_rate", threshold=0.2), "t")
    table = "CREATE TABLE t AS SELECT 'a' AS g, CAST('0.2' AS DECIMAL(38, 30)) AS p"
    assert duckdb.connect().execute(table).sql(query).df().sum_g.tolist() == [1]


class TestWorkbooks:
    @pytest.fixture
    def book(self):
        book = openpyxl.Workbook()
        for row in [("sex", "hired"), ("F", 1), ("F", 0), ("M", 1), ("M", 0), ("M", 1)]:
            book.active.append(row)
        return book

    def people(self, path):
        answer = privacy_cost.audit(path, group="sex", prediction="hired", **TRUE)
        return {rate.group: rate.people for rate in answer.rates}

    def test_a_person_who_is_merged_over_two_rows_counts_once(self, book, tmp_path):
        book.active.merge_cells("A6:A7")
        book.active.merge_cells("B6:B7")
        book.save(tmp_path / "t.xlsx")
        assert self.people(tmp_path / "t.xlsx") == {"F": 2, "M": 3}

    def test_an_escaped_line_end_is_no_part_of_a_name(self, book, tmp_path):
        book.active["A2"] = "F_x000D_"
        book.save(tmp_path / "t.xlsx")
        assert self.people(tmp_path / "t.xlsx") == {"F": 2, "M": 3}

    def test_strict_open_xml_is_read(self, book, tmp_path):
        book.save(tmp_path / "t.xlsx")
        with zipfile.ZipFile(tmp_path / "t.xlsx") as usual, zipfile.ZipFile(tmp_path / "s.xlsx", "w") as strict:
            for name in usual.namelist():
                content = re.sub(
                    rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006/",
                    rb"purl.oclc.org/ooxml/\1/",
                    usual.read(name),
                )
                strict.writestr(name, content)
        assert self.people(tmp_path / "s.xlsx") == {"F": 2, "M": 3}


class TestLocalLaw144:
    CELLS = "F,White,400,160\nF,Black,100,40\nM,White,380,150\nM,Black,120,50\n"

    @pytest.fixture
    def report(self, run, tmp_path):
        def report(rows, *flags, header="sex,race,applicants,selected\n"):
            (tmp_path / "t.csv").write_text(header + rows)
            status, _, error = run("report", tmp_path / "t.csv", *LAW.split(), *flags, "--out", tmp_path / "r.html")
            if status == 2:
                return error
            return " ".join(re.sub("<[^>]+>", " ", (tmp_path / "r.html").read_text()).split())

        return report

    def test_stacked_tables_count_each_person_once(self, report):
        margins = "F,Total,500,200\nM,Total,500,200\nTotal,White,780,310\nTotal,Black,220,90\n"
        assert "People 1,000, in 4 groups" in report(margins + self.CELLS)

    def test_a_count_with_no_group_and_no_outcome_is_of_unknown_people(self, report):
        assert "Group unknown 650" in report(self.CELLS + "Unknown,Unknown,650,\n")

    def test_hispanic_origin_is_folded_into_race(self, report):
        rows = "".join(f"{sex},White,no,1000,580\n{sex},White,yes,300,108\n{sex},,yes,200,72\n" for sex in "FM")
        header = "sex,race,hispanic,applicants,selected\n"
        assert "--group='hispanic'" in report(rows, header=header)
        page = report(rows, "--group=hispanic", header=header)
        assert ("Group unknown 0" in page, f"{0.36 / 0.58:.3f}" in page) == (True, True)

    def test_two_percent_is_of_everyone(self, report):
        """22 people are 2.2% of those whose race is known, and 1.6% of the data."""
        page = report(self.CELLS + "F,Pacific,22,3\nF,,150,60\nM,,200,80\n")
        assert "Pacific 22 1.6%" in page


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("compas.csv", {"group": "race", "prediction": "decile_score", "threshold": 5}),
        ("compas.csv", {"group": "sex", "prediction": "two_year_recid", "adjust_for": "age_cat"}),
        ("law_school.csv", {"group": "race", "prediction": "pass_bar"}),
        ("law_school.csv", {"group": "male", "value": "lsat"}),
        ("adult.data", {"no_header": True, "group": "10", "prediction": "15", "positive": ">50K"}),
        ("adult.data", {"no_header": True, "group": "10", "value": "13"}),
        ("nc_stops.csv", {"group": "driver_race", "events": "num_hits", "count": "num_searches"}),
    ],
)
def test_public_tables_neither_stop_nor_lose_their_verdict(name, options):
    answer = privacy_cost.audit(public_data(name), **options, **TRUE, min_ratio=0.8)
    assert (answer.withheld, answer.provenance.accepted) == ([], [])


def test_adults_capital_gain_holds_a_code():
    with pytest.raises(privacy_cost.QuestionError, match="missing_outcome='99999'"):
        privacy_cost.audit(public_data("adult.data"), no_header=True, group="10", value="11", **TRUE)


def test_a_lenders_register_has_white_applicants_as_its_reference():
    outcome = {"prediction": "action_taken", "positive": [1, 2], "negative": 3, "where": {"action_taken": [1, 2, 3]}}
    answer = privacy_cost.audit(public_data("hmda_2024.csv"), group="derived_race", mechanism="none", **outcome)
    assert (answer.reference, "Free Form Text Only" in answer.groups) == ("White", False)


def test_a_request_follows_the_same_rules():
    sizes = {"Female": 5000, "Male": 4500, "male ": 500, "Unknown": 300}
    rows = [{"name": name, "count": size, "sum_g": size // 2, "sum_gg": size // 2} for name, size in sizes.items()]
    answer = ask("audit", mechanism=NONE, population=moments(rows, "true_group"))
    assert (answer["groups"], answer["unknown_count"]) == (["Female", "Male"], 300)
    assert warning_codes(answer) >= {"non_answer", "similar_names"}


def test_a_column_titled_like_an_average_is_not_taken_for_everyones_own_value():
    rows = [(sex, 50_000 + 900 * office, 200 + office) for sex in "FM" for office in range(3)]
    table = pd.DataFrame(rows, columns=["sex", "avg_salary", "people"])
    with pytest.raises(privacy_cost.QuestionError, match="each row's mean"):
        privacy_cost.audit(table, group="sex", value="avg_salary", count="people", **TRUE, min_ratio=0.95)


def test_an_average_that_is_each_persons_own_can_be_accepted():
    rows = [("F", 100, 300), ("F", 500, 100), ("M", 100, 100), ("M", 500, 300)]
    table = pd.DataFrame(rows, columns=["sex", "avg_balance", "people"])
    answer = privacy_cost.audit(table, group="sex", value="avg_balance", count="people", **TRUE, accept="row_means")
    assert [rate.estimate for rate in answer.rates] == [200, 400]
    assert answer.provenance.accepted == ["row_means"]


def test_an_empty_group_column_is_not_blamed_on_a_forgotten_count():
    table = pd.DataFrame({"sex": "", "salary": range(50_000, 53_000, 100), "years": [2, 5, 9] * 10})
    with pytest.raises(privacy_cost.QuestionError, match="no group in 30 rows"):
        privacy_cost.audit(table, group="sex", value="salary", **TRUE)


def test_a_table_of_how_often_each_value_occurs_is_read():
    rows = [("F", 1, 300), ("F", 5, 100), ("M", 1, 100), ("M", 5, 300)]
    table = pd.DataFrame(rows, columns=["sex", "rating", "people"])
    answer = privacy_cost.audit(table, group="sex", value="rating", count="people", **TRUE)
    assert [rate.estimate for rate in answer.rates] == [2, 4]


def test_a_part_that_is_a_copy_stops_and_small_parts_may_be_alike():
    def twice(rates):
        part = privacy_cost.aggregate(counted(rates), **COUNTED)
        return privacy_cost.audit([part, part])

    with pytest.raises(privacy_cost.QuestionError, match="1,000 people would count twice"):
        twice({"F": (200, 500), "M": (210, 500)})
    assert twice({"F": (2, 5), "M": (1, 5)}).sample_size == 20


def hiring_with_a_status():
    """Women are hired at 0.3 and men at 0.5, alike at each site and each score."""
    people = {("F", "offered"): 30, ("F", "refused"): 50, ("F", "withdrew"): 20}
    people |= {("M", "offered"): 50, ("M", "refused"): 30, ("M", "withdrew"): 20}
    kinds = [kind for kind, times in people.items() for _ in range(times)]
    rows = [(*kind, site, score) for kind in kinds for site in "AB" for score in range(10)]
    table = pd.DataFrame(rows, columns=["sex", "status", "site", "score"])
    return table.assign(hired=table.status == "offered")


@pytest.mark.parametrize("option", ["adjust_for", "by"])
def test_the_outcome_is_no_segment(option):
    with pytest.raises(privacy_cost.QuestionError, match="'hired' is the outcome"):
        privacy_cost.audit(hiring_with_a_status(), group="sex", prediction="hired", **TRUE, **{option: "Hired"})


@pytest.mark.parametrize(
    "adjustment",
    [
        {"adjust_for": "status"},
        {"by": "status"},
        {"adjust_for": ["site", "status"]},
        {"adjust_for": "status", "by": "site"},
        {"adjust_for": "status", "control": "score"},
    ],
)
def test_a_factor_that_recodes_the_outcome_withholds_the_pass(adjustment):
    options = {"group": "sex", "prediction": "hired", "max_gap": 0.05, **TRUE, **adjustment}
    answer = privacy_cost.audit(hiring_with_a_status(), **options)
    assert (answer.verdict, [reason.code for reason in answer.withheld]) == ("inconclusive", ["constant_outcome"])
    assert privacy_cost.audit(hiring_with_a_status(), **options, accept="constant_outcome").verdict == "pass"


@pytest.mark.parametrize(
    "adjustment",
    [
        {"control": "refusal"},
        {"control": "status_code"},
        {"control": "starting_pay"},
        {"control": ["score", "refusal"], "linear": True},
        {"control": "refusal", "adjust_for": "site"},
        {"control": "refusal", "by": "site"},
    ],
)
def test_a_control_that_recodes_the_outcome_withholds_the_pass(adjustment):
    table = hiring_with_a_status()
    table["refusal"] = 1 - table.hired
    table["status_code"] = table.status.map({"refused": 1, "offered": 2, "withdrew": 3})
    table["starting_pay"] = table.hired * (40_000 + table.index % 97 * 100)
    options = {"group": "sex", "prediction": "hired", "max_gap": 0.05, **TRUE, **adjustment}
    answer = privacy_cost.audit(table, **options)
    assert (answer.verdict, [reason.code for reason in answer.withheld]) == ("inconclusive", ["constant_outcome"])
    assert privacy_cost.audit(table, **options, accept="constant_outcome").verdict == "pass"


@pytest.mark.parametrize("lowest_hired", [1, 4, 5, 6, 9])
def test_a_blind_cut_off_on_a_control_passes(lowest_hired):
    table = hiring_with_a_status()
    table["hired"] = table.score >= lowest_hired
    answer = privacy_cost.audit(table, group="sex", prediction="hired", control="score", max_gap=0.05, **TRUE)
    assert answer.verdict == "pass"


def test_a_factor_with_some_constant_levels_is_no_trouble():
    rates = {"closed": 0, "open": 1000, "contested": 500}
    table = pd.DataFrame([(sex, job, 1000, hired) for sex in "FM" for job, hired in rates.items()])
    table.columns = ["sex", "job", "people", "hired"]
    columns = {"group": "sex", "events": "hired", "count": "people", "adjust_for": "job"}
    assert privacy_cost.audit(table, **columns, **TRUE, min_ratio=0.8).verdict == "pass"


def test_the_outcome_is_no_period():
    table = hiring_with_a_status().astype({"hired": int})
    with pytest.raises(privacy_cost.QuestionError, match="'hired' is the outcome"):
        privacy_cost.monitor(table, group="sex", prediction="hired", period="hired", **TRUE, max_gap=0.05)


@pytest.mark.parametrize("log", [False, True])
def test_a_control_that_is_the_value_in_other_units_stops(log):
    table = pd.DataFrame({"sex": ["F", "M"] * 300, "years": [at % 37 for at in range(600)]})
    table["salary"] = (50_000 + 700 * table.years + table.index % 11 * 100) * table.sex.map({"F": 0.9, "M": 1})
    table["monthly"] = (table.salary / 12).round(2)
    options = {"group": "sex", "value": "salary", "log": log, "reference": "M", "min_ratio": 0.95, **TRUE}
    with pytest.raises(privacy_cost.QuestionError, match="'monthly' seems to be 'salary' in other units"):
        privacy_cost.audit(table, **options, control=["years", "monthly"])
    assert privacy_cost.audit(table, **options, control="years").adjusted_gaps[0].ratio == pytest.approx(0.9, abs=0.005)


def test_numbers_too_large_to_square_are_refused_as_such():
    table = pd.DataFrame({"sex": ["F", "M"] * 30, "salary": [1e153 * at for at in range(60)], "years": range(60)})
    with pytest.raises(privacy_cost.QuestionError, match="out of range"):
        privacy_cost.audit(table, group="sex", value="salary", control="years", linear=True, **TRUE)
