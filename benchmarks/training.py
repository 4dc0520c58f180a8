"""Fair training on randomized reports: true gaps, accuracy, later audits and time."""

import itertools
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from privacy_cost import core
from privacy_cost.training import FairClassifier, TrainingError
from tests.support import ROOT, ask, events, public_data, randomized

from .report import show

TOLERANCE, ROWS, EPSILONS = 0.05, 30_000, (1, 2, 3)
LEARNERS = {
    "logistic regression": LogisticRegression(solver="newton-cholesky"),
    "boosted trees": HistGradientBoostingClassifier(max_iter=20, learning_rate=0.3, early_stopping=False),
}


class People(NamedTuple):
    """A whole table stands for the population, so a model's true gap is known exactly."""

    X: np.ndarray
    y: np.ndarray
    group: np.ndarray
    names: list[str]

    def drawn(self, rng, rows, epsilon):
        at = rng.integers(len(self.y), size=rows)
        reports = self.group[at]
        if np.isfinite(epsilon):
            reports = core.RandomizedResponse(epsilon, len(self.names)).sample(reports, rng.random)
        return self.X[at], self.y[at], np.array(self.names)[reports]

    def mechanism(self, epsilon):
        return randomized(epsilon, self.names) if np.isfinite(epsilon) else {"type": "none"}

    def truth(self, chances):
        """The largest gap in the selection rate, and the accuracy."""
        rates = np.bincount(self.group, chances) / np.bincount(self.group)
        return np.ptp(rates), 1 - np.abs(chances - self.y).mean()


@cache
def people(name):
    if name == "COMPAS":
        table = pd.read_csv(public_data("compas.csv"))
        X, y = table[["age_cat", "priors_count", "sex"]], table.two_year_recid
        group = table.race.where(table.race == "African-American", "other")
    else:
        table = pd.read_csv(public_data("adult.data"), header=None, skipinitialspace=True)
        X = table[[0, 4, 12]].assign(gain=np.log1p(table[10]), loss=np.log1p(table[11]), job=table[6])
        X, y = X.assign(married=table[5].str.startswith("Married")), table[14] == ">50K"
        group = table[9] if name == "Adult, sex" else table[8].where(table[8].isin(["White", "Black"]), "other")
    X, (codes, names) = pd.get_dummies(X, drop_first=True).to_numpy(float), pd.factorize(group, sort=True)
    return People((X - X.mean(axis=0)) / X.std(axis=0), y.to_numpy(int), codes, [*names])


def ours(data, learner, epsilon, seed, rows=ROWS, **options):
    X, y, reports = data.drawn(np.random.default_rng(seed), rows, epsilon)
    options = {"max_gap": TOLERANCE, "progress": False, "random_state": seed, **options}
    model = FairClassifier(LEARNERS[learner], mechanism=data.mechanism(epsilon), **options)
    return model.fit(X, y, sensitive_features=reports)


def at_face_value(data, learner, epsilon, seed):
    """fairlearn's own bound is against everyone's rate, so it is scaled to allow the tolerance between groups."""
    X, y, reports = data.drawn(np.random.default_rng(seed), ROWS, epsilon)
    bound = TOLERANCE * (1 - pd.Series(reports).value_counts(normalize=True).min())
    constraint = DemographicParity(difference_bound=bound)
    return ExponentiatedGradient(LEARNERS[learner], constraint).fit(X, y, sensitive_features=reports)


def one_run(job):
    """The mixture's true gap and accuracy, and the best single predictor's; or the rows that a refusal asks for."""
    method, name, learner, epsilon, seed, *rows = job
    data = people(name)
    if method == "fairlearn":
        return *data.truth(at_face_value(data, learner, epsilon, seed)._pmf_predict(data.X)[:, 1]), *[np.nan] * 4
    try:
        model = ours(data, learner, epsilon, seed, *rows)
    except TrainingError as error:
        return *[np.nan] * 5, error.rows_needed or 0
    single = data.truth(model.best_predictor_.predict(data.X))
    return (
        *data.truth(model.predict_proba(data.X)[:, 1]),
        *single,
        1.0 * model.best_predictor_.figures_.within_bound,
        np.nan,
    )


def results(pool, cell, runs, *rows):
    found = pool.map(one_run, [(*cell, seed, *rows) for seed in range(runs)])
    return pd.DataFrame(
        found, columns=["gap", "accuracy", "single_gap", "single_accuracy", "single_within", "rows_needed"]
    )


