import json
import math

import numpy as np
import pandas as pd
import pytest

import privacy_cost
from benchmarks import watching
from privacy_cost.core.inference.sequential import WindowLevel
from tests.collection.laws import MECHANISMS, law
from tests.support import NONE, ask, moments, refusal, reply, warning_codes


def days(*tables, key="name"):
    """Each table is {name: (events, rows)}, for the periods 1, 2, 3 and so on."""
    return [
        {key: name, "period": period, "count": int(rows), "sum_g": int(hits), "sum_gg": int(hits)}
        for period, table in enumerate(tables, 1)
        for name, (hits, rows) in table.items()
    ]


def monitor(rows, mechanism=NONE, **options):
    return ask("monitor", mechanism=mechanism, population=moments(rows), **options or {"max_gap": 0.02})


FAIR, UNFAIR = {"a": (600, 2000), "b": (300, 1000)}, {"a": (600, 2000), "b": (220, 1000)}


@pytest.mark.parametrize("rule", ["zero", "gap", "ratio"])
@pytest.mark.parametrize(("rows", "groups", "epsilon"), [(2000, 2, 2), (50, 2, 1), (2000, 6, np.inf)])
@pytest.mark.slow
def test_a_year_of_looks_at_the_edge(rng, rows, groups, epsilon, rule):
    # At a true 5.5%, more than 7 of 50 has a chance under 1 in 200. Daily audits would give nearly all.
    assert max(watching.errors(rng, rows, groups, epsilon, rule, 50)) <= 7 / 50


@pytest.mark.slow
def test_a_gap_is_found_soon_whenever_it_begins(rng):
    # Allowing for overdispersion may add two days to the 18 that it takes without.
    assert watching.delay(rng, 200, 150) <= 20
    assert watching.delay(rng, 1, 50) <= 15


def test_the_windows_level_holds_for_a_random_walk(rng):
    walks, z = np.pad(rng.normal(size=(20_000, 100)).cumsum(axis=1), ((0, 0), (1, 0))), WindowLevel(horizon=100).z(1)
    beyond = [(np.abs(walks[:, size:] - walks[:, :-size]) > z * size**0.5).any(axis=1) for size in 2 ** np.arange(7)]
    assert 0.02 < np.any(beyond, axis=0).mean() <= 0.05


def test_the_running_interval_is_an_audits_at_the_sequences_z():
    progress = 8 * 4 / 10
    confidence = math.erf(math.sqrt((1 + 1 / progress) * math.log((progress + 1) / 0.05**2) / 2))
    (running,) = monitor(days(*[UNFAIR] * 4))["periods"][-1]["gaps"]
    once = ask("audit", mechanism=NONE, population=moments(days(*[UNFAIR] * 4)), confidence=confidence)
    assert (running["low"], running["high"]) == pytest.approx((once["gaps"][0]["low"], once["gaps"][0]["high"]))
    assert "repeated_looks" in warning_codes(once)


def test_a_late_gap_rings_though_the_whole_is_within_the_tolerance():
    answer = monitor(days(*[FAIR] * 100, *[UNFAIR] * 4, *[FAIR] * 3))
    assert (answer["alarm_period"], answer["since_period"], answer["deciding"]["groups"]) == (102, 101, ["b", "a"])
    assert answer["deciding"]["estimate"] == pytest.approx(-0.08)
    assert [one["verdict"] for one in answer["periods"][100:102]] + [answer["verdict"]] == ["pass", "fail", "fail"]
    assert answer["periods"][-1]["gaps"][0]["low"] > -0.02


