"""The same table in other files. Each gives the right rates, or stops with the cause and the cure."""

import bz2
import gzip
import io
import lzma
import pickle
import tarfile
import warnings
import zipfile

import pandas as pd
import polars as pl
import pytest

from privacy_cost.tables import (
    Aggregation,
    TableError,
    aggregate_file,
    aggregate_frame,
)
from tests.tables.small_table import FRAME, LINES, PLAIN, SELECTED, rates, workbook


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


def test_merged_cells_and_unsaved_formulas(read):
    rows = [["g", "p"], *FRAME.to_numpy().tolist()]
    assert rates(read(workbook(rows, "A2:A51", "A52:A101"))) == [0.6, 0.4]
    with pytest.raises(TableError, match="A102 holds a formula with no saved value"):
        read(workbook([*rows, ["=A101", 1]]))
    with pytest.raises(TableError, match="merged cells"):
        read(FRAME.assign(g=FRAME.g.mask(FRAME.g.duplicated())).to_csv(index=False))
