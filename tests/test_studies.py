"""Study files."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import privacy_cost
from privacy_cost.questions import inputs

pytestmark = pytest.mark.filterwarnings("ignore::privacy_cost.tables.TableWarning")
STUDY = """\
title = "Lending review <2026>"
date = 2026-12-01
data = "tables/loans.csv"
group = "race"
epsilon = 2
domain = ["a", "b"]

[audit.denials]
prediction = "denied"
max_gap = 0.08

[audit.pricing]
value = "apr"
where = { denied = 0 }
max_gap = 0.1
"""
PRIVATE = {"group": "race", "epsilon": 2, "domain": ["a", "b"]}


@pytest.fixture
def loans(tmp_path, rng):
    is_b = rng.random(6000) < 0.4
    columns = {"denied": 1 * (rng.random(6000) < 0.2), "apr": rng.normal(6 + 0.3 * is_b, 0.5)}
    table = pd.DataFrame({"race": np.where(is_b ^ (rng.random(6000) < 0.119), "b", "a"), **columns})
    (tmp_path / "tables").mkdir()
    table.to_csv(tmp_path / "tables/loans.csv", index=False)
    return tmp_path / "tables/loans.csv"


@pytest.fixture
def study(tmp_path, loans):
    def study(text=STUDY, encoding="utf-8"):
        (tmp_path / "study.toml").write_bytes(text.encode(encoding))
        return tmp_path / "study.toml"

    return study


def test_each_table_is_its_functions_answer_and_the_verdict_is_the_gravest(run, study, loans):
    answer = privacy_cost.run(study())
    assert answer.results["denials"] == privacy_cost.audit(loans, **PRIVATE, prediction="denied", max_gap=0.08)
    assert [result.verdict for result in answer.results.values()] == ["pass", "fail"]
    status, output, _ = run("run", study(), "--json")
    printed = json.loads(output)
    assert (status, printed["verdict"], list(printed)) == (1, "fail", ["verdict", "results"])
    assert printed["results"]["pricing"]["gaps"][0]["estimate"] == answer.results["pricing"].gaps[0].estimate


def test_a_tables_own_tolerance_replaces_a_default_of_the_other_kind(study):
    assert privacy_cost.run(study("min_ratio = 0.99\n" + STUDY)) == privacy_cost.run(study())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_alike(study, encoding):
    text = "format_version = 1\n" + STUDY.replace('"tables/loans.csv"', r"'tables\loans.csv'")
    assert privacy_cost.run(study(text.replace("\n", "\r\n"), encoding)) == privacy_cost.run(study())


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            "max_gap = 0.1",
            "max_gpa = 0.1",
            r"\[audit.pricing\]: The key 'max_gpa' is unknown here. Did you mean max_gap",
        ),
        ("epsilon", "epsilom", "at the top: The key 'epsilom'"),
        ("[audit.pricing]", "[audits.pricing]", "Did you mean audit?"),
        ("max_gap = 0.1", 'max_gap = "ten"', r"\[audit.pricing\]: `max_gap`"),
        (
            'value = "apr"',
            'value = "apr"\ndata = "gone.csv"',
            r"\[audit.pricing\]: `data`: There is no file 'gone.csv'",
        ),
        ('value = "apr"', 'value = "apr"\nlabel = "denied"', r"\[audit.pricing\]: `value` is the metric itself"),
        ("[audit.pricing]", "[audit.denials]", "Cannot declare"),
        ("[audit.pricing]", "[monitor.denials]", r"\[monitor.denials\]: Another table is called 'denials'"),
        ("[audit.pricing]", "[cost]", r"\[cost\] needs a name"),
        ("tables/loans", r"tables\loans", "Write a path with /"),
        ("title", "format_version = 2\ntitle", "format_version must be 1"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(run, study, monkeypatch, old, new, words):
    monkeypatch.delattr(inputs, "read_table")
    status, output, error = run("run", study(STUDY.replace(old, new)))
    assert (status, output) == (2, "")
    assert re.search(words, error), error


def test_a_stop_does_not_hide_the_others(run, study, tmp_path):
    text = STUDY.replace("max_gap = 0.1", "max_gap = 10")
    status, output, error = run("run", study(text), "--json", "--out", tmp_path / "r.html")
    printed = json.loads(output)
    assert (status, printed["verdict"], printed["results"]["denials"]["verdict"]) == (2, "inconclusive", "pass")
    assert (printed["results"]["pricing"]["error"]["code"], "pricing: " in error) == ("wide_tolerance", True)
    assert "stopped" in (tmp_path / "r.html").read_text()


def test_one_report_has_a_line_for_each_question_and_then_its_pages(study, tmp_path):
    plan = '[plan.sample-size.next]\nprediction = "denied"\nkeyed_by = "reported_group"\ngap = 0.02\n'
    answer = privacy_cost.run(study(STUDY + plan), out=tmp_path / "r.html")
    first_page, _, rest = (tmp_path / "r.html").read_text().partition("</section>")
    assert re.findall(r'scope="row">(\w+)</th><td[^>]*>(\w+)', first_page) == [
        ("denials", "pass"),
        ("pricing", "fail"),
        ("next", "none"),
    ]
    assert ("Lending review &lt;2026&gt;" in first_page, "2026-12-01" in first_page) == (True, True)
    assert (rest.count("<article>"), f"{answer.results['next'].sample_size:,}" in first_page) == (3, True)


def test_a_table_is_read_once_for_the_same_columns(study, monkeypatch):
    readings = []
    read_table = inputs.read_table
    monkeypatch.setattr(inputs, "read_table", lambda *given: readings.append(given) or read_table(*given))
    answer = privacy_cost.run(study(STUDY + '[audit.four_fifths]\nprediction = "denied"\nmin_ratio = 0.8\n'))
    assert (len(answer.results), len(readings)) == (3, 2)
