"""The explorer's Audit tab, with its numbers checked against the API and the command."""

import json
from urllib.parse import urlencode

import duckdb
import numpy as np
import pandas as pd
import pytest

import privacy_cost
from privacy_cost.tables import Aggregation, aggregation_sql
from tests.postgres import postgres_server
from tests.support import NONE, ask, confusion, output_of, randomized
from tests.web.steps import cells, field, fill, fits, open_link, paste, series, settled, verdict_in_words

pytestmark = pytest.mark.system
PASTES = {
    "spreadsheet": (
        "Export\r\nRace\tTP\tFP\tFN\tTN\r\nAfrican-American\t1,369\t805\t532\t990\r\n\t\t\t\t\r\nCaucasian\t505\t349\t461\t1,139\r\n"
    ),
    "semicolons": 'tn;tp;fp;fn;race\n990;1.369;805;532;"African-American"\n1.139;505;349;461;Caucasian',
}


@pytest.mark.parametrize("source", PASTES)
def test_audit(page, source):
    page.click("#audit-tab")
    fill(page, mechanism="randomized_response", counts=PASTES[source])
    assert "2 pasted groups" in settled(page, ".field:has([name=domain]) .offer")
    assert page.locator("#audit .error").count() == 0
    page.get_by_text("Use these names").click()
    field(page, "metric").select_option("false_positive_rate")
    field(page, "epsilon").fill("2")
    answer = ask(
        "audit",
        mechanism=randomized(2, ["African-American", "Caucasian"]),
        population=confusion(keyed_by="reported_group"),
        max_gap=0.05,
    )
    assert (settled(page, "#verdict"), settled(page, ".sentence")) == ("Fail", answer["summary"])
    gap, drawn = answer["gaps"][0], series(page, "gaps-chart")
    points = [*drawn["Estimate"], *drawn["95% interval"][:2], *drawn["At face value"]]
    assert [point["x"] / 100 for point in points] == pytest.approx(
        [gap[name] for name in ("estimate", "low", "high", "naive")]
    )
    assert f"{100 * gap['low']:.3g} to {100 * gap['high']:.3g}" in settled(page, "#gaps")


def test_a_loss_is_shown_and_judged_in_its_own_units(page):
    paste(page, "name,count,sum_g,sum_gg\nmen,10000,25000,72500\nwomen,10000,28000,88400")
    assert settled(page, ".field .error") == "Limit: give a number of at least 0, in the loss's own units."
    fill(page, tolerance=0.5, accept="heavy_tails")
    assert settled(page, "#verdict") == "Pass"
    page.reload()
    assert (settled(page, "#verdict"), field(page, "tolerance").input_value()) == ("Pass", "0.5")
    assert page.locator("#rates tbody td:nth-child(3) span").all_inner_texts() == ["2.5", "2.8"]
    assert series(page, "gaps-chart")["Estimate"][0]["x"] == pytest.approx(0.3)
    for rule in ("min_ratio", "max_gap"):
        fill(page, rule=rule)
    assert "in the loss's own units" in settled(page, ".field .error")


@pytest.mark.parametrize(
    "counts",
    [
        "name,count,sum_g,sum_gg\na,10000,25000,72500\nb,10000,28000,88400",
        "name,count,sum_g,sum_gg,sum_h,sum_hh,sum_gh\na,900,600,800,1800,3600,1200\nb,900,1200,2000,1800,3600,2400",
    ],
    ids=["plain", "weighted"],
)
def test_a_format_1_links_limit_for_a_loss_was_in_hundredths(page, counts):
    fields = {"counts": counts, "metric": "selection_rate", "mechanism": "none", "epsilon": 1, "domain": ""}
    open_link(page, f"#v=1&tab=audit&{urlencode(fields)}&rule=max_gap&tolerance=5&reference=")
    for _ in range(2):
        assert (settled(page, "#verdict"), field(page, "tolerance").input_value()) == ("Fail", "0.05")
        page.reload()


