"""Coverage, false alarms and power on the full grids, and the risk-parity experiment against its theory.

Arguments choose among `MEASURES`.
"""

import itertools
import json
import sys

import numpy as np

from privacy_cost.operations.dispatch import respond
from privacy_cost.operations.limits import Limits

from . import segment_studies, studies
from .load import encoded
from .report import show
from .workloads import CENSUS_SHARES

DRAWS = 10_000


def coverage_table(rng):
    print("| Interval | Worst, n = 200 | Worst, n ≥ 1,000 | Mean | Could not tell |")
    small = np.array([cell[0] == 200 for cell in studies.GRID])
    for kind in ("gap", "ratio", "six groups", "missing", "overall", "weighted", "real-valued", "persons"):
        covered, unknown = np.array([studies.coverage(rng, *cell, DRAWS, kind) for cell in studies.GRID]).T
        figures = (covered[small].min(), covered[~small].min(), covered.mean(), unknown.mean())
        worst = studies.GRID[np.where(small, 1, covered).argmin()]
        print(f"| {kind} | " + " | ".join(f"{figure:.1%}" for figure in figures) + f" | worst at {worst}", flush=True)


def widths(rng):
    ratios = []
    for rows, minority, epsilon, rates in studies.GRID:
        if (rows, minority) == (10**5, 0.5):
            found = studies.audited(rng, rows, [0.5, 0.5], studies.coin(rates), epsilon, DRAWS)
            ratios.append(np.mean((found.gaps.high - found.gaps.low) / (2 * 1.959964 * found.gap_standard_errors)))
    show("Width / plain interval's, farthest from 1", max(ratios, key=lambda ratio: abs(ratio - 1)), at_most=1.05)


def false_alarms(rng):
    for groups in (2, 6, 20):
        for name, outcomes in (
            ("0/1", studies.coin),
            ("weighted", studies.weighted_coin),
            ("real-valued", studies.skewed_loss),
        ):
            cells = []
            for skew, rate, epsilon, events in itertools.product(
                (1, 20), (0.02, 0.3, 0.5), (0.5, 1, 3, 20), (5, 20, 200)
            ):
                shares = np.geomspace(skew, 1, groups) / np.geomspace(skew, 1, groups).sum()
                # The smallest sizes at which the audit gives no warning.
                least = {"0/1": events / rate, "weighted": 1.9 * events / rate, "real-valued": 6 * events}[name]
                rows = int(np.ceil(least / shares.min()))
                cells.append(
                    (
                        *studies.false_alarms(rng, rows, shares, outcomes([rate] * groups), epsilon, DRAWS),
                        skew,
                        rate,
                        epsilon,
                        events,
                    )
                )
            for column, what in enumerate(("equality test", "fail verdict")):
                worst = max(cells, key=lambda cell: cell[column])
                show(
                    f"False alarms, {groups} groups, {name}: {what}",
                    worst[column],
                    f"worst of {len(cells)}, at {worst[2:]}",
                    at_most=0.06,
                )


