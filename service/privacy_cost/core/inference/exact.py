"""Fisher's exact test, for tables without noise that expect too few events for χ²."""

import numpy as np
from scipy.special import betaincinv

from ..numerics.arrays import Array

SMALLEST_P = 1e-300
# With an expectation under 5, larger counts than this have a chance below the smallest double.
_LONGEST_SUPPORT = 400
_TABLES_AT_ONCE = 2000


def fisher_p_values(events: Array, rows: Array, all_events: Array, all_rows: Array) -> Array:
    """Two-sided, for a group's `events` out of `rows` within a table's totals. One of each table's four cells must
    have a small expectation."""
    # Turned so that the rarest cell is the one that is counted.
    other = 2 * rows > all_rows
    events = np.where(other, all_events - events, events)
    rows = np.where(other, all_rows - rows, rows)
    common = 2 * all_events > all_rows
    events = np.where(common, rows - events, events)
    all_events = np.where(common, all_rows - all_events, all_events)
    tables = np.array_split(np.stack([events, rows, all_events, all_rows]), 1 + len(events) // _TABLES_AT_ONCE, axis=1)
    return np.concatenate([_two_sided(*part[..., None]) for part in tables]).clip(SMALLEST_P, 1)


def _two_sided(events: Array, rows: Array, all_events: Array, all_rows: Array) -> Array:
    counts = np.arange(min(int(events.max(initial=0)) + 60, _LONGEST_SUPPORT))
    # Each chance comes from the one before; factorials would lose their digits in a large table.
    steps = (
        (all_events - counts).clip(0)
        * (rows - counts).clip(0)
        / ((counts + 1) * (all_rows - all_events - rows + counts + 1))
    )
    chances = np.concatenate([np.ones_like(rows), steps.cumprod(axis=1)], axis=1)
    seen = np.take_along_axis(chances, events.clip(0, len(counts)).astype(int), 1)
    p_values: Array = (chances * (chances <= seen * (1 + 1e-9))).sum(axis=1) / chances.sum(axis=1)
    return p_values


def exact_interval(events: float, rows: float, confidence: float) -> tuple[float, float]:
    """Clopper and Pearson's, for a plain proportion."""
    tail = (1 - confidence) / 2
    low = float(betaincinv(events, rows - events + 1, tail)) if events else 0.0
    return low, float(betaincinv(events + 1, rows - events, 1 - tail)) if events < rows else 1.0