def test_a_rate_by_person_is_never_taken_for_a_loss(page):
    people = pd.DataFrame({"id": [*range(2000)] * 3, "race": [*"ab"] * 3000})
    people["p"] = np.random.default_rng(0).random(6000) < np.where(people.race == "a", 0.6, 0.3)
    columns = {"group": "race", "prediction": "p", "metric": "selection_rate", "person": "id", "keyed_by": "true_group"}
    with duckdb.connect() as database:
        database.register("people", people)
        paste(page, database.sql(aggregation_sql(Aggregation(**columns), "people")).df().to_csv(index=False))
    assert "by person, or of a weighted loss" in settled(page, ".field:has([name=sums_of]) .error")
    fill(page, sums_of="rate_by_person")
    answer = privacy_cost.audit(people, **columns, max_gap=0.05)
    assert (settled(page, "#verdict"), settled(page, ".sentence")) == ("Fail", verdict_in_words(answer))
    assert field(page, "sums_of").is_visible()
    fill(page, counts="name,count,events\na,1000,500\nb,1000,400")
    assert "sums_of" not in settled(page, ".results")
    assert field(page, "sums_of").is_hidden()


PEOPLE = (
    "CREATE TABLE people AS SELECT 'group ' || n % 12 AS race, CAST(n % 7 < 3 AS int) AS y,"
    " CAST(n % 23 < 9 + n % 12 AS int) AS p FROM generate_series(1, 24000) AS numbers(n)"
)
COLUMNS = {"group": "race", "label": "y", "prediction": "p", "metric": "selection_rate", "keyed_by": "reported_group"}


def printed_by(engine, query):
    if engine == "duckdb":
        with duckdb.connect() as database:
            return str(database.execute(PEOPLE).sql(query))
    with postgres_server() as port:
        connection = f"host=127.0.0.1 port={port} user=tests dbname=postgres"
        printed = output_of("psql", "-X", connection, "-c", PEOPLE, "-c", r"\timing", "-c", query)
        assert "Time: " in printed
        return printed


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_a_clients_printed_table_gives_the_commands_result(page, engine):
    paste(page, printed_by(engine, aggregation_sql(Aggregation(**COLUMNS), "people", engine)), reference="group 0")
    with duckdb.connect() as database:
        frame = pd.DataFrame(database.execute(PEOPLE).table("people").fetchall(), columns=["race", "y", "p"])
    expected = privacy_cost.audit(frame, **COLUMNS, mechanism="none", max_gap=0.05, reference="group 0")
    assert settled(page, ".sentence") == verdict_in_words(expected)
    assert len(cells(page, "rates")) == 12


@pytest.mark.parametrize(
    ("untidy", "warning"),
    [
        ("name,count,events\na,1000,600\nb,1000,400\nTotals,2000,1000", "'Totals' is the sum of other rows"),
        ("name,count,events\na,1000,600\nb,1000,400\n(blank),50,20", "Declining to answer"),
        ("name,count,events,Total\na,1000,600,1600\nb,1000,400,1400", "'Total' was not used"),
    ],
)
def test_an_untidy_paste_gives_the_clean_result_and_says_so(page, untidy, warning):
    paste(page, untidy)
    assert [(row[0], row[2]) for row in cells(page, "rates")] == [("a", "60%"), ("b", "40%")]
    assert warning in settled(page, ".warnings")


def test_an_unknown_reference_is_blamed_on_its_own_field(page):
    paste(page, "name,count,events\na,1000,600\nb,1000,400", reference="c")
    assert "'c' is not a group" in settled(page, ".field:has([name=reference]) .error")


def test_digits_are_enough_to_see_the_verdict(page):
    paste(page, "name,count,events\na,1000000,999600\nb,1000000,999900")
    assert [row[2] for row in cells(page, "rates")] == ["99.96%", "99.99%"]
    paste(page, "name,count,events\na,2000000000,1000000000\nb,1000000000,399800000", rule="min_ratio")
    assert cells(page, "gaps")[0][3::2] == ["0.7996", "fail"]
    assert settled(page, "#deciding dd.accent") == "0.7996"


