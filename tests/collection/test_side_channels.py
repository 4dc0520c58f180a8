"""What is printed beside noisy counts, and what stays in a privatized copy or a report."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.support import NONE, moments, reply

DOMAIN = ["a", "Français", "None", "All others"]
ANSWERS = [*DOMAIN, "A", "", "-1"]
AB = ["--group=race", "--epsilon=1", "--domain=a", "--domain=b"]


def neighbours(rng):
    """A small table and its flags. The table is a function of its first person's answer."""
    size, usual = int(rng.integers(2, 9)), rng.choice(ANSWERS, rng.integers(1, 4))
    rest = pd.DataFrame(
        {
            "g": rng.choice(usual, size),
            "y": rng.choice(["1", "0", "pending"], size),
            "site": rng.choice(["x", "y", ""], size),
        }
    )
    rest["n"], flags = 100 * rng.integers(1, 3, size), ["--missing=-1", "--missing-outcome=pending"]
    flags += [flag for flag in ("--by=site", "--count=n", "--keyed-by=true_group") if rng.random() < 0.5]
    person = {"y": rng.choice(["1", "0", "pending"]), "site": rng.choice(["x", "z"]), "n": 1}
    return lambda answer: pd.concat([pd.DataFrame([{"g": answer, **person}]), rest]), flags


def release(run, path, table, flags):
    table.to_csv(path, index=False, encoding="cp1252")
    domain = [f"--domain={name}" for name in DOMAIN]
    status, output, notes = run(
        "aggregate", path, "--group=g", "--prediction=y", "--central-epsilon=1", *domain, *flags
    )
    rows = json.loads(output)["groups"] if output else []
    return status, notes, [(row["name"], row.get("segment")) for row in rows]


@pytest.mark.parametrize("seed", range(16))
def test_only_the_noisy_counts_depend_on_one_persons_answer(run, tmp_path, seed):
    table, flags = neighbours(np.random.default_rng(seed))
    first, *others = (release(run, tmp_path / "t.csv", table(answer), flags) for answer in ANSWERS)
    assert (first[0], others) == (0, [first] * len(others))


@pytest.mark.parametrize("as_counts", [False, True])
def test_nor_does_a_group_that_one_person_makes_the_sum_of_the_others(run, tmp_path, as_counts):
    outputs = []
    for moved in (0, 1):
        sizes, events = [300 + moved, 500, 0, 800 - moved], [100, 200, 0, 300]
        table = pd.DataFrame({"name": DOMAIN, "count": sizes, "events": events, "invalid_rows": 0})
        if not as_counts:
            table = pd.DataFrame({"g": DOMAIN * 2, "y": [1] * 4 + [0] * 4, "n": [*events, *np.subtract(sizes, events)]})
        outputs.append(release(run, tmp_path / "t.csv", table, ["--count=n"]))
    assert (outputs[0][0], outputs[0]) == (0, outputs[1])


def test_notes_that_are_blind_to_the_groups_still_come(run, tmp_path):
    table = pd.DataFrame({"g": ["a", "None"], "y": 1, "people": 9})
    assert "'people' says how many" in release(run, tmp_path / "t.csv", table, [])[1]
    assert "noise protects" in release(run, tmp_path / "t.csv", table, ["--where=g=a", "--keyed-by=true_group"])[1]


@pytest.fixture
def people(rng):
    race = rng.choice([*"abc"], 600, p=[0.6, 0.3, 0.1])
    return pd.DataFrame(
        {
            "id": range(600),
            "race": race,
            "hired": rng.random(600) < 0.2 + 0.3 * (race == "a"),
            "site": rng.integers(40, size=600),
        }
    )


@pytest.fixture(params=["csv", "jsonl", "parquet"])
def notes_on(request, run, tmp_path):
    def notes_on(table, *flags):
        path, out = (tmp_path / f"{name}.{request.param}" for name in ("in", "out"))
        out.unlink(missing_ok=True)
        savers = {
            "csv": table.to_csv,
            "jsonl": lambda path: table.reset_index().to_json(path, orient="records", lines=True),
            "parquet": table.to_parquet,
        }
        savers[request.param](path)
        status, _, notes = run("privatize", path, *AB, "--domain=c", "--out", out, *flags)
        assert status == 0, notes
        return notes

    return notes_on