def _show(title, found):
    fitted = found.dropna(subset="gap")
    detail = (
        f"refused {len(found) - len(fitted)} (needs {found.rows_needed.median():,.0f}); gap {fitted.gap.mean():.3f},"
        f" accuracy {fitted.accuracy.mean():.3f}; single within {(fitted.single_gap <= TOLERANCE).mean():.0%},"
        f" accuracy {fitted.single_accuracy.mean():.3f}; said so {fitted.single_within.mean():.0%}, of which truly"
        f" {(fitted.single_gap[fitted.single_within == 1] <= TOLERANCE).mean():.0%}"
    )
    show(title, 1 - (found.gap > TOLERANCE).mean(), detail, at_least=0.9)


def true_gaps(runs=40):
    with ProcessPoolExecutor() as pool:
        for cell in itertools.product(["ours"], ("Adult, sex", "Adult, race", "COMPAS"), LEARNERS, EPSILONS):
            _show(", ".join(map(str, cell[1:])), results(pool, cell, runs))


def more_rows(runs=40):
    """Three races need more rows than the other cells have."""
    with ProcessPoolExecutor() as pool:
        cell = ("ours", "Adult, race", "logistic regression", 3)
        _show("Adult, race, logistic regression, 3, with 90,000 rows", results(pool, cell, runs, 90_000))


def figure(runs=10):
    import matplotlib.pyplot as plt

    chart, axes = plt.subplots(1, 4, figsize=(10, 3), sharex=True, sharey=True, layout="constrained")
    labels = {"fairlearn": "fairlearn, on the reports as they are", "ours": "FairClassifier"}
    with ProcessPoolExecutor() as pool:
        for axis, epsilon in zip(axes, (*EPSILONS, np.inf), strict=True):
            axis.axvspan(0, 100 * TOLERANCE, color="#e2f1e5", label="The tolerance")
            for (method, label), marker in zip(labels.items(), "xo", strict=True):
                found = results(pool, (method, "Adult, sex", "logistic regression", epsilon), runs)
                axis.plot(100 * found.gap, 100 * found.accuracy, marker, markersize=4, label=label)
                _show(f"{label}, {epsilon}", found)
            axis.set(title=f"ε = {epsilon}" if epsilon < np.inf else "True groups", xlabel="True gap, in points")
    axes[0].set(ylabel="Accuracy, in percent", xlim=(0, None))
    chart.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    chart.savefig(ROOT / "docs/figures/training/fair_training.png", dpi=110)


def _passes_later(job):
    name, epsilon, seed = job
    data, rng = people(name), np.random.default_rng([seed, 1])
    model = ours(data, "logistic regression", epsilon, seed, audit_size=ROWS)
    verdicts = []
    for _ in range(20):
        X, _, reports = data.drawn(rng, ROWS, epsilon)
        selected = pd.Series(model.predict(X, random_state=rng.integers(2**31))).groupby(reports).agg(["sum", "size"])
        population = events({group: (row["sum"], row["size"]) for group, row in selected.iterrows()})
        verdicts.append(ask("audit", mechanism=data.mechanism(epsilon), population=population, max_gap=TOLERANCE))
    return np.mean([one["verdict"] == "pass" for one in verdicts])


def later_audits(runs=40):
    with ProcessPoolExecutor() as pool:
        for name, epsilon in (("Adult, sex", 2), ("Adult, sex", 3), ("COMPAS", 2)):
            passes = np.mean([*pool.map(_passes_later, [(name, epsilon, seed) for seed in range(runs)])])
            show(f"{name}, {epsilon}: a later audit passes", passes, "planned 0.8", at_least=0.75)


def speed(runs=3):
    for learner in LEARNERS:
        seconds = {ours: [], at_face_value: []}
        for seed, fit in itertools.product(range(runs), seconds):
            start = time.perf_counter()
            fit(people("Adult, sex"), learner, 2, seed)
            seconds[fit].append(time.perf_counter() - start)
        own, baseline = map(np.median, seconds.values())
        show(f"A fit with {learner}, over fairlearn's", own / baseline, f"{own:.1f} s", at_most=1.5)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (true_gaps, more_rows, figure, later_audits, speed)}
    for name in sys.argv[1:2] or parts:
        parts[name](*map(int, sys.argv[2:]))