def test_the_deciding_comparison_comes_first_and_exclusions_change_it(page):
    rows = "name,count,events\nlarge,9000,4000\nbest,5000,2500\nsmall,200,20"
    paste(page, rows, rule="min_ratio", compare_to="highest")
    assert (settled(page, "#verdict"), settled(page, "#deciding dt >> nth=0")) == ("Fail", "small over best")
    for option in ({"exclude_below": 2}, {"exclude_below": "", "exclude": "small"}):
        fill(page, **option)
        assert (settled(page, "#verdict"), settled(page, "#deciding dd.accent")) == ("Pass", "0.889")
        assert cells(page, "gaps")[-1][::5] == ["small", "left out"]


def test_segments_are_judged_each_or_adjusted_for(page):
    rows = "segment,name,count,events\nx,a,9000,7200\nx,b,1000,800\ny,a,1000,200\ny,b,9000,1800"
    paste(page, rows, segments="adjust")
    assert (settled(page, "#verdict"), abs(float(cells(page, "gaps")[0][1]))) == ("Pass", 0)
    fill(page, segments="each", counts=rows.replace("1800", "4500"))
    assert (settled(page, "#verdict"), cells(page, "gaps")[0][:2]) == ("Fail", ["b (y)", "+30"])


def test_proxy_cells_are_read(page):
    rows = (
        "name,p_a,p_b,count,events\na,0.9,0.1,450,270\nb,0.9,0.1,50,20\n,0.9,0.1,5000,2900\n"
        "a,0.2,0.8,100,60\nb,0.2,0.8,400,160\n,0.2,0.8,5000,2200"
    )
    population = ask("read", text=rows, keyed_by="reported_group")["population"]
    for choice, answering in (("volunteers", None), ("at_random", "at_random")):
        paste(page, rows, answering=choice)
        expected = ask("audit", mechanism=NONE, population=population, max_gap=0.05, answering=answering)
        assert settled(page, ".sentence") == expected["summary"]


def test_any_mechanism_comes_by_its_file_and_stays_in_the_link(page, tmp_path):
    mechanism = {"type": "transition_matrix", "groups": ["a", "b"], "matrix": [[0.9, 0.1], [0.3, 0.7]]}
    (path := tmp_path / "m.json").write_text(json.dumps({"format_version": 1, "mechanism": mechanism}))
    # What 10,000 people of each group, with rates of 50% and 20%, report on average.
    paste(page, "name,count,events\na,12000,5100\nb,8000,1900", mechanism="file")
    page.set_input_files("#mechanism-picker", path)
    page.locator("#verdict").wait_for()
    settled(page, ".sentence")
    page.reload()
    assert [row[2] for row in cells(page, "rates")] == ["50%", "20%"]


def test_long_names_are_never_cut(page):
    page.set_viewport_size({"width": 320, "height": 700})
    names = [f"Native Hawaiian or Other Pacific Islander, not Hispanic, {sex}" for sex in ("women", "men", "others")]
    rows = "\n".join(["name\ttp\tfp\tfn\ttn", *(f"{name}\t400\t300\t200\t900" for name in names)])
    paste(page, rows, metric="equalized_odds")
    shown = [row[0] for row in cells(page, "gaps")]
    drawn = page.evaluate("Chart.getChart('gaps-chart').scales.y.ticks.map(tick => tick.label.join(' '))")
    assert drawn == shown
    assert len(set(drawn)) == 4
    assert fits(page)
    lines = "Chart.getChart('gaps-chart').scales.y.ticks[0].label.length"
    on_a_phone = page.evaluate(lines)
    page.set_viewport_size({"width": 700, "height": 320})
    page.wait_for_function(f"() => {lines} < {on_a_phone}")
    page.set_viewport_size({"width": 900, "height": 700})
    page.wait_for_function("() => document.querySelector('#gaps-chart').offsetWidth < 500")
    assert fits(page)
