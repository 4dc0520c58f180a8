"""Coverage, false passes and false alarms over the grid of sources, metrics, segments, and audits or monitors."""

import functools
import itertools
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import binom

import privacy_cost
from privacy_cost import core
from privacy_cost.core.auditing.pipeline import Pipeline
from privacy_cost.core.auditing.spec import AuditSpec
from privacy_cost.core.sources.proxy import TwoPhase

from .controls import CONTROLS, NAMES, OUTCOMES, SHARES, sums_of
from .report import show

SOURCES = ("true", "proxy", "noisy")
METRICS = ("rate", "equalized odds", "loss", "weighted rate", "weighted equalized odds")
SEGMENTS = {None: 1, "each": 2, "adjust": 4}
GRID = [
    (source, metric, kind)
    for source, metric, kind in itertools.product(SOURCES, METRICS, SEGMENTS)
    if source != "noisy" or metric in METRICS[:2]
]
REPORTS, GAP, ASKED, LAPLACE_SCALE = [*NAMES, None], 0.08, 0.1, 2
# The proxy is too sure of itself, and a signal names the wrong group more often where the outcome is low.
PROXIES = [tuple(np.roll([top, *[(1 - top) / 2] * 2], group)) for top in (0.5, 0.7, 0.96) for group in range(3)]


class Design:
    """How people are drawn and added up. Within every segment, group b's mean is higher by the gap, and the groups are
    spread unequally over the segments, whose means differ. With one segment that is the pooled gap too."""

    def __init__(self, source, metric, kind, segments=None, periods=1, rows=6000, epsilon=np.inf, asked=ASKED):
        self.metric, self.kind, self.segments = metric, kind, segments or SEGMENTS[kind]
        self.origin, self.periods, self.rows, self.asked = source, periods, rows, np.resize(asked, periods)
        self.mechanism = core.RandomizedResponse(epsilon, 3)
        cells = {"proxy": PROXIES, "report": REPORTS} if source == "proxy" else {"report": NAMES}
        axes = {"period": range(periods), "segment": range(self.segments), **cells}
        self.keys = dict(zip(axes, zip(*itertools.product(*axes.values()), strict=True), strict=True))
        self.source = core.Reporting(self.mechanism, NAMES)
        if source == "proxy":
            self.source = TwoPhase(self.mechanism, NAMES, proxy_groups=NAMES, answering="at_random")

    def sample(self, rng, gap):
        """Each metric's sums."""
        rows, segments = self.rows * self.periods, self.segments
        group, period = rng.choice(3, rows, p=SHARES), np.arange(rows) // self.rows
        segment = np.minimum((rng.random(rows) ** (1 - 0.3 * (group > 0)) * segments).astype(int), segments - 1)
        if self.metric in OUTCOMES:
            x = rng.normal(size=(rows, 3)) @ [[1, 0.3, 0.2], [0, 1, 0.2], [0, 0, 1]]
            x -= np.outer(group > 0, (0.6, 0.3, 0.2))
            effects = np.linspace(-0.5, 0.5, segments)[segment] * (segments > 1)
            y = OUTCOMES[self.metric][0](rng, x, effects, gap * (group == 1))
            return {
                None: sums_of(x, y, self._cells(rng, period, segment, group, y > y.mean()), len(self.keys["report"]))
            }
        label = rng.random(rows) < 0.5 - 0.1 * (group > 0)
        mean = 0.2 + 0.3 * segment / segments + gap * (group == 1) + 0.25 * label * ("odds" in self.metric)
        y = rng.gamma(2, mean / 2) if self.metric == "loss" else 1.0 * (rng.random(rows) < mean)
        weight = rng.lognormal(0, 0.5, rows) if "weighted" in self.metric else np.ones(rows)
        counted = {"true_positive_rate": label, "false_positive_rate": ~label} if "odds" in self.metric else {None: 1}
        cells = self._cells(rng, period, segment, group, y > 0.3)
        return {name: self._sums(rng, cells, y, weight * one) for name, one in counted.items()}

    def audited(self, rng, gap, draws):
        samples = [self.sample(rng, gap) for _ in range(draws)]
        stacked = {
            metric: functools.reduce(core.Moments.followed_by, (one[metric] for one in samples)).map(
                lambda values: values.reshape(draws, -1)
            )
            for metric in samples[0]
        }
        spec = AuditSpec(reference="a", segments=self.kind, controls=CONTROLS if self.metric in OUTCOMES else ())
        return Pipeline(core.Tally(self.keys, stacked), self.source, spec).findings()

    def watched(self, rng, gap):
        """With the gap as its tolerance."""
        tally, tolerance = core.Tally(self.keys, self.sample(rng, gap)), core.Tolerance(gap)
        return core.Monitor(tally, self.source, tolerance, self.periods, "a", segments=self.kind)

    def _cells(self, rng, period, segment, group, high):
        slices, report = period * self.segments + segment, group
        if np.isfinite(self.mechanism.epsilon):
            report = self.mechanism.sample(group, rng.random)
        if self.origin != "proxy":
            return slices * len(NAMES) + report
        sureness = rng.integers(3, size=len(group))
        named = np.where(rng.random(len(group)) < 0.4 + 0.2 * sureness + 0.15 * high, group, 0)
        report = np.where(rng.random(len(group)) < self.asked[period], report, 3)
        return (slices * len(PROXIES) + 3 * sureness + named) * len(REPORTS) + report

    def _sums(self, rng, cells, y, h):
        def added(values):
            return np.bincount(cells, values, len(self.keys["report"]))

        sums = core.Moments(*map(added, (h**0, h * y, h, (h * y) ** 2, h * h, h * h * y)), self.metric != "loss", True)
        if self.origin == "noisy":
            noise = rng.laplace(0, LAPLACE_SCALE, (2, len(sums.g)))
            return core.Moments.from_noisy_counts(
                *(noise + np.stack([sums.g, sums.h - sums.g])), 2**0.5 * LAPLACE_SCALE
            )
        if self.metric == "loss" or "weighted" in self.metric:
            return replace(sums, fourth_powers=tuple(added(h**4 * y**power) for power in range(4, -1, -1)))
        return sums


