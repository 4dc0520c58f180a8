"""A random table gives the same counts however it is saved, and no row is unaccounted for."""

import csv
import gzip
import json
import warnings
from collections import Counter

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

from privacy_cost.tables import Aggregation, TableWarning, aggregate_file, aggregate_frame, aggregation_sql, files

CELLS = {(1, 1): "tp", (0, 1): "fp", (1, 0): "fn", (0, 0): "tn"}
COLUMNS = Aggregation(
    group="g",
    keyed_by="reported_group",
    label="y",
    prediction="score",
    threshold=0.7,
    metric="precision",
    missing_outcome="",
)
FORMS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "European": lambda frame, path: frame.to_csv(
        path, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n"
    ),
    "UTF-16 tabs": lambda frame, path: frame.to_csv(path, sep="\t", encoding="utf-16", quoting=csv.QUOTE_ALL),
    "exponents": lambda frame, path: frame.to_csv(path, float_format="%.6e"),
    "twins": lambda frame, path: frame[[*frame, "score"]].to_csv(path),
    "gzip": lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv().encode())),
    "Windows-1252 with a title": lambda frame, path: path.write_bytes(
        b"Caf\xe9s, 2026\r\n\r\n" + frame.to_csv(sep="|").encode("cp1252")
    ),
    "JSON Lines": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "Parquet": lambda frame, path: frame.astype({"score": "float32"}).to_parquet(path),
    "Parquet folder": lambda frame, path: frame.to_parquet(path, partition_cols=["g"]),
    "workbook": lambda frame, path: frame.to_excel(path, engine="openpyxl", startrow=2),
}


def random_table(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(30, 200))
    columns = {
        "note": ['say "hi"', "a, b; c", "two\nlines", " x ", '5" nail'],
        "g": ["Français", "Asian, other", "O'Brien & co", "x y", None],
        "y": [0, 1, 0, 1, np.nan],
        "score": [0.1, 0.7, 0.69, 0.71, 1, np.nan],
    }
    return pd.DataFrame(
        {
            name: pd.Series(values).sample(size, replace=True, random_state=rng).to_numpy()
            for name, values in columns.items()
        }
    )


def assert_counts(frame, aggregate):
    expected = Counter()
    for _, group, label, score in frame.itertuples(index=False):
        cell = "omitted_rows" if pd.isna(label) or pd.isna(score) else CELLS[label, score >= 0.7]
        expected[None if pd.isna(group) else group, cell] += 1
    with warnings.catch_warnings(action="ignore", category=TableWarning):
        rows = aggregate()["groups"]
    counted = Counter({(row["name"], cell): count for row in rows for cell, count in row.items() if cell != "name"})
    assert (+counted, counted.total()) == (expected, len(frame))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("form", FORMS)
def test_files(tmp_path, monkeypatch, seed, form):
    frame, path = random_table(seed), tmp_path / "table.xlsx"
    if seed % 2:
        monkeypatch.setattr(files, "DIRECT_READ_BYTES", 0)
        frame = frame.replace("two\nlines", "one line")
    FORMS[form](frame, path)
    assert_counts(frame, lambda: aggregate_file(path, COLUMNS))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "convert", [pd.DataFrame.convert_dtypes, pl.from_pandas, lambda frame: frame.astype("category")]
)
def test_frames(seed, convert):
    frame = random_table(seed)
    assert_counts(frame, lambda: aggregate_frame(convert(frame), COLUMNS))


def counts_of(frame):
    """By pandas alone."""
    known = frame.dropna(subset=["y", "score"])
    cells = [CELLS[pair] for pair in zip(known.y, known.score >= 0.7, strict=True)]
    return (
        pd.crosstab(known.g.fillna("").to_numpy(), cells)
        .reindex(columns=[*CELLS.values()], fill_value=0)
        .rename_axis(index="g", columns=None)
    )


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["counts", "a query's result"])
@pytest.mark.parametrize("form", [form for form in FORMS if form not in ("twins", "exponents")])
def test_tables_of_counts_and_query_results(run, tmp_path, seed, kind, form):
    frame, path = random_table(seed), tmp_path / "table.xlsx"
    expected, flags = counts_of(frame), ["--keyed-by=reported_group", "--metric=precision"]
    table = expected.reset_index().replace("", None)
    if kind != "counts":
        table = duckdb.sql(aggregation_sql(COLUMNS, "frame")).df()
        flags += ["--group=g", "--label=y", "--prediction=score", "--threshold=0.7", "--missing-outcome="]
    if form.startswith("Parquet"):
        table.to_parquet(path, partition_cols=[table.columns[0]] if form == "Parquet folder" else None)
    else:
        FORMS[form](table, path)
    status, output, error = run("aggregate", path, *flags)
    assert status == 0, error
    counted = {row["name"] or "": {cell: row[cell] for cell in CELLS.values()} for row in json.loads(output)["groups"]}
    assert {name: cells for name, cells in counted.items() if any(cells.values())} == expected.to_dict("index")