@pytest.mark.parametrize("compare_to", ["reference", "overall", "highest"])
@pytest.mark.parametrize("name", ["none", "epsilon", "optimized", "subsets", "design", "product"])
def test_no_later_period_and_no_order_of_rows_changes_the_past(rng, name, compare_to):
    mechanism = MECHANISMS.get(name, NONE)
    chances = law(mechanism) if name != "none" else {one: {two: one == two for two in "wxyz"} for one in "wxyz"}
    matrix, reports = np.array([[*row.values()] for row in chances.values()], float), [*next(iter(chances.values()))]
    tables = []
    for day in range(12):
        # The last group appears late and becomes the largest, and the second's rate drops.
        people = 10 * np.array([3000, 2000, *[1000] * (len(matrix) - 3), 9000 * (day > 3)])
        rates = np.where((np.arange(len(matrix)) == 1) & (day > 6), 0.05, 0.5)
        hits, misses = rng.poisson(people * rates @ matrix), rng.poisson(people * (1 - rates) @ matrix)
        table = {one: (hit, hit + miss) for one, hit, miss in zip(reports, hits, misses, strict=True) if hit + miss}
        tables.append(table | {None: (5, 20)} if day % 2 else table)
    rows = days(*tables, key="pattern" if name in ("optimized", "subsets") else "name")
    options = {"mechanism": mechanism, "min_ratio": 0.8, "compare_to": compare_to, "simultaneous": True}
    whole = monitor(list(rng.permutation(rows)), **options)
    assert whole["alarm_period"] in range(8, 13)
    for last in (1, 4, 5, 7, 11):
        part = monitor([row for row in rows if row["period"] <= last], **options)
        assert part["alarm_period"] == (whole["alarm_period"] if last >= whole["alarm_period"] else None)
        for then, now in zip(part["periods"], whole["periods"], strict=False):
            assert (then["verdict"], then["gaps"]) == (now["verdict"], [pytest.approx(gap) for gap in now["gaps"]])


def test_periods_may_be_empty_or_hold_one_group():
    answer = monitor(days({None: (1, 5)}, {"b": (3, 10)}, {"a": (0, 0)}, *[FAIR] * 40))
    assert [len(one["gaps"]) for one in answer["periods"][:4]] == [0, 0, 0, 1]
    assert (answer["reference"], answer["verdict"]) == ("b", "pass")


def test_noisy_counts_and_several_metrics_are_watched():
    noisy = [
        {"name": row["name"], "period": row["period"], "events": row["sum_g"], "others": row["count"] - row["sum_g"]}
        for row in days(*[UNFAIR] * 9)
    ]
    quiet, loud = (
        ask(
            "monitor",
            mechanism=NONE,
            max_gap=0.02,
            population={"type": "noisy_counts", "noise_deviation": one, "groups": noisy},
        )
        for one in (1, 30)
    )
    assert quiet["alarm_period"] < (loud["alarm_period"] or 10)
    cells = [
        {"name": name, "period": 1, "tp": 900, "fn": 100, "fp": fp, "tn": 1000 - fp}
        for name, fp in (("a", 100), ("b", 400))
    ]
    population = {"type": "confusion_counts", "keyed_by": "true_group", "metric": "equalized_odds", "groups": cells}
    assert (
        ask("monitor", mechanism=NONE, population=population, max_gap=0.02)["deciding"]["metric"]
        == "false_positive_rate"
    )


@pytest.mark.parametrize(
    ("change", "options", "pointer"),
    [
        ({}, {"max_gap": None}, "/max_gap"),
        ({}, {"max_gap": 2}, "/max_gap"),
        ({}, {"horizon": 2}, "/horizon"),
        ({}, {"exclude_below": 0.02}, "/exclude_below"),
        ({}, {"exclude": ["a"]}, "/exclude"),
        ({}, {"reference": "c"}, "/reference"),
        ({}, {"answering": "by_group_and_outcome"}, "/answering"),
        ({"period": None}, {}, "/population/groups/5/period"),
        ({"period": "01/02/2026"}, {}, "/population/groups/5/period"),
        ({"period": "2026-02-01"}, {}, "/population/groups/5/period"),
        ({"period": 1.5}, {}, "/population/groups/5/period"),
        ({"period": 1}, {}, "/population/groups/5"),
        ({"segment": "x"}, {}, "/population/groups/0/segment"),
    ],
)
def test_refusals(change, options, pointer):
    *rows, last = days(FAIR, FAIR, FAIR)
    request = {"mechanism": NONE, "population": moments([*rows, last | change]), "max_gap": 0.02} | options
    assert refusal("monitor", **request)["pointer"] == pointer


