"""Fair training on randomized reports: true gaps, accuracy and time.

python -m benchmarks.training [classifier | regressor | figure | speed] [FITS]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression

from privacy_cost import core
from privacy_cost.training import FairClassifier, FairRegressor, TrainingError
from tests.support import NONE, ROOT, public_data, randomized

from .report import show, side_by_side

LEARNERS = {
    "logistic": LogisticRegression(solver="newton-cholesky"),
    "boosted": HistGradientBoostingClassifier(max_iter=20, learning_rate=0.3, early_stopping=False),
}


class Study(NamedTuple):
    table: str
    learner: str | None
    """None for the regressor."""
    tolerance: float
    epsilon: float = 2
    rows: int = 20_000


CLASSIFIERS = [
    Study("Adult, sex", "logistic", 0.05),
    Study("COMPAS, three races", "logistic", 0.1, epsilon=3),
    Study("COMPAS, few distinct rows", "logistic", 0.08),
    Study("Law School, bar", "logistic", 0.03, epsilon=3),
    Study("Adult, sex", "boosted", 0.05),
]
REGRESSORS = [Study("Law School, lsat", None, 0.15), Study("Law School, zfygpa", None, 0.15)]


class People(NamedTuple):
    """A whole table stands for the population, so a model's true gap is known exactly."""

    X: np.ndarray
    y: np.ndarray
    group: np.ndarray
    names: list[str]


def _table(name):
    if name.startswith("COMPAS"):
        table = pd.read_csv(public_data("compas.csv"))
        if name.endswith("races"):
            group = table.race.where(table.race.isin(["African-American", "Caucasian"]), "other")
            return table[["age_cat", "priors_count", "sex"]], table.two_year_recid, group
        X = table[["age_cat"]].assign(priors=table.priors_count.clip(upper=3))
        return X, table.two_year_recid, table.race == "African-American"
    if name.startswith("Law School"):
        table = pd.read_csv(public_data("law_school.csv"))
        target = name.rpartition(" ")[2].replace("bar", "pass_bar")
        X = table[["ugpa", "fulltime", "fam_inc", "male", "tier", *(["lsat"] if target == "pass_bar" else [])]]
        y = table[target] if target == "pass_bar" else (table[target] - table[target].mean()) / table[target].std()
        return X, y, table.race
    table = pd.read_csv(public_data("adult.data"), header=None, skipinitialspace=True)
    X = table[[0, 4, 12]].assign(gain=np.log1p(table[10]), loss=np.log1p(table[11]), job=table[6])
    return X.assign(married=table[5].str.startswith("Married")), table[14] == ">50K", table[9]


@cache
def people(name):
    X, y, group = _table(name)
    X = pd.get_dummies(X, drop_first=True).to_numpy(float)
    codes, names = pd.factorize(group, sort=True)
    return People((X - X.mean(axis=0)) / X.std(axis=0), y.to_numpy(float), codes, list(map(str, names)))


def sample_of(study, seed, epsilon):
    data = people(study.table)
    rng = np.random.default_rng(seed)
    rows = rng.integers(len(data.y), size=study.rows)
    reports = core.RandomizedResponse(min(epsilon, 700), len(data.names)).sample(data.group[rows], rng.random)
    return data.X[rows], data.y[rows], np.array(data.names)[reports]


def one_fit(study, method, seed):
    """The true gap of `predict`, and its accuracy or mean squared error. Both are NaN for a refusal."""
    data = people(study.table)
    X, y, reports = sample_of(study, seed, np.inf if method == "true groups" else study.epsilon)
    mechanism = randomized(study.epsilon, data.names) if method == "corrected" else NONE
    options = {"mechanism": mechanism, "max_gap": study.tolerance}
    model = FairRegressor(**options)
    if study.learner:
        model = FairClassifier(LEARNERS[study.learner], **options, progress=False, random_state=seed)
    try:
        predictions = model.fit(X, y, sensitive_features=reports).predict(data.X)
    except TrainingError:
        return np.nan, np.nan
    losses = (predictions - data.y) ** 2
    rates = np.bincount(data.group, predictions if study.learner else losses) / np.bincount(data.group)
    return np.ptp(rates), 1 - losses.mean() if study.learner else losses.mean()


