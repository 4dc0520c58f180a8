"""Gaps adjusted for numeric controls: their coverage, false passes and false fails, and their speed."""

import itertools
import math
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit

import privacy_cost
from privacy_cost import core
from privacy_cost.core.auditing.pipeline import Pipeline
from privacy_cost.core.auditing.spec import AuditSpec
from privacy_cost.definitions.controls import terms

from .report import show, side_by_side

NAMES, SHARES = ["a", "b", "c"], (0.65, 0.25, 0.1)
CONTROLS = ("score", "ltv", "dti")


def denial(rng, x, branch, shift):
    """Squeezed into (0.1, 0.9), so that the same gap can be added to everyone's chance."""
    return 1.0 * (rng.random(len(x)) < 0.1 + 0.8 * expit(-1 - x @ (1, 0.5, 0.4) + branch) + shift)


def price(rng, x, branch, shift):
    steps = sum(0.125 * np.digitize(-x[:, at], (-1, -0.5, 0, 0.5, 1, 1.5)) for at in range(3))
    return 6 + steps + 0.2 * branch + shift + rng.normal(0, 0.25, len(x))


def log_pay(rng, x, branch, shift):
    return (
        11
        + x @ (0.2, 0.1, 0.05)
        - 0.03 * x[:, 0] ** 2
        + 0.2 * branch
        + shift
        + rng.normal(0, 0.15, len(x)) * np.exp(0.2 * x[:, 0])
    )


OUTCOMES = {"denial": (denial, 0.09), "price": (price, 0.1), "log pay": (log_pay, 0.06)}
"""Each with a gap that serves as the tolerance."""


def design(x):
    return np.column_stack([x[:, list(term)].prod(axis=1) for term in terms(x.shape[1], linear=False)])


def sums_of(x, y, cells, cell_count, weights=None):
    """What the query gives, for each cell."""
    z, w = np.column_stack([design(x), y]), np.ones(len(y)) if weights is None else weights
    first, second = np.triu_indices(z.shape[1])

    def added(values):
        return np.bincount(cells, values, cell_count)

    products = [added(w * z[:, one] * z[:, other]) for one, other in zip(first, second, strict=True)]
    squared = (
        products
        if weights is None
        else [added(w * w * z[:, one] * z[:, other]) for one, other in zip(first, second, strict=True)]
    )
    six = (added(values) for values in (w**0, w * y, w, (w * y) ** 2, w * w, w * w * y))
    fourth = tuple(added(w**4 * y**power) for power in range(4, -1, -1))
    return core.Moments(
        *six, binary=bool(np.isin(y, (0, 1)).all()), fourth_powers=fourth, cross_products=(*products, *squared)
    )


def people(rng, outcome, rows, branches, gap, shares=SHARES):
    """Groups b and c have worse controls and other branches, and b's outcome is higher by `gap`."""
    group = rng.choice(3, rows, p=shares)
    x = rng.normal(size=(rows, 3)) @ [[1, 0.3, 0.2], [0, 1, 0.2], [0, 0, 1]] - np.outer(group > 0, (0.6, 0.3, 0.2))
    branch = np.minimum((rng.random(rows) ** (1 - 0.3 * (group > 0)) * branches).astype(int), branches - 1)
    y = outcome(rng, x, np.linspace(-0.5, 0.5, branches)[branch] * (branches > 1), gap * (group == 1))
    return group, x, branch, y


def adjusted(rng, outcome, rows, epsilon, branches, gap, weighted=False, unary=False, shares=SHARES):
    """One sample's audit, from sums without a tree."""
    group, x, branch, y = people(rng, outcome, rows, branches, gap, shares)
    mechanism = core.UnaryEncoding(epsilon, 3) if unary else core.RandomizedResponse(min(epsilon, 700), 3)
    drawn = mechanism.sample(group, rng.random)
    reports = [f"{bits:03b}" for bits in range(8)] if unary else NAMES
    cells = branch * len(reports) + (drawn @ (4, 2, 1) if unary else drawn)
    sums = sums_of(x, y, cells, branches * len(reports), rng.lognormal(0, 0.5, rows) if weighted else None)
    tally = core.Tally(
        {"report": reports * branches, "segment": np.repeat(range(branches), len(reports)).tolist()}, {None: sums}
    )
    spec = AuditSpec(reference="a", segments="adjust", controls=CONTROLS)
    return Pipeline(tally, core.Reporting(mechanism, NAMES), spec).findings().adjusted[None]


def error_rates(rng, name, rows, epsilon, branches, draws, **options):
    """The lesser coverage of the two gaps, passes when one is at the tolerance, and fails of a fair model at 0."""
    outcome, gap = OUTCOMES[name]
    covered, passes, fails = [], [], []
    for _ in range(draws):
        unfair, fair = (adjusted(rng, outcome, rows, epsilon, branches, one, **options) for one in (gap, 0))
        covered += [
            (one.gaps.low <= truth) & (truth <= one.gaps.high) for one, truth in ((unfair, (gap, 0)), (fair, (0, 0)))
        ]
        passes.append(unfair.verdict(core.Tolerance(gap)).outcome == "pass")
        fails.append(fair.verdict(core.Tolerance(0)).outcome == "fail")
    return np.mean(covered, axis=0).min(), np.mean(passes), np.mean(fails)


