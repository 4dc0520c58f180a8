"""A random table gives the same counts however it is saved, and no row is unaccounted for."""

import csv
import gzip
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest

from privacy_cost.tables import Aggregation, TableWarning, aggregate_file, aggregate_frame, files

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
        "g": ["Māori", "Asian, other", "O'Brien & co", "x y", None],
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
