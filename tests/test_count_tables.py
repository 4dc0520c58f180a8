"""A query's result, however it comes."""

import json

import duckdb
import pandas as pd
import pytest

from privacy_cost.tables import Aggregation, aggregate_frame, aggregation_sql
from tests.support import ask, refusal, warning_codes

ROWS = [
    {"values": ["a, b", "x"], "tp": 1369, "fp": 805, "fn": 532, "tn": 990, "invalid_rows": 0},
    {"values": ["c's", "y"], "tp": 505, "fp": 349, "fn": 461, "tn": 1139, "invalid_rows": 0},
    {"values": None, "tp": 1, "fp": 2, "fn": 3, "tn": 4, "invalid_rows": 0},
]
COUNTS = ["1369,805,532,990,0", "505,349,461,1139,0", "1,2,3,4,0"]


def printed(arrays, mark, top="", rule="", end="", edge=""):
    lines = [
        f"{edge} {array} {mark} {counts.replace(',', f' {mark} ')} {edge}"
        for array, counts in zip(["values", *arrays], ["tp,fp,fn,tn,invalid_rows", *COUNTS], strict=True)
    ]
    return "\n".join([top, lines[0], rule, *lines[1:], end])


FORMS = {
    "plain JSON": json.dumps(ROWS, indent=1),
    "BigQuery's JSON Lines": "\n".join(
        json.dumps({key: value or [] if key == "values" else str(value) for key, value in row.items()}) for row in ROWS
    ),
    "Snowflake's JSON": json.dumps(
        [
            {
                key.upper(): json.dumps(value, indent=2) if key == "values" and value else value
                for key, value in row.items()
            }
            for row in ROWS
        ]
    ),
    "Snowflake's CSV": (
        'VALUES,TP,FP,FN,TN,INVALID_ROWS\r\n"[\n  ""a, b"",\n '
        f' ""x""\n]",{COUNTS[0]}\r\n"[""c\'s"",""y""]",{COUNTS[1]}\r\n,{COUNTS[2]}\r\n'
    ),
    "ClickHouse's JSON": json.dumps({"meta": [], "data": ROWS, "rows": 3}),
    "psql": printed(['{"a, b",x}', "{c's,y}", ""], "|", "Timing is on.", "----+----", "(3 rows)\n\nTime: 1.234 ms"),
    "MySQL's style": printed(
        ["['a, b','x']", r"['c\'s','y']", "NULL"], "|", "+--+", "+--+", "+--+\n3 rows in set (0.1 sec)", "|"
    ),
}


def read(text, **options):
    return ask("read", text=text, keyed_by="reported_group", metric="accuracy", **options)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(form):
    assert read(FORMS[form])["population"]["groups"] == ROWS


PEOPLE = pd.DataFrame(
    {
        "g": [*"abcdefmhijk", None] * 6,
        "s": [*"x" * 36, *"y" * 36],
        "y": [0, 1, 1, 0, 1] * 14 + [0, 0],
        "v": [1.125, 2.5] * 36,
    }
)


@pytest.mark.parametrize(
    "options",
    [{"prediction": "y", "metric": "selection_rate"}, {"value": "v", "by": "s"}, {"value": "v", "group": ["g", "s"]}],
)
def test_duckdbs_own_printing_and_exports(run, tmp_path, capsys, options):
    aggregation = Aggregation(**{"group": "g", "keyed_by": "reported_group"} | options)
    result = duckdb.sql(aggregation_sql(aggregation, "PEOPLE"))
    result.show(max_width=200, max_rows=100)
    (tmp_path / "printed.txt").write_text(capsys.readouterr().out, "utf-16")
    for kind in ("csv", "json"):
        duckdb.execute(f"COPY ({result.sql_query()}) TO '{tmp_path}/result.{kind}'")
    segments = {"segments": "each"} if "by" in options else {}
    expected = ask("audit", mechanism={"type": "none"}, population=aggregate_with_notes(aggregation), **segments)
    for file in tmp_path.iterdir():
        answer = json.loads(run("audit", file, "--mechanism=none", "--json", *["--segments=each"] * len(segments))[1])
        assert (answer["sample_size"], sorted(answer["gaps"], key=str)) == (72, sorted(expected["gaps"], key=str))


@pytest.mark.parametrize("screen", [{"max_rows": 10, "max_width": 200}, {"max_rows": 200, "max_width": 70}])
def test_a_table_that_duckdb_cut_to_fit_is_refused(capsys, screen):
    duckdb.sql("SELECT repeat('g', 60) || i AS name, 10 AS count, 5 AS events FROM range(100) t(i)").show(**screen)
    assert refusal("read", text=capsys.readouterr().out, keyed_by="true_group")["code"] == "cut_off"


def aggregate_with_notes(aggregation):
    with pytest.warns(UserWarning, match="no group"):
        return aggregate_frame(PEOPLE, aggregation)


def test_the_querys_own_flags_say_what_its_rows_are(run, tmp_path):
    people = pd.DataFrame({"g": [*"ab"] * 40, "id": [*range(20)] * 4, "p": [0, 1, 1] * 26 + [0, 0]})
    flags = ["--group=g", "--prediction=p", "--person=id", "--keyed-by=true_group"]
    people.to_csv(tmp_path / "people.csv")
    duckdb.sql(run("sql", "--from", "SELECT * FROM people;", *flags)[1]).write_csv(str(tmp_path / "result.csv"))
    ours, plain = (
        json.loads(run("audit", tmp_path / name, *flags, "--json")[1]) for name in ("result.csv", "people.csv")
    )
    assert ours["gaps"] == plain["gaps"]
    assert "Give --keyed-by" in run("cost", tmp_path / "result.csv", "--epsilon=1")[2]
    assert "Give --person" in run("audit", tmp_path / "result.csv", "--keyed-by=true_group", "--max-gap=5")[2]


