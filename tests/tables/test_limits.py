"""Input past a limit is refused without being read whole."""

import bz2
import gzip
import tracemalloc
import zipfile

import pytest

from privacy_cost.tables import Aggregation, TableError, aggregate_file
from privacy_cost.tables.formats import archives as containers
from privacy_cost.tables.formats.files import TableFile

COLUMNS = Aggregation(group="g", prediction="p", metric="selection_rate", keyed_by="true_group")
MEBIBYTE = 2**20


@pytest.mark.parametrize("before", ["", "g,p\na,1\n"])
def test_a_long_line(tmp_path, before):
    (tmp_path / "table.csv").write_text(before + "x" * 20_000_000)
    with pytest.raises(TableError, match="longer than the limit"):
        aggregate_file(tmp_path / "table.csv", COLUMNS)


@pytest.mark.parametrize("before", [b"", b"g,p\na,1\n"])
def test_a_line_of_two_gigabytes_in_an_archive(run, tmp_path, before):
    (path := tmp_path / "table.csv.gz").write_bytes(gzip.compress(before) + gzip.compress(b"x" * MEBIBYTE) * 2048)
    tracemalloc.start()
    with pytest.raises(TableError, match="longer than the limit"):
        aggregate_file(path, COLUMNS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * MEBIBYTE
    assert "larger than any request" in run("audit", path)[2]
    assert (
        "longer than the limit"
        in run("privatize", path, "--group=g", "--epsilon=1", "--domain=a", "--domain=b", "--out", tmp_path / "x.csv")[
            2
        ]
    )


@pytest.mark.parametrize("kind", ["gz", "bz2", "zip", "xlsx"])
def test_an_archive_that_expands_too_far(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(containers, "ALWAYS_UNPACKED_BYTES", 2 * MEBIBYTE)
    path, rows = tmp_path / f"table.{kind}", b"g,p\n" + b"a,1\n" * MEBIBYTE
    if kind in ("gz", "bz2"):
        path.write_bytes((gzip if kind == "gz" else bz2).compress(rows))
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("[Content_Types].xml" if kind == "xlsx" else "table.csv", rows)
    with pytest.raises(TableError, match="expands past the limit"):
        aggregate_file(path, COLUMNS)


@pytest.mark.parametrize(
    "content", [b"g,pp\n" + b"a,1\n" * MEBIBYTE, b'{"g": "a", "pp": 1}\n' * 100_000], ids=["csv", "json"]
)
def test_a_wrong_column_is_named_before_an_archive_is_unpacked(tmp_path, monkeypatch, content):
    monkeypatch.delattr(TableFile, "unpacked")
    (tmp_path / "table.gz").write_bytes(gzip.compress(content))
    with pytest.raises(TableError, match="no column 'p'"):
        aggregate_file(tmp_path / "table.gz", COLUMNS)
