"""Audits with a proxy, and plans of whom to ask. PUBLIC_DATA names the folder of the two proxy tables.

Arguments choose among `MEASURES`. `against_ppi` needs ppi-python, which nothing else does.
"""

import itertools
import os
import sys
from pathlib import Path

import numpy as np

from privacy_cost.core import RandomizedResponse, audit_tally
from privacy_cost.core.planning.whom_to_ask import Allocation
from privacy_cost.core.sources.proxy import TwoPhase

from .proxy_studies import REAL, SELECTIVE, coverage, draw, from_file, gain, gaps, synthetic
from .report import show

DRAWS = 1000
NOISES = (np.inf, 3)
SYNTHETIC = {
    "useless": synthetic(0, calibrated=False),
    "middling": synthetic(0.5),
    "miscalibrated": synthetic(0.9, calibrated=False),
    "sharp": synthetic(0.95),
    "perfect": synthetic(1),
}


def real():
    return {name: from_file(Path(os.environ["PUBLIC_DATA"]) / file, outcome) for name, (file, outcome) in REAL.items()}


def intervals(rng):
    """Under `by_group_and_outcome`, people answer selectively; under `at_random`, they don't."""
    for assumption, answers in itertools.product(("at_random", "by_group_and_outcome"), (300, 3000)):
        cells = []
        for (name, people), epsilon in itertools.product((real() | SYNTHETIC).items(), NOISES):
            answering = 0.05 if assumption == "at_random" else SELECTIVE[:, : len(people.groups)] / 6
            found = gaps(rng, people, 20 * answers, answering, epsilon, assumption, DRAWS)
            cells.append((coverage(people, found), found[3].mean(), np.isnan(found[0]).mean(), name, epsilon))
        show(f"{assumption}, {answers} answers: worst coverage", min(cells)[0], str(min(cells)[3:]), at_least=0.93)
        show("  most false passes", max(cell[1] for cell in cells), at_most=0.035)
        show(
            "  could not tell", np.mean([cell[2] for cell in cells]), str([round(float(cell[2]), 2) for cell in cells])
        )


def useless_width(rng):
    for epsilon in NOISES:
        ours, plain = (gaps(rng, SYNTHETIC["useless"], 6000, 0.05, epsilon, one, DRAWS) for one in ("at_random", None))
        show(
            f"A useless proxy's width / no proxy's, ε = {epsilon}",
            np.mean(ours[2] - ours[1]) / np.mean(plain[2] - plain[1]),
            at_most=1.05,
        )


def selective(rng):
    people = real()["COMPAS, false positive rate"]
    for epsilon, assumption in itertools.product(NOISES, ("by_group_and_outcome", None)):
        found = gaps(rng, people, 40_000, SELECTIVE, epsilon, assumption, 500)
        show(
            f"Bias in points, {assumption or 'by_group'}, ε = {epsilon}",
            100 * (np.nanmean(found[0]) - people.gap),
            f"coverage {coverage(people, found):.3f}",
        )


def gains(rng):
    for (name, people), epsilon in itertools.product((real() | SYNTHETIC).items(), NOISES):
        measured, planned = gain(rng, people, epsilon, DRAWS)
        show(f"Gain, {name}, ε = {epsilon}", measured, f"the plan says {planned:.2f}", at_least=0.95)


def planned_sample(rng):
    """Warfarin's proxy is too sure of itself, so a plan made from it asks too few where it is wrong."""
    people = real()["Warfarin"]
    for rows in (5000, 50_000):
        plan = Allocation(
            RandomizedResponse(np.inf, len(people.groups)), rows * people.chances.sum(axis=-1), people.proxies
        )
        found = gaps(rng, people, rows, 1, np.inf, "at_random", 2 * DRAWS, plan.ask_chances(500))
        show(f"Warfarin, a planned sample of 500 among {rows:,}: coverage", coverage(people, found), at_least=0.92)


def against_ppi(rng):
    """PPI++ has no ratio of means, so it is given each row's influence on the gap, at the true rates."""
    from ppi_py import ppi_mean_ci

    for (name, people), answers in itertools.product((real() | SYNTHETIC).items(), (300, 3000)):
        size, (events, others, _) = len(people.groups), people.chances.sum(axis=1)
        rates, contrast = events / (events + others), (np.eye(size)[1] - np.eye(size)[0]) / (events + others)
        source = TwoPhase(
            RandomizedResponse(np.inf, size), people.groups, proxy_groups=people.groups, answering="at_random"
        )
        widths = []
        for _ in range(100):
            tally = draw(rng, people, 20 * answers, 0.05, np.inf)
            ours, sums = audit_tally(tally, source, reference=people.groups[0]).first.gaps, tally.sums[None]
            steps = contrast * ((sums.g[:, None] - rates * sums.h[:, None]) / sums.count[:, None])
            truth = (steps * np.equal.outer(np.array(tally.keys["report"], object), people.groups)).sum(axis=1)
            guess = (steps * np.array(tally.keys["proxy"])).sum(axis=1)
            answered = np.array([report is not None for report in tally.keys["report"]])
            labelled, rest = ((sums.count * part).astype(int) for part in (answered, ~answered))
            low, high = ppi_mean_ci(truth.repeat(labelled), guess.repeat(labelled), guess.repeat(rest), alpha=0.05)
            widths.append((ours.high[0] - ours.low[0], (high - low).item()))
        show(f"Width / ppi-python's, {name}, {answers} answers", np.divide(*np.mean(widths, axis=0)), at_most=1.03)


MEASURES = {one.__name__: one for one in (intervals, useless_width, selective, gains, planned_sample, against_ppi)}

if __name__ == "__main__":
    for name in sys.argv[1:] or MEASURES:
        MEASURES[name](np.random.default_rng(0))
