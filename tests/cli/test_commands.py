import json
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from benchmarks.servers import free_port
from privacy_cost.api.examples import EXAMPLES
from privacy_cost.api.settings import Settings
from tests.manual import blocks
from tests.support import COMPAS, ROOT, ask, events, public_data

COLUMNS = ["--group", "g", "--prediction", "p", "--metric", "selection_rate"]


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "people.csv").write_text(
        "g,p\n" + "a,1\n" * 500 + "a,0\n" * 500 + "b,1\n" * 400 + "b,0\n" * 600
    )
    return path


def test_compas_gives_propublicas_rates_in_one_command(run):
    flags = (
        "--group race --keyed-by true_group --label two_year_recid --prediction decile_score --threshold 5 --metric "
        "false_positive_rate"
    )
    status, output, _ = run("audit", public_data("compas.csv"), *flags.split())
    rates = {
        line.split()[0]: line.split()[3] for line in output.split("Rates")[1].strip().split("\n\n")[0].splitlines()
    }
    assert (status, rates["African-American"], rates["Caucasian"]) == (0, "44.85%", "23.45%")


@pytest.mark.parametrize(("tolerance", "status"), [(0.2, 0), (0.02, 1), (0.1, 3), (-1, 2)])
def test_the_audit_gates_by_its_exit_status(run, table, tolerance, status):
    assert run("audit", table, *COLUMNS, "--keyed-by", "true_group", f"--max-gap={tolerance}")[0] == status


def test_reported_data_need_their_mechanism_and_its_groups(run, table):
    command = ["audit", table, *COLUMNS, "--keyed-by", "reported_group", "--json"]
    assert "--mechanism none" in run(*command)[2]
    assert "--domain" in run(*command, "--gamma", 0.25)[2]
    answer = json.loads(run(*command, "--gamma", 0.25, "--domain", "a", "--domain", "b")[1])
    assert answer["gaps"][0]["estimate"] == pytest.approx(-0.1 / 0.5)


def test_aggregate_prints_a_population_that_the_other_commands_take(run, table, saved):
    population = json.loads(run("aggregate", table, *COLUMNS, "--keyed-by", "true_group")[1])
    assert population == events({"a": (500, 1000), "b": (400, 1000)}, "true_group") | {
        "binary": True,
        "columns": {"group": ["g"], "prediction": "p", "measure": "column p is yes"},
    }
    assert json.loads(run("cost", saved(population, "utf-16"), "--gamma", 0.1, "--json")[1])["are"] == pytest.approx(
        0.64
    )


@pytest.mark.parametrize(
    "route", ["cost", "audit", "plan_sample_size", "plan_epsilon", "plan_detectable_gap", "plan_power"]
)
def test_a_request_gets_the_same_answer_here_and_from_a_service(run, saved, server, route):
    command = [*route.replace("plan_", "plan ").replace("_", "-").split(), saved(EXAMPLES[route])]
    expected = ask(route, **EXAMPLES[route])
    assert (
        json.loads(run(*command, "--json")[1])
        == json.loads(run(*command, "--json", "--url", server.url)[1])
        == expected
    )
    assert run(*command)[1].startswith(expected["summary"])


@pytest.mark.parametrize(("route", "field"), [("plan_epsilon", "epsilon"), ("plan_detectable_gap", "gap")])
def test_the_table_keeps_a_plan_on_the_safe_side(run, saved, route, field):
    output = run("plan", route.removeprefix("plan_").replace("_", "-"), saved(EXAMPLES[route]))[1]
    shown = next(line.split()[1] for line in output.splitlines() if line.startswith(f"{field} "))
    assert float(shown) == ask(route, **EXAMPLES[route])[field]


def test_a_designed_mechanism_is_taken_from_its_answer(run, saved):
    design = ask("design_mechanism", **EXAMPLES["design_mechanism"])
    output = run("cost", saved(EXAMPLES["design_mechanism"]["population"]), "--mechanism", saved(design), "--json")[1]
    assert json.loads(output)["are"] == pytest.approx(design["are"])


def test_failures_are_one_message_and_status_2(run, table, saved):
    attempts = {
        "--group": ["cost", table],
        "no file": ["aggregate", "absent.csv", *COLUMNS],
        "--keyed-by": ["aggregate", table, *COLUMNS],
        "did not answer": ["cost", saved(EXAMPLES["cost"]), "--url", f"http://127.0.0.1:{free_port()}"],
    }
    for cause, command in attempts.items():
        status, output, errors = run(*command)
        assert (status, output, errors.count("\n")) == (2, "", 1)
        assert cause in errors