def audit_errors(rng, design, draws):
    """The lesser coverage of the two gaps, passes of one that is at the tolerance, and fails of a fair model at 0."""
    covered, passes, fails = [], [], []
    for _ in range(draws // 25):
        unfair, fair = design.audited(rng, GAP, 25), design.audited(rng, 0, 25)
        for audit, truth in ((unfair, (GAP, 0)), (fair, (0, 0))):
            for one in audit.judged.values():
                covered += [*((one.gaps.low <= truth) & (truth <= one.gaps.high)).reshape(-1, 2)]
        for one in unfair.judged.values():
            passes += [*(one.gap_verdicts(core.Tolerance(GAP))[..., 0] == "pass").ravel()]
        fails += [*(fair.outcome(core.Tolerance(0)) == "fail")]
    return np.mean(covered, axis=0).min(), np.mean(passes), np.mean(fails)


def monitor_errors(rng, design, runs):
    """How often a gap's intervals hold at every look, and a run has a pass or an alarm. The truth is on the tolerance,
    which is 0 in half the runs."""
    covered, passes, alarms = [], [], []
    for gap in np.resize([0, GAP], runs):
        monitor = design.watched(rng, gap)
        for series in monitor.judged:
            for metric in monitor.tally.sums:
                gaps = [stage.running[metric].gaps for stage in series.stages]
                inside = [(one.low <= (gap, 0)) & ((gap, 0) <= one.high) for one in gaps]
                covered.append(np.concatenate(inside).all(axis=0))
        passes += ["pass" in monitor.verdicts] * bool(gap)
        alarms.append(monitor.alarm is not None)
    return np.mean(covered, axis=0).min(), np.mean(passes), np.mean(alarms)


def _measured(job):
    seed, cell, options, draws = job
    errors = monitor_errors if "periods" in options else audit_errors
    return errors(np.random.default_rng(seed), Design(*cell, **options), draws)


def report(cells):
    with ProcessPoolExecutor() as pool:
        jobs = [(seed, *cell) for seed, cell in enumerate(cells)]
        for (cell, options, _), (coverage, passes, fails) in zip(cells, pool.map(_measured, jobs), strict=True):
            title = ", ".join([*(part or "pooled" for part in cell), *(f"{key} {one}" for key, one in options.items())])
            show(title, coverage, f"false passes {passes:.1%}; false fails or alarms {fails:.1%}", at_least=0.93)


def audits(draws=1000):
    report([(cell, {}, draws) for cell in GRID])


def monitors(runs=200):
    report([(cell, {"periods": 30, "rows": 1000}, runs) for cell in GRID])


def hard_cases(draws=1000):
    """Many small strata, randomized answers, and answering that comes and goes."""
    report(
        [
            *((("noisy", "rate", "adjust"), {"segments": count, "rows": 20_000}, draws) for count in (200, 1000)),
            *((("proxy", "rate", kind), {"epsilon": 3}, draws) for kind in SEGMENTS),
            *((("proxy", metric, "adjust"), {"segments": 1, "epsilon": 3}, draws) for metric in OUTCOMES),
            *((("proxy", metric, "adjust"), {"segments": 200}, draws // 4) for metric in ("rate", *OUTCOMES)),
            (("true", "rate", "adjust"), {"periods": 30, "rows": 300, "segments": 50, "epsilon": 2}, draws // 5),
            (("noisy", "rate", "adjust"), {"periods": 30, "rows": 1000, "segments": 20}, draws // 5),
            (("proxy", "rate", None), {"periods": 100, "rows": 1000, "asked": (0.5, 0, 0.01, 0)}, draws // 5),
            (("proxy", "rate", None), {"periods": 365, "rows": 100}, draws // 5),
        ]
    )


def small_samples(draws=1000):
    """Controls with a proxy on 3,000 rows, of whom about 300 answer."""
    sizes = (1, draws), (200, draws // 2)
    report(
        [
            (("proxy", metric, "adjust"), {"segments": segments, "rows": 3000}, count)
            for segments, count in sizes
            for metric in OUTCOMES
        ]
    )


def scores(draws=1000, rows=6000):
    """AUC gaps from a proxy that follows the score. Scores are binomial, so each group's AUC is a finite sum."""
    rng, levels, chances = np.random.default_rng(0), np.arange(10), np.array([[0.35, 0.6], [0.4, 0.55]])
    laws = binom.pmf(levels, 9, chances[..., None])
    aucs = [positive @ (1 + np.sign(levels[:, None] - levels)) / 2 @ negative for negative, positive in laws]
    covered = []
    for _ in range(draws):
        group, label = 1 * (rng.random((2, rows)) < 0.3)
        score = rng.binomial(9, chances[group, label])
        guess = np.where(rng.random(rows) < 0.1 + 0.6 * group + 0.1 * (score < 4), 0.9, 0.1)
        race = np.where(rng.random(rows) < ASKED, np.array(["a", "b"])[group], None)
        frame = pd.DataFrame({"race": race, "label": label, "score": score, "a": 1 - guess, "b": guess})
        proxy = {"proxy": {"a": "a", "b": "b"}, "mechanism": "none", "answering": "at_random", "reference": "a"}
        with warnings.catch_warnings(action="ignore"):
            (gap,) = privacy_cost.scores(frame, group="race", label="label", prediction="score", **proxy).auc_gaps
        covered.append(gap.low <= aucs[1] - aucs[0] <= gap.high)
    show("proxy, AUC gap", np.mean(covered), at_least=0.93)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (audits, monitors, hard_cases, small_samples, scores)}
    for name in sys.argv[1:2] or parts:
        parts[name](*map(int, sys.argv[2:]))
