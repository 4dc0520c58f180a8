"""Ordinary tables that can be misread. Each gives the right rates, or stops with the cause and the cure."""

import bz2
import gzip
import io
import lzma
import pickle
import tarfile
import warnings
import zipfile
from decimal import Decimal

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from privacy_cost.tables import (
    Aggregation,
    TableError,
    TableWarning,
    aggregate_file,
    aggregate_frame,
    aggregation_sql,
    files,
)
from tests.support import NONE, ask, berkeley_rows, moments, warning_codes

BASE = {"group": "g", "keyed_by": "reported_group"}
SELECTED = BASE | {"prediction": "p", "metric": "selection_rate"}
LINES = ["a,1"] * 30 + ["a,0"] * 20 + ["b,1"] * 20 + ["b,0"] * 30
PLAIN = "g,p\n" + "\n".join(LINES) + "\n"
FRAME = pd.read_csv(io.StringIO(PLAIN))


def rates(population):
    return pytest.approx([rate["naive"] for rate in ask("audit", mechanism=NONE, population=population)["rates"]])


def through_sql(frame, columns):
    return duckdb.sql(aggregation_sql(Aggregation(**columns), "frame")).to_arrow_table().to_pylist()


@pytest.fixture(params=["forgiving", "direct"])
def read(request, tmp_path, monkeypatch):
    if request.param == "direct":
        monkeypatch.setattr(files, "DIRECT_READ_BYTES", 0)

    def read(content, columns=SELECTED, **options):
        (tmp_path / "table").write_bytes(content.encode() if isinstance(content, str) else content)
        return aggregate_file(tmp_path / "table", Aggregation(**columns), **options)

    return read


def with_notes(notes, delimiter=",", first=False):
    rows = [["g", "p", "note"], *([*line.split(","), notes.get(at, "x")] for at, line in enumerate(LINES))]
    return "".join(delimiter.join(row[::-1] if first else row) + "\n" for row in rows)


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize(
    ("notes", "first"), [({70: '"', 99: '"'}, False), ({5: '"a', 6: 'b"'}, False), ({5: '"a', 60: '5"'}, True)]
)
def test_two_stray_quotes_do_not_swallow_the_rows_between(read, delimiter, notes, first):
    with pytest.raises(TableError, match="stray quotes"):
        read(with_notes(notes, delimiter, first))


def test_a_cell_may_still_hold_several_lines(read):
    assert rates(read(with_notes({3: '"Called twice.\nLeft a message, then another, and wrote."'}))) == [0.6, 0.4]


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("below", [False, True])
def test_a_narrow_score_meets_its_threshold(tmp_path, dtype, below):
    frame = FRAME.assign(p=np.where(FRAME.p != below, 0.7, 0.6).astype(dtype))
    columns = SELECTED | {"threshold": 0.7, "below": below}
    assert rates(aggregate_frame(frame, Aggregation(**columns))) == [0.6, 0.4]
    if dtype == "float32":
        frame.to_parquet(tmp_path / "scores")
        assert rates(aggregate_file(tmp_path / "scores", Aggregation(**columns))) == [0.6, 0.4]
        assert rates(moments(through_sql(frame, columns))) == [0.6, 0.4]


@pytest.mark.parametrize("places", [3, 10])
def test_decimal_columns(places):
    def decimals(values):
        return [Decimal(int(value)).quantize(Decimal(10) ** -places) for value in values]

    frame = pd.DataFrame({"g": decimals([*(FRAME.g == "b") * 2000 + 1000, -1]), "p": decimals([*FRAME.p, 1])})
    with pytest.warns(TableWarning, match="no group: 1\\."):
        population = aggregate_frame(frame, Aggregation(**SELECTED, missing=-1))
    assert (rates(population), population["groups"][0]["name"]) == ([0.6, 0.4], "1000")


def stata_file():
    FRAME.to_stata(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(*names):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, PLAIN)
    return buffer.getvalue()


SAME = {
    "gzip": gzip.compress(PLAIN.encode()),
    "bzip2": bz2.compress(PLAIN.encode()),
    "xz": lzma.compress(PLAIN.encode()),
    "zip": zipped("export/plain.csv", "__MACOSX/._plain.csv"),
    "six decimals": PLAIN.replace(",1", ",1.000000").replace(",0", ",0.000000"),
    "three decimals": PLAIN.replace(",1", ",1.000").replace(",0", ",0.000"),
    "exponents": PLAIN.replace(",1", ",1.0e+00").replace(",0", ",0.000000000000000000e+00"),
    "twin columns": "g,p,p\n" + "".join(f"{line},{line[-1]}\n" for line in LINES),
    "spaces": PLAIN.replace(",", "   "),
}


