import gzip
import json
import shutil
from collections import Counter, defaultdict
from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import privacy_cost
from tests.collection.laws import DRAWS, MECHANISMS, fits, law
from tests.support import ROOT, rates

AB = ["--group", "race", "--epsilon", 1, "--domain", "a", "--domain", "b"]
SURE = ["--confidence", 0.999999999, "--json"]


@pytest.fixture
def privatize(run, tmp_path):
    def privatize(content, *flags, name="in.csv", out="out.csv"):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return run("privatize", tmp_path / name, "--out", tmp_path / out, *(flags or AB))

    return privatize


@pytest.mark.parametrize("name", MECHANISMS)
@pytest.mark.slow
def test_a_million_draws_follow_the_mechanism(privatize, saved, tmp_path, name):
    groups = [*law(MECHANISMS[name])]
    truth = pa.array(groups).take(np.arange(DRAWS) % len(groups))
    parts = zip(("race", "sex"), zip(*(group.split(" × ") for group in groups), strict=True), strict=False)
    columns = {title: pa.array(values).take(np.arange(DRAWS) % len(groups)) for title, values in parts}
    pq.write_table(pa.table({"truth": truth, **columns}), tmp_path / "in.parquet")
    flags = ["--mechanism", saved(MECHANISMS[name]), *(f"--group={title}" for title in columns), "--accept=twin_column"]
    assert privatize(None, *flags, name="in.parquet", out="out.parquet")[0] == 0
    counts = defaultdict(dict)
    for row in (
        pq.read_table(tmp_path / "out.parquet").group_by(["truth", *columns]).aggregate([([], "count_all")]).to_pylist()
    ):
        counts[row["truth"]][" × ".join(row[title] for title in columns)] = row["count_all"]
    assert fits(counts, MECHANISMS[name])


