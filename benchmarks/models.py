"""Choosing among models and gating a new one: false passes, coverage and speed."""

import itertools
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from privacy_cost import core
from tests.support import NONE, ask, randomized

from .report import show, side_by_side

NAMES = ["a", "b"]
# Each group's rate under the old model and under the new one.
CHANGES = {
    "no gap, and none after": ((0.3, 0.3), (0.3, 0.3)),
    "no gap, then one": ((0.3, 0.3), (0.3, 0.27)),
    "a small gap grows": ((0.3, 0.29), (0.3, 0.26)),
    "a large gap grows": ((0.4, 0.2), (0.42, 0.19)),
    "the sign changes": ((0.3, 0.25), (0.25, 0.33)),
    "a large gap closes": ((0.4, 0.2), (0.3, 0.3)),
    "a rare outcome's gap grows": ((0.03, 0.02), (0.03, 0.005)),
}


def _setting(epsilon, share):
    """The mechanism, and the chance of each true group with each report."""
    if not np.isfinite(epsilon):
        return NONE, np.diag([1 - share, share])
    return randomized(epsilon, NAMES), np.array([[1 - share], [share]]) * core.RandomizedResponse(
        epsilon, 2
    ).square_matrix()


def _population(rows, **fields):
    groups = [{"name": name, **row} for name, row in zip(NAMES, rows, strict=True)]
    return {
        "type": "model_counts",
        "keyed_by": "reported_group",
        "metric": "selection_rate",
        "groups": groups,
        **fields,
    }


def slightly_unfair(rng, rows, epsilon, candidates=50):
    """Independent candidates are the hardest case, since each has a chance of its own to pass."""
    mechanism, chances = _setting(epsilon, 0.3)
    people = rng.multinomial(rows, chances.ravel()).reshape(2, 2)
    predicted = rng.binomial(people, [[0.35], [0.299]], (candidates, 2, 2)).sum(axis=1)
    groups = [{"count": int(people[:, at].sum()), "predicted": predicted[:, at].tolist()} for at in range(2)]
    return {
        "mechanism": mechanism,
        "population": _population(groups, models=[*map(str, range(candidates))]),
        "max_gap": 0.05,
    }


def challenger(rng, old, new, rows, epsilon, share=0.2, agreement=0.9):
    """The two models agree on that share of the people on whom they could."""
    (mechanism, chances), old, new = _setting(epsilon, share), np.array(old), np.array(new)
    both = agreement * np.minimum(old, new) + (1 - agreement) * old * new
    joint = np.stack([both, new - both, old - both, 1 - old - new + both], axis=-1)
    counts = rng.multinomial(rows, (chances.T @ joint).ravel()).reshape(2, 4).tolist()
    groups = [
        {"count": a + b + c + d, "predicted": [a + c, a + b], "predicted_by_both": [a + c, a]} for a, b, c, d in counts
    ]
    return {"mechanism": mechanism, "population": _population(groups, models=["old", "new"], baseline="old")}


def gate_errors(rng, old, new, draws, **setting):
    """The coverage, and the passes of a limit that is just under the true widening."""
    truth = np.ptp(new) - np.ptp(old)
    found = [ask("models", **challenger(rng, old, new, **setting))["models"][0]["widening"] for _ in range(draws)]
    low, high = np.array([(one["low"], one["high"]) for one in found]).T
    return np.mean((low <= truth + 1e-12) & (truth - 1e-12 <= high)), np.mean(high < truth - 1e-12)


def _gate(job):
    seed, (change, rows, epsilon), draws = job
    return gate_errors(np.random.default_rng(seed), *CHANGES[change], draws, rows=rows, epsilon=epsilon)


def gate(draws=1000):
    cells = list(itertools.product(CHANGES, (2000, 200_000), (np.inf, 1)))
    with ProcessPoolExecutor() as pool:
        found = pool.map(_gate, [(seed, cell, draws) for seed, cell in enumerate(cells)])
        for cell, (coverage, passes) in zip(cells, found, strict=True):
            show(", ".join(map(str, cell)), coverage, f"false passes {passes:.1%}", at_least=0.94)


def selection(draws=1000):
    for rows, epsilon in ((20_000, np.inf), (100_000, 1)):
        rng = np.random.default_rng(0)
        selected = np.mean(
            [ask("models", **slightly_unfair(rng, rows, epsilon))["verdict"] == "pass" for _ in range(draws)]
        )
        show(f"One of 50 unfair candidates is selected, {rows}, {epsilon}", selected, at_most=0.035)


def speed(rows=1_000_000):
    import duckdb

    columns = [f"m{at}" for at in range(200)]
    values = ", ".join(f"CAST(random() < 0.3 AS INT) AS {name}" for name in ("label", *columns))
    sums = ", ".join(f"SUM({name}), SUM({name} * m0)" for name in columns)
    flags = ["--group=race", "--label=label", "--keyed-by=true_group", "--baseline=m0", "--max-gap=0.9"]

    def command(path, models):
        words = [Path(sys.executable).with_name("privacy-cost"), "models", path, *flags]
        return lambda: subprocess.run(
            [*words, *(f"--prediction={one}" for one in models)], capture_output=True, check=True
        )

    with tempfile.TemporaryDirectory() as folder:
        large, tiny = f"{folder}/large.parquet", f"{folder}/tiny.parquet"
        for path, size in ((large, rows), (tiny, 1000)):
            duckdb.sql(f"SELECT 'g' || (range % 4) AS race, {values} FROM range({size})").write_parquet(path)
        bare = f"SELECT race, label, COUNT(*), {sums} FROM '{large}' GROUP BY ALL"
        tasks = command(large, columns), lambda: duckdb.sql(bare).fetchall(), command(tiny, columns[:2])
        ours, query, start = side_by_side(*tasks, rounds=3)
    show(
        "200 candidates, over the query plus start-up",
        ours / (query + start),
        f"{ours:.1f}, {query:.1f}, {start:.1f} s",
        at_most=3,
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (selection, gate, speed)}
    for name in sys.argv[1:2] or parts:
        parts[name](*map(int, sys.argv[2:]))