def accuracy(draws=400):
    rng = np.random.default_rng(0)
    grid = [(*cell, {}) for cell in itertools.product(OUTCOMES, [3000], (np.inf, 3, 1.5), (1, 200))]
    grid += [(name, 20_000, epsilon, 1, {}) for name in OUTCOMES for epsilon in (np.inf, 1.5)]
    grid += [(name, 3000, 3, 200, {option: True}) for name in ("denial", "log pay") for option in ("weighted", "unary")]
    for name, rows, epsilon, branches, options in grid:
        coverage, passes, fails = error_rates(rng, name, rows, epsilon, branches, draws, **options)
        title = f"{name}, {rows:,} rows, ε = {epsilon:g}, {branches} branches {' '.join(options)}"
        show(title, coverage, f"false passes {passes:.1%}; a fair model fails {fails:.1%}", at_least=0.93)


def with_a_tree(draws=300):
    """From the table itself. The widths are against those of as many samples without a tree."""
    rng = np.random.default_rng(0)
    settings = [(3000, math.inf), (3000, 3), (3000, 1.5), (20_000, math.inf)]
    for (rows, epsilon), (name, (outcome, gap)) in itertools.product(settings, OUTCOMES.items()):
        limits = [limits_with_a_tree(rng, outcome, rows, epsilon, gap) for _ in range(draws)]
        low, high = np.moveaxis(limits, -1, 0)
        plain = [adjusted(rng, outcome, rows, epsilon, 1, gap).gaps for _ in range(draws)]
        width = np.mean(high - low) / np.mean([gaps.high - gaps.low for gaps in plain])
        coverage = np.mean((low <= (gap, 0)) & ((gap, 0) <= high))
        show(f"{name}, {rows:,} rows, ε = {epsilon}, with a tree", coverage, f"{width:.3f} as wide", at_least=0.93)


def limits_with_a_tree(rng, outcome, rows, epsilon, gap):
    group, x, _, y = people(rng, outcome, rows, 1, gap)
    reports = np.array(NAMES)[core.RandomizedResponse(epsilon, 3).sample(group, rng.random)]
    table = pd.DataFrame(x, columns=CONTROLS).assign(race=reports, y=y)
    noise = {"keyed_by": "true_group"} if epsilon == math.inf else {"epsilon": epsilon, "domain": NAMES}
    answer = privacy_cost.audit(table, group="race", value="y", control=CONTROLS, reference="a", **noise)
    gaps = {gap.group: gap for gap in answer.adjusted_gaps}
    return [(gaps[name].low, gaps[name].high) for name in NAMES[1:]]


def loans(rows):
    uniform = ", ".join(
        f"{start} + (hash(i, {at}) % 1000) / {scale} AS {name}"
        for at, (name, start, scale) in enumerate(zip(CONTROLS, (550, 50, 15), (4, 20, 30), strict=True))
    )
    race = "['a', 'a', 'b', 'c'][(hash(i) % 4)::INT + 1]"
    return f"SELECT {race} AS race, {uniform}, 6 + (hash(i, 9) % 200) / 100 AS apr FROM range({rows}) t(i)"


def speed():
    from .table_speed import peak_memory_mib

    frame = duckdb.sql(loans(10**6)).df()

    def regression():
        x = frame[list(CONTROLS)].to_numpy()
        return (
            sm.OLS(frame.apr, np.column_stack([design(x), frame.race == "b", frame.race == "c"]))
            .fit(cov_type="HC1")
            .bse
        )

    ours, theirs = side_by_side(
        partial(privacy_cost.audit, frame, group="race", value="apr", control=CONTROLS, keyed_by="true_group"),
        regression,
        rounds=3,
    )
    show("A million rows in pandas: statsmodels / ours", theirs / ours, f"{theirs:.2f} s and {ours:.2f} s", at_least=1)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{rows}.parquet" for rows in (10**3, 10**7, 3 * 10**7)]
        flags = ["--group=race", "--value=apr", "--keyed-by=true_group", *(f"--control={name}" for name in CONTROLS)]
        for path in paths:
            duckdb.sql(loans(int(path.stem))).write_parquet(str(path))
        tiny, large, larger = ([sys.executable, "-m", "privacy_cost", "audit", str(path), *flags] for path in paths)
        factors = [*([f"{CONTROLS[at]}::DOUBLE" for at in term] for term in terms(3, linear=False)), ["apr"]]
        products = {
            " * ".join(sorted(one + other)) or "1" for one, other in itertools.combinations_with_replacement(factors, 2)
        }
        query = f"SELECT race, {', '.join(f'sum({one})' for one in products)} FROM read_parquet(?) GROUP BY race"
        ours, start_up, bare = side_by_side(
            *(partial(subprocess.run, one, check=True, capture_output=True) for one in (large, tiny)),
            lambda: duckdb.connect().execute(query, [str(paths[1])]).fetchall(),
            rounds=3,
        )
        show(
            "10 million rows / (bare query + start-up)",
            ours / (bare + start_up),
            f"{ours:.2f} s; {bare:.2f} s + {start_up:.2f} s",
            at_most=2,
        )
        first, second = peak_memory_mib(large), peak_memory_mib(larger)
        show(
            "Peak memory at 30 million / at 10 million",
            second / first,
            f"{second:.0f} and {first:.0f} MiB",
            at_most=1.25,
        )


if __name__ == "__main__":
    for measure in (accuracy, with_a_tree, speed):
        if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
            measure()
