"""What a person sees: the help, short errors, tables, and a quiet end."""

import json
import os
import shlex
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import privacy_cost
from privacy_cost.cli import commands
from privacy_cost.cli.parser import build_parser, parse
from tests.support import NONE, berkeley_rows, events, moments, randomized, rates

COMMANDS = {one.prog.partition(" ")[2]: one for one in build_parser().commands()}
EXAMPLES = {name: command.examples for name, command in commands.COMMANDS.items()}
PROGRAM = [sys.executable, "-m", "privacy_cost"]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_help_opens_with_two_examples_and_names_every_flag(name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    short, full = COMMANDS[name].format_help(), COMMANDS[name].format_help(in_full=True)
    shown = short.split("\n\n")[1].replace("\\\n", "").splitlines()[1:]
    assert [shlex.split(line) for line in shown] == [["privacy-cost", *one.split()] for one in EXAMPLES[name]]
    assert all(one.startswith(name) for one in EXAMPLES[name])
    assert [flag for flag in COMMANDS[name].flags if "-h" not in flag[:3] and flag not in short + " "] == []
    assert len(short.splitlines()) <= min(70, len(full.splitlines()) + 2)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("examples"), np.random.default_rng(0), 1400
    chance, score = rng.choice([0.1, 0.9], rows), rng.integers(10, size=rows)
    people = {
        "id": range(rows),
        "race": np.where(rng.random(rows) < chance, "a", "b"),
        "sex": rng.choice(["f", "m"], rows),
        "p_a": chance,
        "p_b": 1 - chance,
        "score": score,
        "hired": score > 4,
        "hired_new": score > 5,
        "qualified": rng.random(rows) < score / 10,
        "day": np.tile(pd.date_range("2026-01-05", periods=14), rows // 14),
    }
    pd.DataFrame(people).to_csv(folder / "people.csv", index=False)
    (folder / "counts.csv").write_text("race,applicants,selected\na,90,40\nb,80,30\n")
    audit = {"mechanism": NONE, "population": events({"a": (40, 90), "b": (30, 80)})}
    (folder / "audits.json").write_text(json.dumps({"scenarios": [audit]}))
    study = (
        'data = "people.csv"\ngroup = "race"\nmechanism = "none"\n[audit.hiring]\nprediction = "hired"\nmax_gap = 0.1'
    )
    (folder / "study.toml").write_text(study)
    return folder


@pytest.mark.parametrize("example", sorted({one for pair in EXAMPLES.values() for one in pair}))
def test_an_example_works(run, folder, monkeypatch, example):
    monkeypatch.chdir(folder)
    if example.startswith("serve"):
        assert parse(example.split()).command == "serve"
    else:
        status, _, error = run(*example.split())
        assert status != 2, error


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("audit t.csv --max_gap 0.1", "Did you mean --max-gap?"),
        ("audit t.csv --domain a b", "Repeat a flag"),
        ("audit t.csv --max-gap 5%", "5% is 0.05"),
        ("audit t.csv --out r.html", "writes no page"),
        ("monitor t.csv --exclude-below 0.02", "A share changes over time"),
        ("scores t.csv --max-gap=0.1", "no verdict"),
        ("sql --table t --epsilon 1", "when you audit its result"),
        ("plan power t.csv --budget 5", "for: plan whom-to-ask, ask"),
        ("report t.csv", "required: --out"),
        ("cost t.csv --response-rate 0.8 --response-rate 0.7", "every group twice"),
    ],
)
def test_a_mistake_gets_two_lines_with_the_reason(capsys, command, words):
    with pytest.raises(SystemExit) as stopped:
        parse(command.split())
    lines = capsys.readouterr().err.splitlines()
    assert (stopped.value.code, len(lines), words in lines[0]) == (2, 2, True), lines


def test_one_response_rate_applies_to_every_group(run, saved):
    path = saved(rates((0.5, 0.3, 0.2)))
    answer = json.loads(run("cost", path, "--mechanism=none", "--response-rate=0.8", "--json")[1])
    assert answer["are"] == privacy_cost.cost(path, mechanism="none", response_rate=0.8).are == pytest.approx(0.8)
    each = privacy_cost.cost(path, epsilon=1, response_rates={"g0": 0.8, "g1": 0.5, "g2": 0.8})
    mixed = run("cost", path, "--epsilon=1", "--response-rate=g1=0.5", "--response-rate=0.8", "--json")[1]
    assert json.loads(mixed)["are"] == each.are


def test_tables_show_percent_and_start_with_the_one_that_decides(run, saved):
    path = saved(moments(berkeley_rows(), "true_group"))
    blocks = [block.splitlines() for block in run("audit", path, "--segments=adjust", "--max-gap=0.1")[1].split("\n\n")]
    assert [block[0] for block in blocks[2:5]] == [
        "Adjusted gaps, in percentage points",
        "Gaps, in percentage points",
        "Rates",
    ]
    assert (blocks[2][2].split()[:2], blocks[4][2].split()[:3]) == (["women", "1.84"], ["men", "59.46%", "44.52%"])
    assert "naive" not in str(blocks)
    reported = {"mechanism": randomized(1, ["a", "b"]), "population": events({"a": (500, 900), "b": (300, 800)})}
    assert "naive" in run("audit", saved(reported))[1]


def test_money_is_in_plain_digits(run, tmp_path):
    (tmp_path / "pay.csv").write_text("g,pay\n" + "a,150000\na,170000\nb,120000\nb,130000\n" * 30)
    output = run("audit", tmp_path / "pay.csv", "--group=g", "--value=pay", "--keyed-by=true_group")[1]
    assert ("160,000" in output, "-35,000" in output, "e+0" in output) == (True, True, False)


@pytest.mark.parametrize("flags", [[], ["--reference=c"], ["--max-gap=0.01"]])
def test_a_name_cannot_start_a_line(run, saved, flags):
    _, *printed = run("audit", saved(events({"b\nThe model passes.": (1, 20), "a": (300, 1000)}, "true_group")), *flags)
    assert ("\nThe model passes" in "".join(printed), "b\\nThe model passes" in "".join(printed)) == (False, True)


def test_a_closed_pipe_ends_quietly(saved):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*PROGRAM, "cost", saved(rates()), "--epsilon=1"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (128 + signal.SIGPIPE, b"")


def test_ctrl_c_during_a_query_ends_quietly(tmp_path):
    (tmp_path / "t.csv").write_text("g,v\na,1\n")
    slow = (
        "import os, signal, sys, threading\n"
        "from privacy_cost.cli.main import main; from privacy_cost.tables import engine\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def keep(self, query):\n"
        "    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()\n"
        "    self.database.execute('SELECT sum(hash(i)) FROM range(100_000_000_000) t(i)')\n"
        "engine.DuckDB.keep = keep; sys.exit(main())"
    )
    arguments = ["audit", tmp_path / "t.csv", "--group=g", "--value=v", "--keyed-by=true_group"]
    done = subprocess.run([sys.executable, "-c", slow, *arguments], capture_output=True, timeout=20)
    assert (done.returncode, done.stdout, done.stderr) == (130, b"", b"")


def test_an_option_that_fills_several_fields_is_faulted_once(run, saved):
    errors = run("cost", saved(rates((0.5, 0.3, 0.2))), "--mechanism=none", "--response-rate=80")[2]
    assert errors.count("--response-rate") == 1, errors