@pytest.fixture
def files(tmp_path):
    for day in range(1, 15):
        rows = [("A" if day == 3 else "a", 1, 600), ("a", 0, 1400), ("b", 1, 300 - 200 * (day > 10)), ("b", 0, 700)]
        lines = "".join(
            f"{day:02}/06/2026 0{hired}:30,{group},{hired},{people + day}\n" for group, hired, people in rows
        )
        (tmp_path / f"2026-06-{day:02}.csv").write_text("when,g,y,n\n" + lines)
    return sorted(tmp_path.iterdir())


COLUMNS = ["--group=g", "--keyed-by=true_group", "--prediction=y", "--count=n"]


def test_many_tables_and_their_aggregates_give_one_answer(run, files, tmp_path):
    status, printed, _ = run("monitor", *files[::-1], *COLUMNS, "--period=when", "--max-gap=0.05", "--json")
    answer = json.loads(printed)
    assert (status, answer["alarm_period"], answer["groups"]) == (1, "2026-06-11", ["a", "b"])
    for file in files:
        file.with_suffix(".json").write_text(run("aggregate", file, *COLUMNS)[1])
    aggregates = sorted(tmp_path.glob("*.json"))
    again = run("monitor", *aggregates, "--max-gap=0.05", "--json", "--out", tmp_path / "r.html", "--title=<b>")
    assert (again[0], json.loads(again[1])["periods"]) == (1, answer["periods"])
    page = (tmp_path / "r.html").read_text()
    assert ('class="alarm"' in page, "<b>" in page) == (True, False)
    assert run("monitor", *aggregates[:10], "--max-gap=0.05")[0] == 0
    weekly = json.loads(run("monitor", *aggregates, "--max-gap=0.05", "--every=week", "--json")[1])
    assert [one["period"] for one in weekly["periods"]] == ["2026-06-01", "2026-06-08"]


def test_slips_with_files(run, files):
    def error(*arguments):
        status, _, said = run("monitor", *arguments, *COLUMNS, "--max-gap=0.05")
        assert status == 2
        return said

    assert "--date-order" in error(*files[:3], "--period=when")
    assert run("monitor", *files[:3], *COLUMNS, "--period=when", "--max-gap=0.05", "--date-order=dmy")[0] == 0
    assert "given twice" in error(files[0], files[1], files[0])
    assert "Add --out" in error(files[0], "--title=x")
    assert "change the past" in error(files[0], "--period=when", "--threshold=median")
    files[1].write_text(files[1].read_text().replace("02/06/2026 00:30", "", 1))
    assert "2026-06-02.csv: In 1 row, column 'when' is empty" in error(*files[:2], "--period=when")


def test_a_frame_with_instants_and_people_who_return():
    when = pd.to_datetime(["2026-01-01 23:00", "2026-01-05 01:00"], utc=True).repeat(4)
    frame = pd.DataFrame({"when": when, "g": [*"aabb"] * 2, "y": [0, 1] * 4, "id": [*"12345678"]})
    options = {"group": "g", "prediction": "y", "period": "when", "mechanism": "none", "max_gap": 0.1}
    assert [one.period for one in privacy_cost.monitor(frame, **options).periods] == ["2026-01-01", "2026-01-05"]
    with pytest.raises(privacy_cost.QuestionError, match="in two periods"):
        privacy_cost.monitor(frame.assign(id=[*"12341678"]), **options, person="id")


def test_a_report_is_of_one_thing():
    request = {"mechanism": NONE, "population": moments(days(FAIR)), "min_ratio": 0.8}
    assert "No alarm" in reply("report", {"monitor": request})[1]
    assert (
        refusal("report", monitor=request, audit=request)["code"] == refusal("report")["code"] == "conflicting_fields"
    )
