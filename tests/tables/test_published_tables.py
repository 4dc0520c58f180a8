"""Tables as they are published: a row for each group, codes for no answer, and rows that are not wanted."""

import io
import json

import duckdb
import pandas as pd
import pytest

import privacy_cost
from privacy_cost.definitions.missing import looks_missing
from privacy_cost.tables import Aggregation, TableWarning, aggregate_frame, aggregation_sql
from tests.support import NONE, ask, events, moments, public_data, reply

TRUE = "--keyed-by=true_group"
TALLIED = ("--group=g", "--count=n", TRUE)


@pytest.fixture
def audit(run, tmp_path):
    """The command's answer, or else None, and its standard error."""

    def audit(text, *flags):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        status, output, notes = run("audit", tmp_path / "table.csv", *flags, "--json")
        return None if status == 2 else json.loads(output), notes

    return audit


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("g,n,x\na,40,20\nb,3000,1300\n", "--events=x"),
        ('g,n,x\na,40,20\nb,"3,000","1,300"\n', "--events=x"),
        ("site,g,n,x\n1,a,10,5\n2,a,30,15\n3,a,0,\n1,b,3000,1300\n", "--events=x"),
        ("g,n,x\na,40,0.5\nb,3000,0.4333\n", "--rate=x"),
        ("g;n;x\na;40;50 %\na;0;NA\nb;3.000;43,33 %\n", "--rate=x"),
        ("g,n,x\na,40,0.5\nb,3000,43.33%\n", "--rate=x"),
        ("g,n,x\na,40,20\nb,3000,1300\nTotal,3040,1320\n", "--events=x"),
    ],
)
def test_a_row_for_each_group_is_audited_as_its_people_would_be(audit, text, flag):
    expected = ask("audit", mechanism=NONE, population=events({"a": (20, 40), "b": (1300, 3000)}, "true_group"))
    answer, notes = audit(text, *TALLIED, flag)
    assert (answer["rates"], answer["gaps"], "left out" in notes) == (
        expected["rates"],
        expected["gaps"],
        "Total" in text,
    )


@pytest.mark.parametrize("outcome", [{"events": "x"}, {"rate": "share"}, {"rate": "percent"}])
def test_weighted_events_equal_the_peoples_own_sums_in_a_frame_and_in_sql(outcome):
    table = pd.DataFrame({"g": [*"aab"], "n": [4, 5, 10], "x": [1, 5, 3], "w": [0.5, 2.0, 1.5]})
    table = table.assign(share=table.x / table.n, percent=["25%", "100 %", "30.0%"])
    people = table.loc[table.index.repeat(table.n)]
    people = people.assign(p=people.groupby(level=0).cumcount() < people.x)[["g", "w", "p"]]
    common = {"group": "g", "keyed_by": "true_group", "weight": "w"}
    expected = aggregate_frame(people, Aggregation(**common, prediction="p", metric="selection_rate"))["groups"]
    tallied = Aggregation(**common, count="n", **outcome)
    if "rate" in outcome:
        expected = [row | {"rounding": 0} for row in expected]
    assert aggregate_frame(table, tallied)["groups"] == expected
    rows = duckdb.sql(aggregation_sql(tallied, "table")).to_arrow_table().to_pylist()
    assert rows == [row | {"invalid_rows": 0} for row in expected]


@pytest.mark.parametrize(
    ("rows", "flag", "words"),
    [
        (
            "a,40,41\nb,9,1",
            "--events=x",
            "(line 2), a number is empty, not a number or out of range. Column 'x' holds '41'",
        ),
        ("a,40,0.5\nb,9,1", "--events=x", "give --rate"),
        ("a,40,0.5\n\nb,9,43", "--rate=x", "(line 4)"),
        ("a,40,NA\nb,9,1", "--rate=x", "--missing-outcome='NA'"),
        ("a,40,*\nb,9,1", "--events=x", "--missing-outcome='*'"),
        ("a,1e18,1\nb,9,1", "--prediction=x", "from 0 to 10^15"),
        ("a,40,0.5\nb,30,0.4333", "--value=x", "--rate='x'"),
        ("a,40,50\nb,30,50", "--value=x", "each row's mean"),
        ("a,40,0.5\na,70,0.3\nb,30,0.4333\nb,20,0.25", "--value=x", "--rate='x'"),
    ],
)
def test_what_would_be_misread_stops_with_its_cure(audit, rows, flag, words):
    answer, error = audit(f"g,n,x\n{rows}\n", *TALLIED, flag, "--min-ratio=0.8")
    assert (answer, words in error) == (None, True), error


def test_a_table_of_frequencies_is_not_taken_for_means(audit):
    answer, _ = audit("g,n,x\na,30,0.25\na,10,0.75\nb,10,0.25\nb,30,0.75\n", *TALLIED, "--value=x")
    assert [rate["estimate"] for rate in answer["rates"]] == [0.375, 0.625]