@pytest.mark.parametrize("command", ["design", "compare"])
def test_a_file_goes_from_a_chosen_mechanism_to_an_audit_that_covers_the_truth(run, saved, tmp_path, rng, command):
    shares, truth = (0.5, 0.2, 0.1, 0.1, 0.1), np.array([0.5, 0.2, 0.5, 0.5, 0.4])
    groups = rng.choice(5, 200_000, p=shares)
    race = np.where(rng.random(len(groups)) < 0.1, "", np.char.add("g", groups.astype(str)))
    pd.DataFrame({"race": race, "hired": (rng.random(len(groups)) < truth[groups]) * 1}).to_csv(tmp_path / "in.csv")
    (tmp_path / "chosen.json").write_text(run(command, saved(rates(shares)), "--epsilon", 1)[1])
    status, said, _ = run(
        "privatize",
        tmp_path / "in.csv",
        "--group=race",
        "--mechanism",
        tmp_path / "chosen.json",
        "--out",
        tmp_path / "out.csv",
    )
    assert status == 0
    assert "saw the true values" in said
    answer = json.loads(run("audit", tmp_path / "out.csv", "--group=race", "--prediction=hired", *SURE)[1])
    gaps = {gap["group"]: gap for gap in answer["gaps"]}
    assert all(gaps[f"g{at}"]["low"] < truth[at] - 0.5 < gaps[f"g{at}"]["high"] for at in range(1, 5))
    assert gaps["g1"]["high"] < 0
    assert answer["unknown_count"] == (race == "").sum()
    with pytest.warns(UserWarning, match="no group"):
        assert privacy_cost.audit(tmp_path / "out.csv", prediction="hired").epsilon == pytest.approx(1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_every_other_character_stays(privatize, tmp_path, encoding):
    def text(*cells):
        rows = [
            '007;{};1,10;"x; ""y""\r\nz"',
            " é ;{};;",
            "",
            "3;;NULL;5'10\"",
            "id;race;amount;note",
            "4;-1;1e3;",
            "5",
            "6;{}",
        ]
        return "Export\r\nid;race;amount;note\r\n" + "\r\n".join(rows).format(*cells)

    flags = ["--group=Race", "--epsilon=50", "--domain=a", "--domain=b", "--missing=-1", "--accept=twin_column"]
    assert privatize(text('"A"', " b ", "a").encode(encoding), *flags)[0] == 0
    assert (tmp_path / "out.csv").read_bytes() == text("a", "b", "a").encode(encoding)


def test_parquet_keeps_its_types(privatize, tmp_path):
    others = {"when": [datetime(2020, 1, 1)] * 3, "money": [Decimal("1.10")] * 3, "kind": pd.Categorical([*"xyx"])}
    frame = pd.DataFrame({"race": pd.array([1, None, 2], "Int64"), **others}, index=[7, 8, 9])
    frame.to_parquet(tmp_path / "in.parquet")
    assert privatize(None, *AB[:4], "--domain=1", "--domain=2", name="in.parquet", out="out.parquet")[0] == 0
    copy = pd.read_parquet(tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(copy.drop(columns="race"), frame.drop(columns="race"))
    assert copy.race.isna().tolist() == [False, True, False]


def test_json_lines_keep_their_numbers_and_can_be_compressed(privatize, tmp_path):
    lines = '{"race":"a","x":1.10,"y":[100000000000000000000001]}\n{"x":"é"}\n{"Race":"b","x":null}\n'
    flags = [*AB[:3], 50, *AB[4:]]
    assert privatize(gzip.compress(lines.encode()), *flags, name="in.jsonl.gz", out="out.jsonl.gz")[0] == 0
    assert gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()).decode() == lines


def test_a_person_is_randomized_once_and_audited_as_one(privatize, run, tmp_path):
    rows = [f"{person},{'ab'[person % 2]},{person % 3 // 2}\n" for _ in range(60) for person in range(3000)]
    assert privatize("id,race,y\n" + "".join(rows), *AB, "--person=id")[0] == 0
    copy = pd.read_csv(tmp_path / "out.csv")
    assert copy.groupby("id").race.nunique().max() == 1
    assert 0.65 < (copy.race == np.where(copy.id % 2, "b", "a")).mean() < 0.81
    assert json.loads(run("audit", tmp_path / "out.csv", "--prediction=y", "--json")[1])["sample_size"] == 3000


@pytest.mark.parametrize("kind", ["randomized_response", "unary_encoding"])
def test_half_an_intersection_does_not_stay_in_the_clear(privatize, run, tmp_path, kind):
    columns = ["--group=race", "--group=sex"]
    flags = [
        *columns,
        "--mechanism",
        kind,
        "--epsilon=3",
        "--accept=twin_column",
        *(f"--domain={r} × {s}" for r in "ab" for s in "fm"),
    ]
    assert "were emptied" in privatize("race,sex,y\n" + "a,f,1\nb,m,0\na,m,0\nb,f,1\n" * 500 + "a,,1\n", *flags)[2]
    assert (tmp_path / "out.csv").read_text().endswith("\n,,1\n")
    answer = json.loads(run("audit", tmp_path / "out.csv", *columns, "--prediction=y", "--attribute=sex", *SURE)[1])
    assert sorted(answer["groups"]) == ["f", "m"]
    assert abs(answer["gaps"][0]["estimate"]) > 0.7


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ("race,y\n" + "a,1\n" * 400_000 + "c,1\n", AB, "'c', which is not among"),
        ("race,y\na,1\n", AB[:4], "Give --domain"),
        ("race,y\na,1\n", [*AB[:2], *AB[4:], "--mechanism=none"], "no noise"),
        ("race,y\na,1\n", [*AB, "--mechanism=central"], "--central-epsilon"),
        ("race,y\na,1\n", [*AB, "--gamma=0.1"], "exactly one"),
        ("race,y\na,1\n", [*AB, "--missing=a"], "Choose one"),
        ("race,y,Race\na,1,a\n", AB, "Two columns"),
        ("name,race,y\nx,y,,a\n", AB, "does not fit"),
        ('note,race,y\n"x,a,1\nz,b,1\nz",a,0\n', AB, "swallows"),
        ('note,race,y\nx,a,1\n"z,b,1\n', AB, "unclosed quote"),
        ("id,race\n1,a\n1,b\n", [*AB, "--person=id"], "two different groups"),
        ("id,race\n,a\n", [*AB, "--person=id"], "is empty"),
        ("id,race\n1,\n", AB, "nothing to privatize"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_refusal_leaves_no_file(privatize, tmp_path, content, flags, cause):
    status, _, error = privatize(content, *flags)
    assert (status, cause in error) == (2, True), error
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_neither_the_input_nor_a_copy_is_privatized_over(privatize, tmp_path):
    (tmp_path / "link.csv").symlink_to("in.csv")
    assert "is the input" in privatize("race\na\n", out="link.csv")[2]
    assert "can't end in .parquet" in privatize("race\na\n", out="out.parquet")[2]
    assert privatize("race\na\n")[0] == 0
    assert "privatized already" in privatize(None, name="out.csv", out="again.csv")[2]


def test_rows_in_the_order_of_their_group_are_pointed_out(privatize, rng):
    groups = np.repeat(["a", "b"], 500)
    assert "Shuffle" in privatize("race\n" + "\n".join(groups))[2]
    assert "Shuffle" not in privatize("race\n" + "\n".join(rng.permutation(groups)))[2]


@pytest.fixture
def stored(tmp_path):
    """A table and its mechanism file, as format 1 writes them. They must open in every later release."""
    (tmp_path / "t.csv").write_text("race,y,z\n" + "a,1,0\na,0,1\nb,1,0\nb,0,1\nb,0,0\n-1,1,1\n" * 100)
    shutil.copy(ROOT / "tests/data/mechanism_files/version_1.json", tmp_path / "t.csv.mechanism.json")
    return tmp_path / "t.csv"


@pytest.mark.parametrize("flags", [[], [*AB[:4], "--domain=b", "--domain=a", "--mechanism=randomized_response"]])
def test_a_stored_mechanism_file_opens(run, stored, flags):
    answer = json.loads(run("audit", stored, "--prediction=y", "--json", *flags)[1])
    assert (answer["epsilon"], answer["unknown_count"]) == (1, 100)
    keep = np.e / (1 + np.e)
    assert answer["rates"][1]["estimate"] == pytest.approx((2 * keep - 1) / (3 * keep - 2 * (1 - keep)))


@pytest.mark.parametrize("command", ["audit", "cost", "plan power --gap=0.1"])
@pytest.mark.parametrize(
    "flags",
    [
        "--epsilon=2",
        "--mechanism=none",
        "--keyed-by=true_group",
        "--domain=a --domain=c",
        "--gamma=0.1",
        "--missing=a",
        "--patterns",
    ],
)
def test_flags_that_contradict_it_are_refused(run, stored, command, flags):
    status, _, error = run(*command.split(), stored, "--group=race", "--prediction=y", *flags.split())
    assert (status, "contradicts" in error) == (2, True)


def test_reports_are_not_taken_for_true_groups_in_other_ways(run, stored):
    assert "can't be a segment" in run("audit", stored, "--group=z", "--by=race", "--prediction=y")[2]
    assert "Give just those" in run("audit", stored, "--group=z", "--group=race", "--prediction=y")[2]
    assert "already privatized" in run("design", stored, "--prediction=y", "--epsilon=2")[2]
    assert json.loads(run("aggregate", stored, "--prediction=y")[1])["mechanism"]["type"] == "randomized_response"
    record = stored.with_name("t.csv.mechanism.json")
    record.write_text(record.read_text().replace('"format_version": 1', '"format_version": 2'))
    assert "Upgrade" in run("audit", stored, "--prediction=y")[2]


def test_the_chi_squared_test_can_fail(rng):
    wrong = law(MECHANISMS["epsilon"] | {"epsilon": 1.03})
    counts = {
        group: Counter(dict(zip(row, rng.multinomial(DRAWS // 4, [*row.values()]), strict=True)))
        for group, row in wrong.items()
    }
    assert not fits(counts, MECHANISMS["epsilon"])
