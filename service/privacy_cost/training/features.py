"""What the learners read off the features themselves: whether one holds the report, and a hash of each row."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import _safe_indexing

from ..core.numerics.arrays import Array, sums_before
from .errors import TrainingError
from .reports import Reports

_MOST_ROWS = 100_000
_MOST_SPARSE_COLUMNS = 300
_BINS = 32
_FALSE_REFUSALS = 0.005


def is_sparse(X: Any) -> bool:
    return sparse.issparse(X)


def refuse_the_report(X: Any, given: Any, reports: Reports) -> None:
    """A model that reads the report can look fair and be far from it.

    If a report depends on the true group alone, then the sum of Ŵ_a over any range of a feature estimates a number of
    people, however well the feature predicts the group. So a sum that is below 0 beyond chance gives the report away.
    """
    names = getattr(given, "columns", [getattr(given, "name", None)])
    for name in names:
        if isinstance(name, str) and name in getattr(X, "columns", ()):
            raise _holds_the_report(f"the column {name!r}")
    if reports.source.mechanism.noiseless:
        return
    rows = np.arange(0, len(reports.codes), math.ceil(len(reports.codes) / _MOST_ROWS))
    rows = rows[reports.answered[rows]]
    weights = reports.weights()[rows]
    noise = reports.weighted().noise
    variances = np.where(np.eye(len(noise), dtype=bool), 0, noise).max(axis=-1)
    columns = list(_columns(_safe_indexing(X, rows)))
    tests = len(columns) * weights.shape[1] * _BINS**2 / 2
    for name, values in columns:
        if _surprise(_bins(values), weights, variances) > math.log(tests / _FALSE_REFUSALS):
            raise _holds_the_report(name)


def _holds_the_report(name: str) -> TrainingError:
    return TrainingError(
        "In X, {name} holds the report. A model that reads it can look fair and be far from it, so drop it. If it does"
        " not, then the reports did not come through this mechanism.",
        name=name,
    )


def _columns(X: Any) -> Iterator[tuple[str, Array]]:
    if is_sparse(X):
        by_column = sparse.csc_array(X)
        fullest = np.argsort(-np.diff(by_column.indptr), kind="stable")[:_MOST_SPARSE_COLUMNS]
        yield from ((f"column {at} (from 0)", by_column[:, [at]].toarray()[:, 0]) for at in sorted(fullest))
        return
    for name, values in _as_frame(X).items():
        yield f"the column {name!r}" if isinstance(name, str) else f"column {name} (from 0)", values.to_numpy()


def _as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "columns"):
        return pd.DataFrame({name: np.asarray(X[name]) for name in X.columns})
    values = np.asarray(X, dtype=object if isinstance(X, list) else None)
    return pd.DataFrame(values.reshape(len(values), -1)).infer_objects()


def _bins(values: Array) -> Array:
    """Numbers by their quantiles, and anything else by its commonest values."""
    if values.dtype.kind not in "biuf":
        codes, _ = pd.factorize(values.astype(str))
        ranks = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
        return np.asarray(np.minimum(ranks[codes], _BINS))
    ordered = np.sort(values)
    edges = np.unique(ordered)
    if len(edges) > _BINS:
        edges = np.unique(ordered[:: math.ceil(len(ordered) / _BINS)])
    return np.asarray(np.searchsorted(edges, values, side="right"))


def _surprise(bins: Array, weights: Array, variances: Array) -> float:
    """Minus the logarithm of Bernstein's bound on the chance of the most negative sum over neighbouring bins."""
    by_bin = np.column_stack([np.bincount(bins), *(np.bincount(bins, column) for column in weights.T)])
    running = sums_before(by_bin, 0)
    starts, stops = np.triu_indices(len(running), 1)
    ranges = running[stops] - running[starts]
    shortfalls = (-ranges[:, 1:]).clip(0)
    spreads = ranges[:, :1] * variances + shortfalls * np.abs(weights.min(axis=0)) / 3
    return float((shortfalls**2 / np.maximum(2 * spreads, 1e-300)).max())


def row_hashes(X: Any) -> Array:
    """They depend on a row's values alone, and not on its batch, its container or the types of its numbers."""
    if is_sparse(X):
        entries = sparse.coo_array(sparse.csr_array(X))
        hashes = np.zeros(X.shape[0], np.uint64)
        np.add.at(hashes, entries.row, _cell_hashes(_bits(entries.data), entries.col))
        return hashes
    frame = _as_frame(X)
    hashes = np.zeros(len(frame), np.uint64)
    for position, (_, values) in enumerate(frame.items()):
        hashes += _cell_hashes(_column_bits(values), np.array([position]))
    return hashes


def uniform_draws(hashes: Array, seed: int) -> Array:
    """One from 0 to 1 for each row (Cotter, Gupta and Narasimhan, 2019)."""
    return np.asarray(pd.util.hash_array(hashes ^ pd.util.hash_array(np.array([seed + 1], np.uint64))) / 2.0**64)


def _column_bits(values: pd.Series) -> Array:
    if pd.api.types.is_numeric_dtype(values):
        return _bits(values.to_numpy(float, na_value=np.nan))
    cells = values.astype(object)
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    is_text = np.isnan(numbers) & cells.notna().to_numpy()
    return np.where(is_text, pd.util.hash_array(cells.map(str).to_numpy(object)), _bits(numbers))


def _bits(numbers: Array) -> Array:
    """In single precision, so that a float32 copy of a row is the same row."""
    with np.errstate(over="ignore"):
        single = np.where(np.isnan(numbers), np.nan, numbers).astype(np.float32) + np.float32(0)
    return single.view(np.uint32).astype(np.uint64)


def _cell_hashes(bits: Array, columns: Array) -> Array:
    """A zero adds nothing, so a sparse row has the hash of its dense form."""
    hashes = pd.util.hash_array(bits ^ pd.util.hash_array(columns.astype(np.uint64) + np.uint64(1)))
    return np.where(bits == 0, np.uint64(0), hashes)