def test_the_error_for_unnamed_columns_shows_the_flags(audit):
    _, error = audit("Category,Stops,Searches\nMen,900,450\nWomen,700,245\n", TRUE)
    assert all(words in error for words in ("--events COLUMN", "--count COLUMN", "'Stops', 'Searches'"))


@pytest.mark.parametrize(
    "outcome", [["--threshold=2"], ["--positive=2", "--positive=3", "--negative=0", "--negative=1"]]
)
def test_a_forgotten_count_shows_in_the_tables_shape(audit, outcome):
    text = "g,score,Anzahl\n" + "".join(f"{g},{score},{7 + score}\n" for g in "ab" for score in range(4))
    flags = ("--group=g", "--prediction=score", TRUE, *outcome)
    assert "--count='Anzahl'" in audit(text, *flags)[1]
    assert audit(text + "a,0,1\n", *flags)[1] == audit(text, *flags, "--count=Anzahl")[1] == ""


def test_peoples_own_scores_are_no_table_of_counts(audit):
    text = "g,score,age\n" + "".join(f"{'ab'[at % 2]},{at / 50},30\n" for at in range(50))
    assert audit(text, "--group=g", "--prediction=score", "--threshold=0.5", TRUE)[1] == ""


@pytest.mark.parametrize(
    ("name", "missing"),
    [
        *(
            (name, True)
            for name in ("Race Not Available", "Sex not reported", "8888", "Other/Unknown", "Applicant declined")
        ),
        *((name, False) for name in ("Not Hispanic or Latino", "Non-binary", "88", "25-34", "Mission Viejo", "Other")),
    ],
)
def test_a_code_is_known_by_its_phrase(name, missing):
    population = events({"a": (50, 100), "b": (45, 90), name: (70, 120)})
    _, answer = reply("audit", {"mechanism": NONE, "population": population})
    assert looks_missing(name) == (name not in answer.get("groups", ())) == missing


def test_missing_applies_to_a_table_of_counts_too(audit):
    text = "name,count,events\na,100,50\nb,90,40\nRace not available,30,3\n,20,2\n"
    answer, _ = audit(text, "--mechanism=none", "--missing=Race Not Available")
    assert (answer["groups"], answer["unknown_count"]) == (["a", "b"], 50)


LOANS = (
    "g,action,year,rate\n" + "a,1,2024,6.5\na,2,2024.0,7\nb,1,2024,7\nb,2,2024,7.5\nb,1,2023,9\nb,3,2024,n.v.t.\n" * 10
)
LOANS_FRAME = pd.read_csv(io.StringIO(LOANS))
PRICES = ("--group=g", "--value=rate", TRUE)


def test_where_keeps_rows_before_their_numbers_are_read(audit):
    answer, notes = audit(LOANS, *PRICES, "--where=action=1", "--where=action=2", "--where=year=2024")
    assert ([rate["estimate"] for rate in answer["rates"]], "keeps 40 of the 60" in notes) == ([6.75, 7.25], True)
    aggregation = Aggregation(group="g", value="rate", where={"action": [1, 2], "year": 2024})
    rows = duckdb.sql(aggregation_sql(aggregation, "LOANS_FRAME")).to_arrow_table().to_pylist()
    assert ask("audit", mechanism=NONE, population=moments(rows, "true_group"))["rates"] == answer["rates"]
    assert "in the rows where action is '1' or '2' and year is '2024'" in aggregation.in_words()


def test_a_value_that_where_does_not_find_is_named(audit):
    answer, notes = audit(LOANS, *PRICES, "--where=action=1", "--where=action=22")
    assert (answer["sample_size"], "no row whose 'action' is '22'" in notes) == (30, True)
    assert audit(LOANS, *PRICES, "--where=year=24")[0] is None
    assert "columns named" in audit("name,year,count,events\na,1,9,5\nb,2,9,4\n", TRUE, "--where=year=1")[1]


def test_where_is_refused_on_randomized_reports(audit, run, tmp_path):
    text, kept = "g,p\n" + "a,1\na,0\nb,1\nb,0\nc,1\n" * 20, ("--prediction=p", "--where=g=a", "--where=g=b")
    mechanism = ("--epsilon=2", "--domain=a", "--domain=b", "--domain=c")
    assert "can't be used" in audit(text, "--group=g", *kept, *mechanism)[1]
    assert audit(text, "--group=g", *kept, "--mechanism=none")[0]["groups"] == ["a", "b"]
    run("privatize", tmp_path / "table.csv", "--group=g", *mechanism, "--out", tmp_path / "private.csv")
    assert "can't be used" in run("audit", tmp_path / "private.csv", *kept)[2]


