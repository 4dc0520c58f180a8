"""Simulated studies with known true rates, many draws at once.

A study's table of (report, outcome) counts is multinomial, so drawing it is the same as drawing its rows.
"""

import itertools
from dataclasses import dataclass

import numpy as np
import scipy.stats

from privacy_cost.core import Moments, Population, RandomizedResponse, Study, Tolerance, VerdictPlan, audit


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
    clustered: bool = False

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


def rare_claims(means):
    """An exponential loss with a mean of 1 for these parts of the rows, and no loss for the rest."""
    claim, means = skewed_loss([1.0]), np.asarray(means, float)[:, None]
    chances = np.hstack([1 - means, means * claim.chances])
    return Outcomes(np.append(0, claim.g / claim.rates), np.ones(25), chances, False)


def squared_errors(means):
    """Squares of scaled t₅ errors with these means, on 60 values that keep each bin's mean."""
    means = np.asarray(means, float)
    edges = np.append(0, np.geomspace(means.min() / 100, means.max() * 1e5, 60))
    scaled = np.minimum(edges / (0.6 * means[:, None]), 1e12)
    chances = np.diff(scipy.stats.f(1, 5).cdf(scaled))
    # x times F(1, 5)'s density is 5/3 times that of 5 × F(3, 3).
    sums = np.diff(scipy.stats.f(3, 3).cdf(scaled / 5)) * means[:, None]
    return Outcomes(sums.sum(axis=0) / chances.sum(axis=0), np.ones(60), chances / chances.sum(axis=1)[:, None], False)


def repeated_rows(rates, rows=5, correlation=0.8):
    """People with several 0/1 rows each, by a beta-binomial law."""
    rates, size = np.asarray(rates, float)[:, None], 1 / correlation - 1
    events = np.arange(rows + 1.0)
    chances = scipy.stats.betabinom(rows, rates * size, (1 - rates) * size).pmf(events)
    return Outcomes(events, np.full(rows + 1, float(rows)), chances, True, True)


def draw(rng, rows, shares, outcomes, matrix, draws, answering=1.0):
    """Sums per report, and those of the people with no report. `answering` is by group and outcome."""
    people = np.asarray(shares)[:, None] * outcomes.chances
    cells = np.vstack([matrix.T @ (people * answering), (people * (1 - np.asarray(answering))).sum(axis=0)])
    counts = rng.multinomial(rows, cells.ravel() / cells.sum(), draws).reshape(draws, *cells.shape).astype(float)
    g, h = outcomes.g, outcomes.h
    sums = Moments(
        *(counts @ term for term in (np.ones_like(g), g, h, g * g, h * h, g * h)),
        outcomes.binary,
        g.min() >= 0,
        outcomes.clustered,
    )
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
    outcomes = {"real-valued": skewed_loss, "weighted": weighted_coin, "persons": repeated_rows}.get(kind, coin)(rates)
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


FALSE_PASS_OUTCOMES = {
    "0/1": (coin, (0.02, 0.3)),
    "weighted": (weighted_coin, (0.02, 0.3)),
    "rare claims": (rare_claims, (0.01, 0.05)),
    "squared t₅": (squared_errors, (1.0,)),
}


def false_passes(rng, kind, rule, groups, rows, minority, base, factor, epsilon, draws):
    """The last group has `factor` times the others' rate, and the tolerance is a hair tighter than that truth."""
    shares = np.append(np.full(groups - 1, 1.0), minority * (groups - 1))
    outcomes = FALSE_PASS_OUTCOMES[kind][0]([base] * (groups - 1) + [base * factor])
    low, high = outcomes.rates.min(), outcomes.rates.max()
    tolerance = Tolerance(max_gap=0.999 * (high - low)) if rule == "gap" else Tolerance(min_ratio=1.001 * low / high)
    return (
        audited(rng, rows, shares / shares.sum(), outcomes, epsilon, draws).verdict(tolerance).outcome == "pass"
    ).mean()


def power_at_plan(rng, shares, rate, gap, epsilon, draws, power=0.8, reference=0):
    """The audit's power for the last group's gap at the planned size; None if the gap is impossible."""
    shares = np.asarray(shares)
    rates, pair = np.full(len(shares), rate), shares[0] + shares[-1]
    rates[0], rates[-1] = rate - gap * shares[-1] / pair, rate + gap * shares[0] / pair
    if reference == "overall":
        rates = np.append(np.full(len(shares) - 1, rate - gap * shares[-1] / (1 - shares[-1])), rate + gap)
    if rates.min() < 0 or rates.max() > 1:
        return None
    study = Study(RandomizedResponse(epsilon, len(shares)), Population.from_rate(shares, rate), reference)
    rows = int(np.ceil(study.rows_needed(abs(gap), power)[-1]))
    return (
        1 - covers(audited(rng, rows, shares, coin(rates), epsilon, draws, reference=reference).gaps, 0)[:, -1].mean()
    )


def verdict_at_plan(rng, shares, rate, tolerance, shortfall, epsilon, draws, reference=0):
    """How often an audit of the planned size gives the planned verdict, and that size."""
    people, mechanism = Population.from_rate(shares, rate), RandomizedResponse(epsilon, len(shares))
    plan = VerdictPlan(mechanism, people, reference, tolerance=tolerance, relative=tolerance.min_ratio is not None)
    rows = plan.sample_size(shortfall).value
    found = audited(rng, rows, shares, coin(plan.rates(people, shortfall)), epsilon, draws, reference=reference)
    return (found.verdict(tolerance).outcome == plan.target(shortfall)).mean(), rows


VERDICT_GRID = list(
    itertools.product(
        ((0.8, 0.2), (0.5, 0.5), (0.97, 0.03), (0.58, 0.19, 0.12, 0.06, 0.04, 0.01), (1 / 6,) * 6),
        (0.15, 0.3, 0.6),
        [(Tolerance(max_gap=0.05), truth) for truth in (0, 0.02, 0.08, 0.12)]
        + [(Tolerance(min_ratio=0.8), truth) for truth in (0, 0.1, 0.25, 0.4)],
        (1, 3, np.inf),
    )
)


def impact_ratio_coverage(rng, rows, shares, rates, epsilon, draws):
    """Of the worst group."""
    found = audited(rng, rows, shares, coin(rates), epsilon, draws, reference="highest")
    return covers(found.ratios, np.divide(rates, max(rates))).mean(axis=0).min()