def _measure(studies, fits):
    """The two baselines get a tenth of the fits, and the slow learner a quarter."""
    print("| Study | Fits | Corrected | On the true groups | On the reports as they are |\n" + "| --- " * 5 + "|")
    with ProcessPoolExecutor() as pool:
        for study in studies:
            own = fits // 4 if study.learner == "boosted" else fits
            tenth = max(own // 10, 1)
            cells = []
            for method, count in (("corrected", own), ("true groups", tenth), ("as they are", tenth)):
                gaps, quality = np.array(list(pool.map(partial(one_fit, study, method), range(count), chunksize=4))).T
                made = ~np.isnan(gaps)
                refused = f", {np.sum(~made)} refused" if not made.all() else ""
                cells.append(f"{np.mean(gaps[made] <= study.tolerance):.1%}; {quality[made].mean():.4f}{refused}")
            title = f"{study.table}, {study.learner or 'least squares'}, ε = {study.epsilon}, within {study.tolerance}"
            print(f"| {title} | {own} | {' | '.join(cells)} |", flush=True)


def classifier(fits=400):
    _measure(CLASSIFIERS, fits)


def regressor(fits=400):
    _measure(REGRESSORS, fits)


def figure(fits=10):
    import matplotlib.pyplot as plt

    chart, axes = plt.subplots(1, 3, figsize=(9, 3), sharex=True, sharey=True, layout="constrained")
    labels = {"as they are": "Trained on the reports as they are", "corrected": "Corrected for the mechanism"}
    for axis, epsilon in zip(axes, (1, 2, 3), strict=True):
        study = CLASSIFIERS[0]._replace(epsilon=epsilon, rows=30_000)
        axis.axvspan(0, 100 * study.tolerance, color="#e2f1e5", label="The tolerance")
        for (method, label), marker in zip(labels.items(), "xo", strict=True):
            gaps, accuracies = 100 * np.array([one_fit(study, method, seed) for seed in range(fits)]).T
            axis.plot(gaps, accuracies, marker, markersize=4, label=label)
        axis.set(title=f"ε = {epsilon}", xlabel="True gap, in points")
    axes[0].set(ylabel="Accuracy, in percent", xlim=(0, None))
    chart.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    chart.savefig(ROOT / "docs/figures/training/fair_training.png", dpi=110)


def speed():
    X, y, reports = sample_of(CLASSIFIERS[0], 0, 2)
    ours = FairClassifier(LEARNERS["logistic"], mechanism=randomized(2, ["Female", "Male"]), max_gap=0.05)
    theirs = partial(ExponentiatedGradient, LEARNERS["logistic"])
    own, baseline = side_by_side(
        lambda: ours.fit(X, y, sensitive_features=reports),
        lambda: theirs(DemographicParity(difference_bound=0.03)).fit(X, y, sensitive_features=reports),
        rounds=2,
    )
    show("FairClassifier / fairlearn's ExponentiatedGradient", own / baseline, f"{own:.2f} s", at_most=1.5)

    rng = np.random.default_rng(0)
    group = rng.integers(2, size=10**6)
    X = rng.normal(size=(10**6, 20)) + group[:, None] / 4
    y = X.sum(axis=1) + group * X[:, 0] + rng.normal(size=10**6)
    reports = np.array(["a", "b"])[core.RandomizedResponse(2, 2).sample(group, rng.random)]
    ours = FairRegressor(mechanism=randomized(2, ["a", "b"]), max_gap=0.02)
    own, baseline = side_by_side(
        lambda: ours.fit(X, y, sensitive_features=reports), lambda: LinearRegression().fit(X, y), rounds=2
    )
    show("FairRegressor / LinearRegression, a million rows", own / baseline, f"{own:.2f} s", at_most=5)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (classifier, regressor, figure, speed)}
    for name in sys.argv[1:2] or parts:
        parts[name](*map(int, sys.argv[2:]))