def test_words_in_a_value_are_all_named_but_odd_numbers_are_not_left_out(audit):
    text = "g,rate\n" + "a,6.5\na,7\nb,7\nb,7.5\n" * 15 + "a,Exempt\nb,NA\n"
    assert "--missing-outcome='Exempt' and --missing-outcome='NA'" in audit(text, *PRICES)[1]
    answer, _ = audit(text, *PRICES, "--missing-outcome=Exempt", "--missing-outcome=NA")
    assert [rate["estimate"] for rate in answer["rates"]] == [6.75, 7.25]
    assert "--missing-outcome" not in audit(text + "a,7 or 8\n", *PRICES)[1]


@pytest.mark.parametrize("cells", ["0,NaN", "99.2,(S)", "(S),(S)", "0.2,0.2"])
@pytest.mark.parametrize("direct", [False, True])
def test_an_unusable_proxy_is_found_by_its_lines(audit, monkeypatch, cells, direct):
    monkeypatch.setattr("privacy_cost.tables.files.DIRECT_READ_BYTES", 0 if direct else 10**6)
    text = "g,pa,pb,p\n" + "a,80,20,1\n,30,70,0\nb,30,70,1\n,80,20,0\n" * 10 + "\n" + f",{cells},1\n" * 2
    flags = ("--group=g", "--proxy=a=pa", "--proxy=b=pb", "--prediction=p", "--mechanism=none")
    assert all(words in audit(text, *flags)[1] for words in ("(lines 43, 44)", "--missing-proxy"))
    answer, notes = audit(text, *flags, "--missing-proxy")
    assert (answer["rates"], "2 of the 42 rows" in notes) == (audit(text.replace(cells, ","), *flags)[0]["rates"], True)


@pytest.mark.parametrize(
    ("column", "flags"), [(",28.3", []), ("", ["--noise-deviation=28.3"]), (",28.3", ["--noise-deviation=28.3"])]
)
def test_noisy_counts_state_their_noise_in_a_column_or_a_flag(audit, column, flags):
    text = f"name,events,others{',noise_deviation' * bool(column)}\na,1996.2,2007.5{column}\nb,79.8,132.6{column}\n"
    assert audit(text, *flags)[0]["gaps"][0]["estimate"] == pytest.approx(79.8 / 212.4 - 1996.2 / 4003.7)
    assert audit(text, *["--noise-deviation=3"] * bool(column))[0] is None


def test_a_real_group_that_is_the_sum_of_the_others_keeps_its_place():
    table = pd.DataFrame({"g": [*"abc"], "n": [500, 400, 900], "x": [300, 100, 400]})
    columns = {"group": "g", "events": "x", "count": "n", "keyed_by": "true_group"}
    with pytest.raises(privacy_cost.QuestionError, match="accept='possible_total'"):
        privacy_cost.audit(table, **columns)
    answer = privacy_cost.audit(table, **columns, keep_group="c")
    assert (answer.groups, answer.warnings) == (["a", "b", "c"], [])


def test_totals_of_each_attribute_are_left_out():
    table = pd.DataFrame({"s": [*"ffmm"], "r": [*"abab"], "n": [50, 60, 70, 90], "x": [5, 9, 30, 11]})
    for column in "sr":
        table = pd.concat([table, table.assign(**{column: "All"}).groupby(["s", "r"], as_index=False).sum()])
    with pytest.warns(TableWarning, match="'All' is the sum"):
        rows = aggregate_frame(table, Aggregation(group=["s", "r"], events="x", count="n", keyed_by="true_group"))[
            "groups"
        ]
    assert [row["count"] for row in rows] == [50, 60, 70, 90]


def test_a_lenders_register_as_it_is_published(run):
    flags = ["--group=derived_race", "--prediction=action_taken", "--positive=1", "--positive=2", "--mechanism=none"]
    flags += [*(f"--where=action_taken={action}" for action in "123"), "--missing=Race Not Available", "--json"]
    answer = json.loads(run("audit", public_data("hmda_2024.csv"), *flags)[1])
    rates = {rate["group"]: (round(rate["estimate"], 4), rate["count"]) for rate in answer["rates"]}
    assert (rates["Black or African American"], rates["White"]) == ((0.7313, 67), (0.7341, 410))
    assert answer["unknown_count"] == 603


@pytest.mark.parametrize("outcome", ["--events=num_hits", "--rate=hit_rate"])
def test_police_searches_as_they_are_published(run, outcome):
    printed = run(
        "audit", public_data("nc_stops.csv"), "--group=driver_race", outcome, "--count=num_searches", TRUE, "--json"
    )[1]
    rates = {rate["group"]: round(rate["estimate"], 4) for rate in json.loads(printed)["rates"]}
    assert rates == {"Black": 0.2855, "Hispanic": 0.1943, "White": 0.3243}
