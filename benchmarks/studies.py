"""Simulated studies with known true rates, many draws at once.

A study's table of (report, outcome) counts is multinomial, so drawing it is the same as drawing its rows.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from privacy_cost.core import Moments, Population, RandomizedResponse, Study, Tolerance, audit


def randomized_response_matrix(epsilon, groups):
    matrix = np.where(np.eye(groups), 1.0, np.exp(-epsilon))
    return matrix / matrix.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Outcomes:
    """The (g, h) that a row can have, and each group's chance of each."""

    g: np.ndarray
    h: np.ndarray
    chances: np.ndarray
    binary: bool

    @property
    def rates(self):
        return (self.chances @ self.g) / (self.chances @ self.h)


def coin(rates):
    rates = np.asarray(rates, float)
    return Outcomes(np.array([1.0, 0.0]), np.ones(2), np.column_stack([rates, 1 - rates]), True)


def weighted_coin(rates):
    """Sample weights of 0.5, 1, 2 and 5, independent of the outcome."""
    weights, chances = np.array([0.5, 1, 2, 5]), np.array([0.4, 0.3, 0.2, 0.1])
    return Outcomes(np.kron([1, 0], weights), np.tile(weights, 2), np.kron(coin(rates).chances, chances), True)


def skewed_loss(means):
    """An exponential loss with about these means, on 24 values."""
    means = np.asarray(means, float)
    values = np.geomspace(means.min() / 20, means.max() * 8, 24)
    density = values * np.exp(-values / means[:, None])
    return Outcomes(values, np.ones(24), density / density.sum(axis=1, keepdims=True), False)


def draw(rng, rows, shares, outcomes, matrix, draws, answering=1.0):
    """Sums per report, and those of the people with no report. `answering` is by group and outcome."""
    people = np.asarray(shares)[:, None] * outcomes.chances
    cells = np.vstack([matrix.T @ (people * answering), (people * (1 - np.asarray(answering))).sum(axis=0)])
    counts = rng.multinomial(rows, cells.ravel() / cells.sum(), draws).reshape(draws, *cells.shape).astype(float)
    g, h = outcomes.g, outcomes.h
    sums = Moments(*(counts @ term for term in (np.ones_like(g), g, h, g * g, h * h, g * h)), outcomes.binary)
    return sums.map(lambda values: values[:, :-1]), sums.map(lambda values: values[:, -1:])


def audited(rng, rows, shares, outcomes, epsilon, draws, answering=1.0, reference=0, **options):
    reported, silent = draw(
        rng, rows, shares, outcomes, randomized_response_matrix(epsilon, len(shares)), draws, answering
    )
    return audit(RandomizedResponse(epsilon, len(shares)), reported, reference, unreported=silent, **options)


def covers(interval, truth):
    return (interval.low <= truth) & (truth <= interval.high)


GRID = list(
    itertools.product(
        (200, 10**3, 10**4, 10**5), (0.02, 0.1, 0.5), (0.5, 1, 3, 20), ((0.3, 0.4), (0.1, 0.7), (0.02, 0.04))
    )
)


def coverage(rng, rows, minority, epsilon, rates, draws, kind="gap"):
    """One cell's coverage (of its worst gap), and how often the data could not tell."""
    shares, answering, reference = np.array([1 - minority, minority]), 1.0, 0
    if kind == "six groups":
        shares, rates = np.append(1 - minority, minority * np.array([19, 12, 6, 4, 1]) / 42), np.resize(rates, 6)
    if kind == "missing":
        answering = np.array([[0.9], [0.6]])
    outcomes = {"real-valued": skewed_loss, "weighted": weighted_coin}.get(kind, coin)(rates)
    truth = outcomes.rates[1:] - outcomes.rates[0]
    if kind == "overall":
        reference, truth = "overall", outcomes.rates - shares @ outcomes.rates
    found = audited(rng, rows, shares, outcomes, epsilon, draws, answering, reference)
    covered = covers(found.ratios, rates[1] / rates[0]) if kind == "ratio" else covers(found.gaps, truth)
    return covered.mean(axis=0).min(), 1 - found.gaps.known.mean()


def false_alarms(rng, rows, shares, outcomes, epsilon, draws):
    """For a fair model: how often the equality test fires, and the verdict at a tolerance of zero."""
    found = audited(rng, rows, shares, outcomes, epsilon, draws)
    return (found.equality_test.p_value < 0.05).mean(), (found.verdict(Tolerance(max_gap=0)).outcome == "fail").mean()


def power_at_plan(rng, shares, rate, gap, epsilon, draws, power=0.8):
    """The audit's power for the last group's gap at the planned size; None if the gap is impossible."""
    shares = np.asarray(shares)
    rates, pair = np.full(len(shares), rate), shares[0] + shares[-1]
    rates[0], rates[-1] = rate - gap * shares[-1] / pair, rate + gap * shares[0] / pair
    if rates.min() < 0 or rates.max() > 1:
        return None
    study = Study(RandomizedResponse(epsilon, len(shares)), Population.from_rate(shares, rate), rate=rate)
    rows = int(np.ceil(study.rows_needed(abs(gap), power)[-1]))
    return 1 - covers(audited(rng, rows, shares, coin(rates), epsilon, draws).gaps, 0)[:, -1].mean()