@pytest.mark.parametrize("form", SAME)
def test_the_same_table_in_another_form(read, form):
    assert rates(read(SAME[form])) == [0.6, 0.4]


def test_twin_columns_must_be_twins(read):
    with pytest.raises(TableError, match="they differ"):
        read(SAME["twin columns"] + "b,0,1\n")
    assert rates(aggregate_frame(FRAME[["g", "p", "p"]], Aggregation(**SELECTED))) == [0.6, 0.4]
    with pytest.raises(TableError, match="they differ"):
        aggregate_frame(pd.concat([FRAME, 1 - FRAME.p], axis=1), Aggregation(**SELECTED))


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("t.feather", pl.from_pandas(FRAME).write_ipc(None).getvalue(), "Feather"),
        ("t.dta", stata_file(), "Stata"),
        ("t.rda.gz", gzip.compress(b"RDX3\nX\n\0\0\0\3"), "R data"),
        ("t.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0" + bytes(range(256)), r"old \.xls"),
        ("t.bin", pickle.dumps(FRAME), "binary format"),
        ("t.tgz", gzip.compress(tarfile.TarInfo("t.csv").tobuf() + PLAIN.encode()), "binary format"),
        ("t.zip", zipped("a.csv", "b.csv"), "holds 2 files"),
        ("t.gz", gzip.compress(PLAIN.encode())[:-12], "compressed"),
    ],
    ids=range(8),
)
def test_a_format_that_is_not_read_is_named(tmp_path, file, content, cause):
    (tmp_path / file).write_bytes(content)
    with pytest.raises(TableError, match=cause):
        aggregate_file(tmp_path / file, Aggregation(**SELECTED))


def test_text_is_read_whatever_its_suffix(tmp_path):
    (tmp_path / "export.xls").write_text(PLAIN.replace(",", "\t"))
    assert rates(aggregate_file(tmp_path / "export.xls", Aggregation(**SELECTED))) == [0.6, 0.4]


def test_a_folder_of_parquet_files(tmp_path):
    FRAME.to_parquet(tmp_path / "data", partition_cols=["g"])
    (tmp_path / "data/_SUCCESS").touch()
    assert rates(aggregate_file(tmp_path / "data", Aggregation(**SELECTED))) == [0.6, 0.4]
    (tmp_path / "flat").mkdir()
    FRAME.to_parquet(tmp_path / "flat/1.parquet")
    FRAME[["p"]].to_parquet(tmp_path / "flat/2.parquet")
    with pytest.raises(TableError, match="only 1 of the 2 files"):
        aggregate_file(tmp_path / "flat", Aggregation(**SELECTED))
    (tmp_path / "data/more.csv").write_text(PLAIN)
    with pytest.raises(TableError, match="only Parquet"):
        aggregate_file(tmp_path / "data", Aggregation(**SELECTED))


@pytest.mark.parametrize("delimiter", [" ", ", "])
def test_a_file_with_no_header(read, delimiter):
    content = "".join(f"{30 + at % 2},{line}\n" for at, line in enumerate(LINES)).replace(",", delimiter)
    numbered = SELECTED | {"group": "2", "prediction": "3"}
    assert rates(read(content, numbered, no_header=True)) == [0.6, 0.4]
    with pytest.raises(TableError, match="no_header="):
        read(content, numbered)
    with warnings.catch_warnings(action="ignore"), pytest.raises(TableError, match="no_header="):
        read(content, SELECTED | {"group": "a", "prediction": "1"})


@pytest.mark.parametrize("delimiter", ",\t;")
def test_a_dot_before_three_digits_is_not_guessed(read, delimiter):
    content, columns = "g,v\na,950\na,1.200\nb,2\nb,4\n".replace(",", delimiter), BASE | {"value": "v"}
    with pytest.raises(TableError, match="decimal="):
        read(content, columns)
    assert rates(read(content, columns, decimal=",")) == [1075, 3]
    with pytest.raises(TableError, match="decimal or thousands"):
        aggregate_frame(pd.read_csv(io.StringIO(content), sep=delimiter, dtype=str), Aggregation(**columns))


