"""The coverage and the false passes of audits that combine a proxy with segments, real values, weights and controls."""

import functools
import itertools
import sys

import numpy as np

from privacy_cost import core
from privacy_cost.core.auditing.pipeline import Pipeline
from privacy_cost.core.auditing.spec import AuditSpec

from .controls import CONTROLS, NAMES, OUTCOMES, SHARES, sums_of
from .report import show

SIGNALS, REPORTS, GAP = 9, [*NAMES, None], 0.08
# The proxy is too sure of itself, and a signal names the wrong group more often where the outcome is low.
PROXIES = [tuple(np.roll([top, *[(1 - top) / 2] * 2], group)) for top in (0.5, 0.7, 0.96) for group in range(3)]


def cells_of(rng, group, high, asked, epsilon):
    """Each row's proxy and report, as one index."""
    sureness = rng.integers(3, size=len(group))
    named = np.where(rng.random(len(group)) < 0.4 + 0.2 * sureness + 0.15 * high, group, 0)
    report = np.where(
        rng.random(len(group)) < asked, core.RandomizedResponse(min(epsilon, 700), 3).sample(group, rng.random), 3
    )
    return (3 * sureness + named) * len(REPORTS) + report


def audited(draws, segment_count, epsilon, answering, **options):
    """`draws` has each sample's sums, with a row for each segment, proxy and report."""
    stacked = functools.reduce(core.Moments.followed_by, draws).map(lambda values: values.reshape(len(draws), -1))
    columns = zip(*itertools.product(range(segment_count), PROXIES, REPORTS), strict=True)
    tally = core.Tally(dict(zip(("segment", "proxy", "report"), columns, strict=True)), {None: stacked})
    source = core.TwoPhase(core.RandomizedResponse(epsilon, 3), NAMES, proxy_groups=NAMES, answering=answering)
    return Pipeline(tally, source, AuditSpec(reference="a", **options)).stratified().judged[None]


def plain_sample(rng, metric, rows, segments, asked, epsilon, gap):
    """Within every segment, group b's mean is higher by `gap`. With one segment that is the pooled gap too."""
    group = rng.choice(3, rows, p=SHARES)
    segment = np.minimum((rng.random(rows) ** (1 - 0.3 * (group > 0)) * segments).astype(int), segments - 1)
    mean = 0.2 + 0.3 * segment / segments + gap * (group == 1)
    y = rng.gamma(2, mean / 2) if metric == "loss" else 1.0 * (rng.random(rows) < mean)
    w = rng.lognormal(0, 0.5, rows) if metric == "weighted rate" else np.ones(rows)
    cells = segment * SIGNALS * len(REPORTS) + cells_of(rng, group, y > 0.3, asked, epsilon)

    def added(values):
        return np.bincount(cells, values, segments * SIGNALS * len(REPORTS))

    return core.Moments(
        *map(added, (w**0, w * y, w, (w * y) ** 2, w * w, w * w * y)),
        binary=metric != "loss",
        nonnegative=True,
        fourth_powers=() if metric == "rate" else tuple(added(w**4 * y**power) for power in range(4, -1, -1)),
    )


def controlled_sample(rng, metric, rows, segments, asked, epsilon, gap):
    group = rng.choice(3, rows, p=SHARES)
    x = rng.normal(size=(rows, 3)) @ [[1, 0.3, 0.2], [0, 1, 0.2], [0, 0, 1]] - np.outer(group > 0, (0.6, 0.3, 0.2))
    segment = np.minimum((rng.random(rows) ** (1 - 0.3 * (group > 0)) * segments).astype(int), segments - 1)
    y = OUTCOMES[metric][0](rng, x, np.linspace(-0.5, 0.5, segments)[segment] * (segments > 1), gap * (group == 1))
    cells = segment * SIGNALS * len(REPORTS) + cells_of(rng, group, y > y.mean(), asked, epsilon)
    return sums_of(x, y, cells, segments * SIGNALS * len(REPORTS))


def error_rates(rng, metric, kind, segments, answering, epsilon, draws, rows=6000, asked=0.1):
    """The lesser coverage of the two gaps, passes of one that is at the tolerance, and fails of a fair model at 0."""
    sample, controls = (controlled_sample, CONTROLS) if metric in OUTCOMES else (plain_sample, ())
    covered, passes, fails = [], [], []
    for _ in range(draws // 25):
        unfair, fair = (
            audited(
                [sample(rng, metric, rows, segments, asked, epsilon, gap) for _ in range(25)],
                segments,
                epsilon,
                answering,
                segments=kind,
                controls=controls,
            )
            for gap in (GAP, 0)
        )
        for one, truth in ((unfair, (GAP, 0)), (fair, (0, 0))):
            covered += [*((one.gaps.low <= truth) & (truth <= one.gaps.high)).reshape(-1, 2)]
        passes += [*(unfair.gap_verdicts(core.Tolerance(GAP))[..., 0] == "pass").ravel()]
        fails += [*(fair.verdict(core.Tolerance(0)).outcome == "fail").reshape(25, -1).any(axis=1)]
    return np.mean(covered, axis=0).min(), np.mean(passes), np.mean(fails)


def accuracy(draws=300):
    rng, noises = np.random.default_rng(0), (np.inf, 3)
    slices = ((None, 1), ("each", 2), ("adjust", 4))
    grid = [*itertools.product(("rate", "loss", "weighted rate"), slices, noises, [draws])]
    grid += itertools.product(OUTCOMES, [("adjust", 1)], noises, [draws])
    grid += itertools.product(("rate", *OUTCOMES), [("adjust", 200)], [np.inf], [draws // 3])
    for metric, (kind, segments), epsilon, count in grid:
        coverage, passes, fails = error_rates(rng, metric, kind, segments, "at_random", epsilon, count)
        title = f"{metric}, {kind or 'pooled'} {segments}, ε = {epsilon:g}"
        show(title, coverage, f"false passes {passes:.1%}; a fair model fails {fails:.1%}", at_least=0.93)


if __name__ == "__main__":
    accuracy(*map(int, sys.argv[1:]))
