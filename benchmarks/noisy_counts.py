"""Audits and plans with noise on the counts."""

import itertools

import numpy as np

from privacy_cost.core import CentralNoise, Moments, Plan, Population, RandomizedResponse, Tolerance, VerdictPlan, audit

from .report import show
from .studies import coin, covers, draw

GRID = list(
    itertools.product((200, 10**3, 10**4, 10**5), (0.02, 0.1, 0.5), (1, 5, 20), ((0.3, 0.4), (0.1, 0.7), (0.02, 0.04)))
)


def audited(rng, rows, shares, rates, scale, draws, reference=0, **options):
    """The difference of two geometric draws has the discrete Laplace law."""
    exact, _ = draw(rng, rows, shares, coin(rates), np.eye(len(shares)), draws)
    stay = np.exp(-1 / scale)
    noise = np.subtract(*rng.geometric(1 - stay, (2, 2, *exact.g.shape)))
    sums = Moments.from_noisy_counts(exact.g + noise[0], exact.h - exact.g + noise[1], np.sqrt(2 * stay) / (1 - stay))
    return audit(RandomizedResponse(np.inf, len(shares)), sums, reference, **options)


def coverage(rng, rows, minority, scale, rates, draws, **options):
    found = audited(rng, rows, [1 - minority, minority], rates, scale, draws, **options)
    return covers(found.gaps, rates[1] - rates[0]).mean()


def false_passes(rng, rows, minority, scale, rates, draws):
    found = audited(rng, rows, [1 - minority, minority], rates, scale, draws)
    return (found.verdict(Tolerance(max_gap=0.999 * (rates[1] - rates[0]))).outcome == "pass").mean()


def false_fails(rng, rows, groups, scale, rate, draws):
    found = audited(rng, rows, np.ones(groups) / groups, [rate] * groups, scale, draws)
    return (found.verdict(Tolerance(max_gap=0)).outcome == "fail").mean()


def power_at_plan(rng, minority, rate, gap, epsilon, draws, reference=0):
    """In the direction that is harder to detect."""
    shares = [1 - minority, minority]
    rows = Plan(CentralNoise(epsilon, 2), Population.from_rate(shares, rate), reference).sample_size(gap).value
    apart = gap / (1 - minority) if reference == "overall" else gap
    truths = [rate + sign * apart * np.array([-minority, 1 - minority]) for sign in (1, -1)]
    found = [audited(rng, rows, shares, rates, 2 / epsilon, draws, reference) for rates in truths if rates.min() >= 0]
    return min(1 - covers(one.gaps, 0)[:, -1].mean() for one in found)


def verdict_at_plan(rng, shares, rate, tolerance, shortfall, epsilon, draws):
    people = Population.from_rate(shares, rate)
    plan = VerdictPlan(CentralNoise(epsilon, len(shares)), people, tolerance=tolerance)
    found = audited(rng, plan.sample_size(shortfall).value, shares, plan.rates(people, shortfall), 2 / epsilon, draws)
    return (found.verdict(tolerance).outcome == plan.target(shortfall)).mean()


def main(draws=10_000):
    rng = np.random.default_rng(0)
    covered = [coverage(rng, *cell, draws) for cell in GRID]
    show("Noisy counts: worst coverage", min(covered), str(GRID[np.argmin(covered)]), at_least=0.93)
    show("  most false passes", max(false_passes(rng, *cell, draws) for cell in GRID), at_most=0.035)
    cells = itertools.product((1000, 10**4, 10**5), (2, 6, 20), (1, 5, 20), (0.02, 0.3))
    show("  most fails of a fair model", max(false_fails(rng, *cell, draws // 4) for cell in cells), at_most=0.06)
    cells = list(itertools.product((0.02, 0.2, 0.5), (0.1, 0.31, 0.5), (0.02, 0.05, 0.1), (0.02, 0.1, 0.4, 1, 2)))
    powers = [power_at_plan(rng, *cell, draws) for cell in cells]
    show("  lowest power at plan", min(powers), str(cells[np.argmin(powers)]), at_least=0.77)
    show("  highest", max(powers), str(cells[np.argmax(powers)]), at_most=0.83)
    print(f"  {np.mean(np.abs(np.array(powers) - 0.8) <= 0.03):.0%} of {len(cells)} cells are within 3 points")
    cells = itertools.product(((0.8, 0.2), (0.5, 0.3, 0.2)), (0.15, 0.5), [Tolerance(0.05)], (0, 0.1), (0.02, 0.1, 1))
    verdicts = [verdict_at_plan(rng, *cell, draws) for cell in cells]
    show("  planned verdicts: lowest", min(verdicts), f"highest {max(verdicts):.3f}", at_least=0.77)


if __name__ == "__main__":
    main()
