"""Does the service predict what privacy costs a really trained classifier?

Trains logistic regressions under demographic parity on resamples of UCI Adult (Becker and Kohavi), once with
the true sex and once with the randomized one, and compares the spread of their true gaps with /v1/curve.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from privacy_cost.client import Client
from privacy_cost.core import RandomizedResponse, privatize

COLUMNS = {0: "age", 4: "education", 5: "marital_status", 9: "sex", 10: "capital_gain", 12: "hours", 14: "income"}
SEXES = ["Female", "Male"]


def load(path):
    people = pd.read_csv(path, header=None, skipinitialspace=True, usecols=list(COLUMNS)).rename(columns=COLUMNS)
    married = people.marital_status == "Married-civ-spouse"
    features = np.column_stack([people.age, people.education, people.hours, people.capital_gain > 0, married]).astype(
        float
    )
    features = np.column_stack([np.ones(len(people)), (features - features.mean(axis=0)) / features.std(axis=0)])
    return features, people.income.str.startswith(">").to_numpy(float), people.sex.to_numpy(str)


def gap_weights(sexes):
    female = np.asarray(sexes) == "Female"
    return female / female.sum() - ~female / (~female).sum()


def train(features, labels, sexes, start):
    """The least log loss at which both groups have the same mean chance of selection; None if it fails."""
    weights = gap_weights(sexes)

    def loss(coefficients):
        scores = features @ coefficients
        return np.mean(np.logaddexp(0, scores) - labels * scores), features.T @ (expit(scores) - labels) / len(labels)

    def gap_gradient(coefficients):
        chances = expit(features @ coefficients)
        return features.T @ (weights * chances * (1 - chances))

    parity = {"type": "eq", "fun": lambda coefficients: weights @ expit(features @ coefficients), "jac": gap_gradient}
    fit = minimize(loss, start, jac=True, method="SLSQP", constraints=parity, tol=1e-11)
    return fit.x if fit.success else None


def aggregates(chances, sexes):
    parts = {sex: chances[sexes == sex] for sex in SEXES}
    groups = [{"name": sex, "count": len(g), "sum_g": g.sum(), "sum_gg": g @ g} for sex, g in parts.items()]
    return {"type": "moments", "keyed_by": "true_group", "groups": groups}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the path of adult.data")
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--replicates", type=int, default=1000)
    parser.add_argument("--epsilons", type=float, nargs="+", default=[1, 2, 3])
    arguments = parser.parse_args()

    features, labels, sexes = load(arguments.data)
    optimum = train(features, labels, sexes, np.zeros(features.shape[1]))
    population, everyone = aggregates(expit(features @ optimum), sexes), gap_weights(sexes)
    with Client(arguments.url) as client:
        curve = client.curve(
            {"family": {"type": "randomized_response"}, "population": population, "epsilons": arguments.epsilons}
        )

    rng, gaps = np.random.default_rng(0), []
    for _ in range(arguments.replicates):
        rows = rng.integers(len(labels), size=arguments.rows)
        reports = [
            privatize(sexes[rows].tolist(), RandomizedResponse(epsilon, 2), SEXES, seed=rng.integers(2**32))
            for epsilon in arguments.epsilons
        ]
        fits = [train(features[rows], labels[rows], seen, optimum) for seen in (sexes[rows], *reports)]
        if all(fit is not None for fit in fits):
            gaps.append([everyone @ expit(features @ fit) for fit in fits])

    gaps = np.array(gaps)
    variances = gaps[rng.integers(len(gaps), size=(1000, len(gaps)))].var(axis=1)
    print(f"{len(gaps)} of {arguments.replicates} resamples had every fit converge.")
    print(f"σ²: predicted {curve.sigma2:.4f}, measured {arguments.rows * gaps[:, 0].var():.4f}")
    print("epsilon  predicted  measured  95% bootstrap interval")
    for column, point in enumerate(curve.points, 1):
        low, high = np.quantile(variances[:, 0] / variances[:, column], [0.025, 0.975])
        print(
            f"{point.epsilon:7g}  {point.are:9.3f}  {gaps[:, 0].var() / gaps[:, column].var():8.3f}  {low:.3f} to "
            f"{high:.3f}"
        )


if __name__ == "__main__":
    main()