def false_passes(rng, draws=DRAWS // 2):
    """Each figure is the worst over the sizes, shares, rates and distances of the truth from fairness."""
    print("| Outcome | Rule | " + " | ".join(f"{k} groups, ε = {e}" for k in (2, 6, 20) for e in (np.inf, 2)))
    for (kind, (_, bases)), rule in itertools.product(studies.FALSE_PASS_OUTCOMES.items(), ("gap", "ratio")):
        figures = []
        for groups, epsilon in itertools.product((2, 6, 20), (np.inf, 2)):
            cells = itertools.product(
                (200, 2000, 50_000), (1 / 9, 1) if groups == 2 else (1 / 9,), bases, (1 / 3, 1.25, 3)
            )
            figures.append(
                max(
                    (
                        studies.false_passes(rng, kind, rule, groups, rows * (groups - 1), *cell, epsilon, draws),
                        rows,
                        *cell,
                    )
                    for rows, *cell in cells
                )
            )
        print(
            f"| {kind} | {rule} | " + " | ".join(f"{one[0]:.1%}" for one in figures),
            f"| at {max(figures)[1:]}",
            flush=True,
        )


def power(rng):
    for reference in (0, "overall"):
        power_against(rng, reference)


def power_against(rng, reference):
    populations = [(0.98, 0.02), (0.9, 0.1), (0.7, 0.3), (0.5, 0.5), CENSUS_SHARES]
    settings = itertools.product(
        populations, (0.01, 0.1, 0.31, 0.5), (0.1, 0.4, 0.9, 1.8, 4), (1, -1), (0.5, 1, 3, 6, np.inf)
    )
    reached = [
        (found, shares, rate, sign * size * rate, epsilon)
        for shares, rate, size, sign, epsilon in settings
        if (found := studies.power_at_plan(rng, shares, rate, sign * size * rate, epsilon, DRAWS, 0.8, reference))
        is not None
    ]
    show(
        f"Power at the planned size against {reference}, lowest of {len(reached)}",
        min(reached)[0],
        f"at {min(reached)[1:]}",
        at_least=0.78,
    )
    show("  median", np.median([cell[0] for cell in reached]))


def verdict_plans(rng):
    cells = [
        (*studies.verdict_at_plan(rng, shares, rate, *truth, epsilon, DRAWS), shares, rate, *truth, epsilon)
        for shares, rate, truth, epsilon in studies.VERDICT_GRID
    ]
    cells.sort(key=lambda cell: cell[0])
    show(f"The planned verdict, lowest of {len(cells)}", cells[0][0], f"at {cells[0][1:]}", at_least=0.77)
    show("  cells below 77%", sum(cell[0] < 0.77 for cell in cells))
    show("  median", cells[len(cells) // 2][0])
    show("  highest", cells[-1][0], at_most=0.88)


def impact_ratios(rng):
    rates = ((0.4, 0.3), (0.4, 0.4), (0.4,) * 6, (0.4, 0.4, 0.4, 0.3, 0.2, 0.39), (0.05, 0.05, 0.02))
    cells = itertools.product((1000, 10_000, 100_000), rates, (1, 3, np.inf))
    covered = [studies.impact_ratio_coverage(rng, n, np.ones(len(r)) / len(r), r, e, DRAWS) for n, r, e in cells]
    show(f"Impact ratios' coverage, worst of {len(covered)}", min(covered), at_least=0.935)


def segments(rng):
    print("| Segments × rows | ε | Gap | Ratio | Width | A fair model fails |")
    for (count, rows), epsilon in itertools.product(((6, 750), (200, 100), (1000, 20)), (np.inf, 2, 1)):
        parts = [segment_studies.adjusted_coverage(rng, count, rows, epsilon, DRAWS // 10) for _ in range(10)]
        fails = [segment_studies.false_fails(rng, count, rows, epsilon, DRAWS // 10)[1] for _ in range(10)]
        print(
            f"| {count} × {rows} | {epsilon} |", np.mean(parts, axis=0).round(3), round(np.mean(fails), 3), flush=True
        )
    cells = itertools.product((20, 100, 2000), (np.inf, 2, 1))
    worst = max(segment_studies.false_fails(rng, 50, rows, epsilon, DRAWS)[0] for rows, epsilon in cells)
    show("A fair model fails in any of 50 segments", worst, at_most=0.06)


def risk_parity():
    for share in (0.3, 0.5):
        request = {
            "share_0": share,
            "sample_size": 3000,
            "replicates": 2000,
            "gammas": [0.05, 0.1, 0.15, 0.2, 0.25, 0.3],
        }
        points = json.loads(respond("risk_parity", encoded(request), Limits()).body)["points"]
        show(
            f"Risk parity, share {share}: ARE's largest relative miss",
            max(abs(one["empirical_are"] / one["are"] - 1) for one in points),
            at_most=0.15,
        )
        misses = [abs(one["empirical_inflation_probability"] - one["inflation_probability"]) for one in points]
        show("  the inflation probability's largest miss", max(misses), at_most=0.04)


MEASURES = {
    one.__name__: one
    for one in (coverage_table, widths, false_alarms, false_passes, power, verdict_plans, impact_ratios, segments)
}

if __name__ == "__main__":
    if not sys.argv[1:]:
        risk_parity()
    for name in sys.argv[1:] or MEASURES:
        MEASURES[name](np.random.default_rng(0))
