"""Who pays for a differentially private random forest?

Trains diffprivlib's forest on the LSAC Law School data (Wightman, 1998; as cleaned by Le Quy et al.) over a
range of ε, and sends each run's test counts to /v1/audit for its accuracy discrepancy.
"""

import argparse

import numpy as np
import pandas as pd
from diffprivlib.models import RandomForestClassifier as PrivateForest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from privacy_cost.client import Client

# Each feature's possible range, fixed in advance: reading it off the data would leak.
BOUNDS = {
    "decile1b": (1, 10),
    "decile3": (1, 10),
    "lsat": (10, 48),
    "ugpa": (0, 4),
    "zfygpa": (-4, 4),
    "zgpa": (-4, 4),
    "fulltime": (1, 2),
    "fam_inc": (1, 5),
    "male": (0, 1),
    "tier": (1, 6),
}
MINORITY = "Non-White"


def audit_run(client, groups, labels, predictions):
    """Any training run can be audited like this, from its test set's counts."""
    cells = {
        "tp": labels & predictions,
        "fp": ~labels & predictions,
        "fn": labels & ~predictions,
        "tn": ~labels & ~predictions,
    }
    rows = [
        {"name": name, **{cell: hits[groups == name].sum() for cell, hits in cells.items()}}
        for name in np.unique(groups)
    ]
    population = {"type": "confusion_counts", "keyed_by": "true_group", "metric": "error_rate", "groups": rows}
    answer = client.audit({"mechanism": {"type": "none"}, "population": population, "compare_to": "overall"})
    return next(gap for gap in answer.gaps if gap.group == MINORITY)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the path of law_school.csv")
    parser.add_argument("--url", default="http://127.0.0.1:8000")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--depth", type=int, default=10, help="diffprivlib builds all 2^depth leaves")
    parser.add_argument("--epsilons", type=float, nargs="+", default=[0.001, 0.01, 0.04, 0.055, 0.07, 0.2, 1, 10])
    arguments = parser.parse_args()

    people = pd.read_csv(arguments.data)
    training, test = train_test_split(people, test_size=0.3, random_state=0)
    features, bounds = list(BOUNDS), tuple(np.array(list(BOUNDS.values()), float).T)
    groups, labels = test.race.to_numpy(str), test.pass_bar.to_numpy(bool)

    print("epsilon  run  error  discrepancy  95% interval")
    with Client(arguments.url) as client:
        for epsilon in [*arguments.epsilons, np.inf]:
            figures = []
            for run in range(arguments.runs):
                if epsilon < np.inf:
                    forest = PrivateForest(
                        10, epsilon=epsilon, bounds=bounds, classes=[0, 1], max_depth=arguments.depth, random_state=run
                    )
                else:
                    forest = RandomForestClassifier(10, max_depth=50, random_state=run)
                forest.fit(training[features].to_numpy(), training.pass_bar.to_numpy(int))
                predictions = forest.predict(test[features].to_numpy()).astype(bool)
                gap, error = audit_run(client, groups, labels, predictions), np.mean(predictions != labels)
                figures.append((error, gap.estimate))
                print(f"{epsilon:7g}  {run:3}  {error:.3f}  {gap.estimate:+11.3f}  {gap.low:+.3f} to {gap.high:+.3f}")
            errors, discrepancies = np.array(figures).T
            print(
                f"{epsilon:7g} mean  {errors.mean():.3f}  {discrepancies.mean():+11.3f}  runs from "
                f"{discrepancies.min():+.3f} to {discrepancies.max():+.3f}"
            )


if __name__ == "__main__":
    main()