def test_a_column_that_gives_the_group_away_is_named(notes_on, people):
    assert notes_on(people) == ""
    codes = people.race.map({"a": 5, "b": 3, "c": 1})
    for twin in (people.race.str.upper(), codes, people.race == "c", codes.mask(people.id % 97 == 0, 3)):
        assert "Column 'twin' gives the true 'race' away" in notes_on(people.assign(twin=twin))
    assert "gives the true 'race' away" in notes_on(people.set_axis(people.race.to_numpy()))
    assert "'twin' gives" in notes_on(people.assign(twin=people.race).groupby("race").head(1))


@pytest.mark.parametrize("title", ["id", "name"])
def test_a_repeated_identifier_is_noticed(notes_on, people, title):
    visits = pd.concat([people] * 3, ignore_index=True).rename(columns={"id": title})
    assert f"Column '{title}' repeats its values" in notes_on(visits)
    assert notes_on(visits, f"--person={title}") == ""


def test_people_in_the_order_of_their_group_are_pointed_out_but_not_their_own_rows(notes_on, people):
    visits = people.loc[people.index.repeat(5)].reset_index(drop=True)
    assert notes_on(visits, "--person=id") == ""
    assert "shuffle" in notes_on(visits.sort_values("race", ignore_index=True), "--person=id")


def test_a_table_of_counts_is_noted_and_its_audit_stops(notes_on, people, run, tmp_path):
    assert "'people' looks like a count" in notes_on(people.assign(people=700))
    (copy,) = (path for path in tmp_path.glob("out.*") if path.suffix != ".json")
    status, _, error = run("audit", copy, "--prediction=hired", "--count=people", "--min-ratio=0.8")
    assert (status, "each row was randomized once" in error) == (2, True)


@pytest.mark.parametrize("row", ["2,0,b", "4;z;1;a", "4\tz\t1\tB"])
def test_a_malformed_row_is_not_copied_in_the_clear(run, tmp_path, row):
    (tmp_path / "in.csv").write_text(f"id,name,hired,race\n1,x,1,a\n{row}\n3,y,0,b\n")
    status, _, error = run("privatize", tmp_path / "in.csv", *AB, "--out", tmp_path / "out.csv")
    assert (status, "in the clear" in error, len(list(tmp_path.iterdir()))) == (2, True, 1)


def test_a_report_warns_of_one_persons_salary_and_can_leave_it_out(run, tmp_path):
    rows = "".join(f"{race},{50_000 + 100 * at}\n" for race in "AB" for at in range(20))
    (tmp_path / "pay.csv").write_text(f"race,salary\n{rows}C,83517\n")
    command = [
        "report",
        tmp_path / "pay.csv",
        "--group=race",
        "--value=salary",
        "--keyed-by=true_group",
        "--out",
        tmp_path / "r.html",
    ]
    merged = ["--combine=Other=B", "--combine=Other=C"]
    assert "--omit-request" in run(*command, *merged)[2]
    page = (tmp_path / "r.html").read_text()
    assert ("83517" in page, "totals only" in page, "fewer than 5 people" in page) == (True, False, True)
    assert "fewer than 5 people" not in run(*command, *merged, "--omit-request")[2]
    assert not any(text in (tmp_path / "r.html").read_text() for text in ("83517", "83,5", "SHA-256"))
    assert "fewer than 5 people in 'C'" in run(*command, "--omit-request")[2]


def test_a_monitors_report_warns_too():
    rows = [{"name": name, "period": 1, "count": size, "sum_g": 1, "sum_gg": 1} for name, size in (("a", 50), ("b", 2))]
    watching = {"mechanism": NONE, "population": moments(rows, "true_group"), "max_gap": 0.1}
    assert "fewer than 5 people" in reply("report", {"monitor": watching})[1]
    assert 'id="request"' not in reply("report", {"monitor": watching, "omit_request": True})[1]
