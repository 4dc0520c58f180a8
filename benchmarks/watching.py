"""Monitors over a year of looks, and audits of scores, with the truth known."""

import itertools
import sys

import numpy as np

from privacy_cost.core import Moments, Monitor, RandomizedResponse, Reporting, Scores, Tally, Tolerance

from .report import show
from .studies import coin, covers, draw, randomized_response_matrix, skewed_loss

SHARES = {2: (0.8, 0.2), 6: (0.5, 0.2, 0.1, 0.1, 0.05, 0.05)}


def source_of(epsilon, groups):
    return Reporting(RandomizedResponse(epsilon, groups), [f"g{at}" for at in range(groups)])


def watched(rng, rows, shares, epsilon, tolerance, *stages, horizon=1000):
    """Each stage is its number of periods and its outcomes."""
    matrix, source = randomized_response_matrix(epsilon, len(shares)), source_of(epsilon, len(shares))
    first, *later = (draw(rng, rows, shares, outcomes, matrix, days)[0].map(np.ravel) for days, outcomes in stages)
    for sums in later:
        first = first.followed_by(sums)
    periods = len(first.g) // len(shares)
    keys = {"report": [*source.groups] * periods, "period": np.repeat(range(periods), len(shares)).tolist()}
    return Monitor(Tally(keys, {None: first}), source, tolerance, horizon)


def errors(rng, rows, groups, epsilon, rule, runs, looks=365, rate=0.3, outcomes=coin):
    """How often a year has an alarm, and a pass, with half the groups exactly at the tolerance's edge.

    A pass just beyond the edge is no likelier than one on it.
    """
    tolerance, lower = {
        "zero": (Tolerance(max_gap=0), rate),
        "gap": (Tolerance(max_gap=rate / 6), rate * 5 / 6),
        "ratio": (Tolerance(min_ratio=0.8), 0.8 * rate),
    }[rule]
    truth = outcomes(np.resize([rate, lower], groups))
    years = [watched(rng, rows, SHARES[groups], epsilon, tolerance, (looks, truth), horizon=looks) for _ in range(runs)]
    return np.mean([year.alarm is not None for year in years]), np.mean(["pass" in year.verdicts for year in years])


def delay(rng, start, runs, horizon=1000):
    """The median days until a gap of 6 points rings at a tolerance of 2, counting the first day that it is there."""
    stages = [(start - 1, coin([0.3, 0.3]))] * (start > 1) + [(80, coin([0.312, 0.252]))]
    alarms = [
        watched(rng, 2000, SHARES[2], 2, Tolerance(max_gap=0.02), *stages, horizon=horizon).alarm for _ in range(runs)
    ]
    return np.median([alarm.at + 2 - start if alarm else np.inf for alarm in alarms])


def score_coverage(rng, chances, rows, epsilon, draws):
    """`chances` is indexed [group, score, label]. The worst coverage of the gaps against the first group."""
    groups, values, _ = chances.shape
    negatives, positives = np.moveaxis(chances / chances.sum(axis=1, keepdims=True), -1, 0)
    truth = (positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1)
    reported = np.tensordot(randomized_response_matrix(epsilon, groups).T, chances / chances.sum(), 1)
    source, covered = source_of(epsilon, groups), []
    keys = {"report": np.repeat(source.groups, values).tolist(), "score": [*range(values)] * groups}
    for counts in rng.multinomial(rows, reported.ravel(), draws).reshape(draws, -1, 2):
        tally = Tally(keys, {None: Moments.from_counts(counts[:, 1], counts.sum(axis=1))})
        covered.append(covers(Scores(tally, source, reference="g0").auc.gaps, truth[1:] - truth[0]))
    return np.mean(covered, axis=0).min()


def binormal(shares=(0.8, 0.2), separations=(1.2, 0.8), rate=0.3, values=600):
    """Normal scores on a grid so fine that it stands for a continuous one."""
    grid = np.linspace(-4, 7, values)
    density = np.exp(-0.5 * (grid[:, None] - np.outer(separations, [0, 1])[:, None, :]) ** 2)
    return density * np.outer(shares, [1 - rate, rate])[:, None, :]


def monitors(rng, runs=1000):
    for groups, rows in itertools.product((2, 6), (50, 2000)):
        cells = list(itertools.product((1, 2, np.inf), ("zero", "gap", "ratio")))
        found = np.array([errors(rng, rows, groups, *cell, runs) for cell in cells])
        for name, column in zip(("alarms", "passes"), found.T, strict=True):
            show(
                f"{groups} groups, {rows} rows: most false {name}",
                column.max(),
                str(cells[column.argmax()]),
                at_most=0.055,
            )
    show(
        "A rate of 0.02, 50 rows: false alarms", errors(rng, 50, 2, np.inf, "ratio", runs, rate=0.02)[0], at_most=0.055
    )
    show("A skewed loss, likewise", errors(rng, 50, 2, 2, "zero", runs, outcomes=skewed_loss)[0], at_most=0.055)
    for horizon in (365, 1000):
        show(f"Median delay from day 200, horizon {horizon}", delay(rng, 200, runs, horizon), at_most=20)
        show("  from the start", delay(rng, 1, runs, horizon), at_most=15)


def scores(rng, draws=2000):
    cells = list(itertools.product((300, 5000), (1, 2, np.inf), ((1.2, 0.8), (3, 2.5))))
    covered = [score_coverage(rng, binormal(separations=apart), rows, epsilon, draws) for rows, epsilon, apart in cells]
    show("A continuous score: worst coverage", min(covered), str(cells[np.argmin(covered)]), at_least=0.935)
    show("  the highest", max(covered), str(cells[np.argmax(covered)]))


if __name__ == "__main__":
    for part in (scores, monitors):
        part(np.random.default_rng(0), *map(int, sys.argv[1:]))