def workbook(rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def test_a_typed_number_is_never_thousands(read):
    rows, columns = [["a", 1.234], ["a", 2], ["b", 2], ["b", 4]], BASE | {"value": "v"}
    json_lines = pd.DataFrame(rows, columns=["g", "v"], dtype=object).to_json(orient="records", lines=True)
    assert (
        rates(read(workbook([["g", "v"], *rows]), columns)) == rates(read(json_lines, columns)).expected == [1.617, 3]
    )


def test_merged_cells_and_unsaved_formulas(read):
    rows = [["g", "p"], *FRAME.to_numpy().tolist()]
    assert rates(read(workbook(rows, "A2:A51", "A52:A101"))) == [0.6, 0.4]
    with pytest.raises(TableError, match="A102 holds a formula with no saved value"):
        read(workbook([*rows, ["=A101", 1]]))
    with pytest.raises(TableError, match="merged cells"):
        read(FRAME.assign(g=FRAME.g.mask(FRAME.g.duplicated())).to_csv(index=False))


@pytest.mark.parametrize("last", [",300", "Summe,300", ",1\n,301"])
def test_a_total_of_the_values(read, last):
    with pytest.raises(TableError, match="Remove that total"):
        read("g,v\n" + "a,1\nb,2\n" * 100 + last, BASE | {"value": "v"})


COUNTS = pd.DataFrame(
    [
        (row["name"], row["segment"], p, row["sum_g"] if p else row["count"] - row["sum_g"])
        for row in berkeley_rows()
        for p in (0, 1)
    ],
    columns=["g", "department", "p", "Freq"],
)


def test_a_table_of_counts():
    for population in (
        aggregate_frame(COUNTS, Aggregation(**SELECTED, count="Freq")),
        moments(through_sql(COUNTS, SELECTED | {"count": "Freq"})),
    ):
        answer = ask("audit", mechanism=NONE, population=population)
        figures = [answer["gaps"][0][end] for end in ("estimate", "low", "high")]
        assert (answer["sample_size"], figures) == (4526, pytest.approx([-0.1416, -0.1696, -0.1132], abs=5e-5))
    for options in ({"weight": "Freq"}, {}):
        with pytest.warns(TableWarning, match="`count`"):
            aggregate_frame(COUNTS, Aggregation(**SELECTED, **options))
    with pytest.raises(TableError, match="whole number"):
        aggregate_frame(COUNTS.assign(Freq=COUNTS.Freq / 2), Aggregation(**SELECTED, count="Freq"))


@pytest.mark.parametrize(
    ("column", "options"), [("g", {}), ("department", {}), ("department", {"adjust_for": "department"})]
)
def test_a_total_of_the_counts_however_it_is_called(column, options):
    totals = COUNTS.assign(**{column: "Zusammen"}).groupby(["g", "department", "p"], as_index=False).sum()
    with pytest.raises(TableError, match="total"):
        aggregate_frame(pd.concat([COUNTS, totals]), Aggregation(**SELECTED, count="Freq", **options))


def test_a_group_of_real_rows_may_be_the_sum_of_the_others(read):
    assert rates(read(PLAIN + "c,1\nc,0\n" * 50)) == [0.6, 0.4, 0.5]


def test_repeat_applicants_count_once():
    frame = pd.DataFrame(
        [(f"{g}{at}", g, at < hired) for g, hired in (("a", 12), ("b", 8)) for at in range(20)] * 20,
        columns=["id", "g", "p"],
    )
    frame.loc[0, "g"] = None
    columns = SELECTED | {"person": "id"}
    once = ask(
        "audit", mechanism=NONE, population=aggregate_frame(frame.tail(40), Aggregation(**SELECTED)), max_gap=0.1
    )
    for population in (aggregate_frame(frame, Aggregation(**columns)), moments(through_sql(frame, columns))):
        answer = ask("audit", mechanism=NONE, population=population, max_gap=0.1)
        assert (answer["sample_size"], answer["verdict"]) == (40, "inconclusive")
        assert answer["gaps"][0] == pytest.approx(once["gaps"][0])
    frame.loc[0, "g"] = "b"
    with pytest.raises(TableError, match="'a0', who has two different reports"):
        aggregate_frame(frame, Aggregation(**columns))


def test_a_persons_rows_are_added_up_before_they_are_squared():
    frame = pd.DataFrame({"id": [1, 1, 1, 2, 3], "g": list("aaaab"), "y": [0, 0, 1, 0, 0], "p": [1, 0, 1, 1, 0]})
    population = aggregate_frame(
        frame, Aggregation(**SELECTED | {"metric": "false_positive_rate"}, label="y", person="id")
    )
    assert population["groups"][0] == {
        "name": "a",
        "count": 2,
        "sum_g": 2,
        "sum_gg": 2,
        "sum_h": 3,
        "sum_hh": 5,
        "sum_gh": 3,
        "sum_hhhh": 17,
    }
    assert rates(population) == [pytest.approx(2 / 3), 0]


def test_low_scores_and_the_median():
    frame = pd.DataFrame({"g": list("aaabb"), "p": [1, 2, 3, 3, 9]})

    def selected(**options):
        return [row["sum_g"] for row in aggregate_frame(frame, Aggregation(**SELECTED, **options))["groups"]]

    assert selected(threshold=3, below=True) == selected(threshold="median", below=True) == [2, 0]
    assert selected(threshold="median") == [0, 1]
    for wrong in ({"threshold": 3, "positive": 0}, {"below": True}):
        with pytest.raises(TableError, match="below="):
            selected(**wrong)


@pytest.mark.parametrize("code", [-1, 999])
def test_a_score_that_looks_like_a_code(read, code):
    content = PLAIN.replace(",1", ",8").replace(",0", ",2") + f"a,{code}\n" * 9
    with pytest.warns(TableWarning, match=f"missing_outcome='{code}'"):
        read(content, SELECTED | {"threshold": 5})
    with pytest.warns(TableWarning, match="9 of 'a'"):
        assert rates(read(content, SELECTED | {"threshold": 5, "missing_outcome": code})) == [0.6, 0.4]


@pytest.mark.parametrize(
    "columns", [SELECTED, SELECTED | {"threshold": 1}, SELECTED | {"positive": 1}, BASE | {"value": "p"}]
)
def test_missing_outcomes(read, columns):
    content = PLAIN + "a,NA\nb,\n"
    with pytest.raises(TableError, match="missing_outcome=") as refused:
        read(content, columns)
    assert "`negative`" not in str(refused.value)
    with pytest.warns(TableWarning, match="2 rows have no outcome"):
        assert rates(read(content, columns | {"missing_outcome": ["NA", ""]})) == [0.6, 0.4]
    rows = through_sql(
        pd.read_csv(io.StringIO(content), dtype=str, keep_default_na=False), columns | {"missing_outcome": ["NA", ""]}
    )
    assert "rows_left_out" in warning_codes(ask("audit", mechanism=NONE, population=moments(rows)))


def test_a_code_is_not_taken_for_the_other_class(read):
    with pytest.raises(TableError, match="missing_outcome='na'"):
        read(PLAIN.replace(",1", ",hired").replace(",0", ",NA"), SELECTED | {"positive": "hired"})


def test_many_classes_and_errors_of_regression(rng):
    frame = pd.DataFrame({"g": FRAME.g, "y": rng.integers(3, size=100), "p": rng.integers(3, size=100)})
    error = frame.p - frame.y
    expected = {
        "accuracy": error == 0,
        "error_rate": error != 0,
        "mean_squared_error": error**2,
        "mean_absolute_error": error.abs(),
    }
    for metric, values in expected.items():
        population = aggregate_frame(frame, Aggregation(**SELECTED | {"metric": metric}, label="y"))
        assert (population["type"], rates(population)) == ("moments", values.groupby(frame.g).mean().tolist())
    with pytest.raises(TableError, match="Code both columns alike"):
        aggregate_frame(frame.assign(y=frame.y + 1), Aggregation(**SELECTED | {"metric": "accuracy"}, label="y"))


def test_bands(read):
    content, columns = "g,p\n39.9,1\n40,0\n54,1\n55,1\n", SELECTED | {"bands": {"g": [40, 55]}}
    counts = {row["name"]: row["count"] for row in read(content, columns)["groups"]}
    assert counts == {"under 40": 1, "40 to under 55": 2, "55 and over": 1}
    for value, advice in (("-1", "missing="), ("old", "missing="), ("65+", "`combine`"), ("25-34", "`combine`")):
        with pytest.raises(TableError, match=advice):
            read(f"{content}{value},1\n", columns)


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ({"missing": "A b"}, {}, "missing='A b' matches no row"),
        ({"missing_outcome": "NA"}, {}, "missing_outcome='NA' matches no row"),
        ({"positive": [1, "hired"]}, {}, "positive='hired' matches no row"),
        ({"keep_group": "None"}, {}, "matches no row"),
        ({}, {"decimal": ","}, "`decimal` is not used"),
    ],
)
def test_an_option_with_no_effect_is_pointed_out(read, columns, options, words):
    with pytest.warns(TableWarning, match=words):
        read(PLAIN, SELECTED | columns, **options)