def test_the_advice_on_open_sums_leads_to_an_answer(run, tmp_path):
    lines = [
        "name,count,sum_g,sum_gg,sum_h,sum_hh,sum_gh",
        "a,900,600,800,1800,3600,1200",
        "b,900,1200,2000,1800,3600,2400",
    ]
    (path := tmp_path / "sums.csv").write_text("\n".join(lines))
    command = ("audit", path, "--keyed-by=true_group", "--max-gap=0.05")
    assert all(word in run(*command)[2] for word in ("--person", "negative_rows"))
    assert "is -33.3 points" in run(*command, "--person=id")[1]
    path.write_text("\n".join(map(",".join, zip(lines, ("negative_rows", "0", "0"), strict=True))))
    assert "is -0.333 (" in run(*command)[1]


def test_a_day_without_losses_joins_the_other_days_of_a_loss(run, tmp_path):
    for day, sums in (("01", "0,0"), ("02", "250,725")):
        (tmp_path / f"2026-01-{day}.csv").write_text(f"name,count,sum_g,sum_gg\na,100,{sums}\nb,100,{sums}")
    printed = run("monitor", *sorted(tmp_path.iterdir()), "--keyed-by=true_group", "--max-gap=1", "--json")[1]
    assert json.loads(printed)["sample_size"] == 400


@pytest.mark.parametrize("sums_of", [None, "rate_by_person", "loss"])
@pytest.mark.parametrize(
    ("columns", "kind"),
    [
        ({"prediction": "p", "metric": "selection_rate", "weight": "w"}, "rate"),
        ({"prediction": "p", "metric": "selection_rate", "person": "id"}, "open"),
        ({"value": "score"}, "loss"),
        ({"value": "score", "weight": "w"}, "loss"),
        ({"value": "score", "person": "id"}, "loss"),
    ],
)
def test_the_reader_says_what_sums_are_of_or_asks(columns, kind, sums_of, rng):
    people = pd.DataFrame({"g": [*"ab"] * 40, "id": [*range(20)] * 4, "w": rng.random(80), "score": rng.random(80)})
    people["p"] = people.score > 0.5
    text = duckdb.sql(aggregation_sql(Aggregation(group="g", **columns), "people")).df().to_csv(index=False)
    request = {"text": text, "keyed_by": "true_group", "sums_of": sums_of}
    if kind == "open" and sums_of is None:
        assert refusal("read", **request)["pointer"] == "/sums_of"
        return
    answer = ask("read", **request)
    assert ("unused_field" in warning_codes(answer)) == (sums_of is not None and kind != "open")
    population, kind = answer["population"], sums_of if kind == "open" else kind
    assert (population["binary"], "clustered" in population) == (kind != "loss", kind == "rate_by_person")


CLEAN = [
    {"name": "a", "count": 10500, "sum_g": 60, "sum_gg": 60},
    {"name": "b", "count": 900, "sum_g": 40, "sum_gg": 40},
]


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("Export\r\nRace\tCount\tEvents\r\na\t10,500\t60\r\n\t\t\r\nb\t900\t40\r\n", set()),
        ("model,group,count,events\nold,a,10500,60\nold,b,900,40", {"unused_column"}),
        ('events;count;race\n60;10.500;"a"\n40;900;b', set()),
        ("\tcount\tevents\na\t10 500\t60\nb\t900\t40\nTotals\t11 400\t100", {"total_left_out"}),
        ("Row Labels,count,events,Total\na,10500,60,10560\nb,900,40,940", {"unused_column"}),
        (",name,count,events\n0,a,10500.0,60\n1,b,900.0,40", set()),
    ],
)
def test_a_spreadsheets_table_reads_like_a_clean_one(text, codes):
    answer = read(text)
    assert (answer["population"]["groups"], warning_codes(answer)) == (CLEAN, codes)


def test_the_silent_and_proxies():
    population = read("name,p_White,p_Black,count,events\n(blank),0.25,0.75,9,3\nWhite,,,5,1")["population"]
    assert population["proxy_groups"] == ["White", "Black"]
    assert [(row["name"], row.get("proxy")) for row in population["groups"]] == [(None, [0.25, 0.75]), ("White", None)]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("name,count,sum_g,sum_gg\na,100,10.500,25.300\nb,100,950,9900", "unclear_number"),
        ("name\tcount\tevents\na\t25.300\t10.500\nb\t12.000\t5.250", "unclear_number"),
        ("name;count;sum_g;sum_gg\na;100;1,5;2.25", "unclear_number"),
        ("name,count,events\na,1.23E+08,5", "lost_digits"),
        ("name,count,events\na,10.5,5", "not_a_count"),
        ("name,count,events\na,10,many", "not_a_number"),
        ("name,count,events\na,5,10", "impossible_sums"),
        ("name,count,events\na,10,5\nb,10,5\nTotal,30,10", "possible_total"),
        ("name,count,events\na,10,5,3", "ragged_row"),
        ("name,count,events,count\na,10,5,3", "duplicate_column"),
        ("race,sex,count,events\na,f,10,5", "no_names"),
        (" name | count | events\n a | 10 | 5\n(3 rows)", "cut_off"),
        ("|name|count|events|\n|a|10|5|\nonly showing top 1 row", "cut_off"),
        ("race,hired\na,1", "no_header"),
        ('[{"name": "a", "count": NaN, "events": 1}]', "not_a_number"),
        ("[{", "unreadable_result"),
    ],
)
def test_what_could_be_misread_is_refused(text, code):
    assert refusal("read", text=text, keyed_by="true_group")["code"] == code