@pytest.mark.parametrize("flags", ["--label p --label q", "--threshold 1 --threshold 2", "--max-gap 0.1 --max-gap 0.2"])
def test_a_second_value_does_not_replace_the_first(run, table, capsys, flags):
    with pytest.raises(SystemExit, match="2"):
        run("audit", table, *COLUMNS, "--keyed-by", "true_group", *flags.split())
    assert "given twice" in capsys.readouterr().err


def test_every_metric_that_is_named_is_judged(run, tmp_path, saved):
    rows = ["a,1,1"] * 500 + ["a,0,0"] * 500 + ["b,1,0"] * 500 + ["b,0,1"] * 500
    (tmp_path / "t.csv").write_text("g,y,p\n" + "\n".join(rows))
    columns = [tmp_path / "t.csv", *COLUMNS, "--label", "y", "--keyed-by", "true_group"]
    assert run("audit", *columns, "--max-gap", 0.1)[0] == 0
    assert run("audit", *columns, "--metric", "accuracy", "--max-gap", 0.1)[0] == 1
    population = saved(json.loads(run("aggregate", *columns)[1]))
    assert run("audit", population, "--metric", "accuracy", "--max-gap", 0.1)[0] == 1
    for command in ("cost", "aggregate"):
        assert run(command, *columns, "--metric", "accuracy")[0] == 2


def test_a_batch_exits_with_its_gravest_verdict(run, saved):
    failing, passing = EXAMPLES["audit_batch"]["scenarios"]
    batches = [passing], [passing, failing], [failing, {}]
    assert [run("batch", saved({"scenarios": batch}))[0] for batch in batches] == [0, 1, 2]


def test_a_report_never_replaces_its_input(run, table):
    before = table.read_text()
    assert run("report", table, *COLUMNS, "--keyed-by", "true_group", "--out", table)[0] == 2
    assert table.read_text() == before


def test_an_audit_takes_one_prediction(run, table):
    status, _, error = run("audit", table, *COLUMNS, "--keyed-by", "true_group", "--prediction", "q")
    assert (status, "use `privacy-cost models`" in error) == (2, True)


def test_a_flag_that_replaces_a_requests_field_says_so(run, saved):
    assert (
        "--max-gap replaces the request's own value, 0.05"
        in run("audit", saved(EXAMPLES["audit"]), "--max-gap", 0.2)[1]
    )


def test_the_manuals_command_reads_compas_with_its_repeated_columns(run, tmp_path, monkeypatch):
    """ProPublica's file has decile_score and priors_count twice."""
    lines = ["race,decile_score,priors_count,decile_score,priors_count,two_year_recid"]
    for row in COMPAS:
        for cell, (score, label) in {"tp": (5, 1), "fp": (9, 0), "fn": (4, 1), "tn": (1, 0)}.items():
            lines += [f"{row['name']},{score},0,{score},0,{label}"] * row[cell]
    (tmp_path / "compas.csv").write_text("\n".join(lines))
    monkeypatch.chdir(tmp_path)
    status, output, _ = run(*blocks("docs/tables.md", "sh")[0].replace("\\\n", "").split()[1:])
    assert (status, "44.85%" in output, "23.45%" in output) == (0, True, True)


def test_a_missing_extra_is_named(run, table, monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert "'.[files]'" in run("aggregate", table, *COLUMNS, "--keyed-by", "true_group")[2]


def test_a_groups_name_cannot_steer_the_terminal(run, saved):
    output = run("audit", saved(events({"\x1b[2Ja": (1, 90), "b": (2, 80)}, "true_group")))[1]
    assert "\x1b" not in output
    assert "\\x1b[2Ja" in output


@pytest.mark.parametrize(
    ("module", "absent"), [("client", "numpy"), ("operations.worker", "fastapi"), ("cli.main", "pydantic")]
)
def test_imports_stay_light(module, absent):
    script = f"import sys, privacy_cost.{module}; sys.exit({absent!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_kubernetess_link_to_a_service_of_our_name_is_not_a_port(monkeypatch):
    monkeypatch.setenv("PRIVACY_COST_PORT", "tcp://10.96.0.7:80")
    monkeypatch.setenv("PRIVACY_COST_SERVICE_HOST", "10.96.0.7")
    assert (Settings().host, Settings().port) == ("127.0.0.1", 8000)
    check = json.loads((ROOT / "Dockerfile").read_text().partition("15s CMD ")[2].splitlines()[0])[2]
    with patch("http.client.HTTPConnection") as connection, pytest.raises(SystemExit):
        exec(check)
    assert connection.call_args.args == ("127.0.0.1", 8000)


def test_several_workers_are_refused_on_windows(run, monkeypatch):
    monkeypatch.setenv("PRIVACY_COST_WORKERS", "2")
    monkeypatch.setattr("privacy_cost.cli.main.sys", SimpleNamespace(**vars(sys) | {"platform": "win32"}))
    status, _, error = run("serve")
    assert (status, "On Windows" in error) == (2, True)
