"""What is printed beside noisy counts, and what stays in a privatized copy or a report."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.support import public_data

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
    columns = ["g", "y", "site", "n"] if "--count=n" in flags else ["g", "y", "site"]
    return lambda answer: pd.concat([pd.DataFrame([{"g": answer, **person}]), rest])[columns], flags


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
    status, notes, _ = release(run, tmp_path / "t.csv", table, [])
    assert (status, "--count='people'" in notes) == (2, True)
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
        assert (status, out.exists()) == ((2, False) if notes.startswith("privacy-cost") else (0, True)), notes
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
    assert "Shuffle" in notes_on(visits.sort_values("race", ignore_index=True), "--person=id")


def test_a_dropped_column_is_gone_and_the_others_stay(notes_on, people, tmp_path):
    table = people.assign(twin=people.race.str.upper(), note='a "quoted", cell')[["twin", *people.columns, "note"]]
    assert notes_on(table.assign(code=people.race == "c"), "--drop=twin", "--drop=CODE") == ""
    (path,) = (path for path in tmp_path.glob("out.*") if path.suffix != ".json")
    readers = {".csv": pd.read_csv, ".parquet": pd.read_parquet, ".jsonl": lambda path: pd.read_json(path, lines=True)}
    copy = readers[path.suffix](path)
    assert {"twin", "code"}.isdisjoint(copy.columns)
    assert copy[["id", "site", "note"]].to_dict() == table[["id", "site", "note"]].to_dict()
    assert "twim" in notes_on(table, "--drop=twim")


def test_the_first_column_can_be_dropped(run, tmp_path):
    (tmp_path / "in.csv").write_text('\ufeffcode,race,y\r\n"1,5",a,1\r\n\r\n2,Prefer not to say,0', newline="")
    assert run("privatize", tmp_path / "in.csv", *AB, "--drop=code", "--out", tmp_path / "out.csv")[0] == 0
    copy = (tmp_path / "out.csv").read_bytes().decode()
    assert copy.replace("\nb", "\na") == "\ufeffrace,y\r\na,1\r\n\r\nPrefer not to say,0"


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("adult.data", "--no-header --group=9"),
        ("compas.csv", "--group=race"),
        ("compas.csv", "--group=sex"),
        ("law_school.csv", "--group=race"),
    ],
)
def test_public_tables_are_privatized_without_a_stop(run, tmp_path, name, flags):
    table = pd.read_csv(public_data(name), skipinitialspace=True)
    groups = table.iloc[:, 8] if name == "adult.data" else table[flags.partition("=")[2]]
    domain = [f"--domain={group}" for group in groups.unique()]
    assert (
        run("privatize", public_data(name), *flags.split(), *domain, "--epsilon=1", "--out", tmp_path / "o.csv")[0] == 0
    )


def test_a_table_of_counts_stops_and_so_does_its_audit(notes_on, people, run, tmp_path):
    assert "'people' is titled like a head count" in notes_on(people.assign(people=700))
    notes_on(people.assign(people=700), "--accept=forgotten_count")
    (copy,) = (path for path in tmp_path.glob("out.*") if path.suffix != ".json")
    status, _, error = run("audit", copy, "--prediction=hired", "--count=people", "--min-ratio=0.8")
    assert (status, "each row was randomized once" in error) == (2, True)


@pytest.mark.parametrize("row", ["2,0,b", "4;z;1;a", "4\tz\t1\tB"])
def test_a_malformed_row_is_not_copied_in_the_clear(run, tmp_path, row):
    (tmp_path / "in.csv").write_text(f"id,name,hired,race\n1,x,1,a\n{row}\n3,y,0,b\n")
    status, _, error = run("privatize", tmp_path / "in.csv", *AB, "--out", tmp_path / "out.csv")
    assert (status, "in the clear" in error, len(list(tmp_path.iterdir()))) == (2, True, 1)
