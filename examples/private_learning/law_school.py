"""Who pays for a private random forest on the LSAC Law School data (Wightman, 1998; as cleaned by Le Quy et al.)?"""

import hashlib
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from . import runs
from .drawing import COLOURS, band, panels
from .random_trees import forest_predictions

# Each feature's possible range, fixed in advance: reading it off the data would leak. The last six are categories.
BOUNDS = {
    "lsat": (10, 48),
    "ugpa": (0, 4),
    "zfygpa": (-4, 4),
    "zgpa": (-4, 4),
    "decile1b": (1, 10),
    "decile3": (1, 10),
    "fulltime": (1, 2),
    "fam_inc": (1, 5),
    "male": (0, 1),
    "tier": (1, 6),
}
FORESTS = {
    "depth 10": {"depth": 10},
    "depth 50": {"depth": 50},
    # What diffprivlib 0.5 makes of max_depth=50 for these features.
    "depth 7 by category": {"depth": 7, "categorical": range(4, 10)},
}
MINORITIES = {"non-White women": (0,), "non-White men": (1,), "non-White": (0, 1)}
EPSILONS = [0.001, 0.003, 0.01, 0.02, 0.03, 0.04, 0.045, 0.05, 0.055, 0.06, 0.065, 0.07, 0.1, 0.2, 0.5, 1, 10]


def split(path, repeat):
    people = pd.read_csv(path).sample(frac=1, random_state=repeat)
    return people[: len(people) * 7 // 10], people[len(people) * 7 // 10 :]


def train(path, forest, repeat):
    """Counts of mistakes, indexed [minority, ε]. Each repeat has its own split and its own trees."""
    (training, test), rng = split(path, repeat), np.random.default_rng(repeat)
    features, tested = (part[list(BOUNDS)].to_numpy() for part in (training, test))
    bounds = np.array(list(BOUNDS.values())).T
    guesses = forest_predictions(
        rng, features, training.pass_bar.to_numpy(), tested, EPSILONS, bounds=bounds, **FORESTS[forest]
    )
    members = [((test.race != "White") & test.male.isin(sexes)).to_numpy() for sexes in MINORITIES.values()]
    return np.array([[runs.mistakes(one, guess != test.pass_bar.to_numpy()) for guess in guesses] for one in members])


def draw(points):
    figure, (axes,) = panels(1, 4)
    for colour, forest in zip(COLOURS, FORESTS, strict=False):
        for one, minority in zip(axes, MINORITIES, strict=False):
            line = [point for point in points if (point["forest"], point["minority"]) == (forest, minority)]
            band(one, EPSILONS, line, "discrepancy", colour, forest)
            one.set(title=minority, ylim=(-0.06, 0.23))
        band(axes[3], EPSILONS, line, "accuracy", colour, forest)
    axes[0].plot([0.04, 0.055, 0.07], [0.14, 0.21, 0.15], "x--", color=COLOURS[4], label="the paper")
    axes[0].legend(fontsize=8, loc="center right")
    return figure


def main():
    parser = runs.parser_for(__doc__, repeats=100)
    parser.add_argument("data", type=Path, help="law_school.csv")
    arguments = parser.parse_args()
    folder = arguments.cache / f"law-school-{hashlib.sha256(arguments.data.read_bytes()).hexdigest()[:8]}"
    settings = [{"forest": forest, "repeat": repeat} for forest, repeat in product(FORESTS, range(arguments.repeats))]
    counts = np.array(runs.run_all(partial(train, arguments.data), settings, folder, arguments.processes))
    counts, points = counts.reshape(len(FORESTS), arguments.repeats, *counts.shape[1:]), []
    with runs.service(arguments.url) as client:
        for (first, forest), (second, minority) in product(enumerate(FORESTS), enumerate(MINORITIES)):
            print(f"{forest}, {minority}", flush=True)
            for third, epsilon in enumerate(EPSILONS):
                repeats = [runs.audited(client, one) for one in counts[first, :, second, third]]
                runs.show(f"  ε = {epsilon:<5g}", measured := runs.across(repeats))
                each = [one["discrepancy"] for one in repeats]
                points.append({"forest": forest, "minority": minority, "epsilon": epsilon, **measured, "runs": each})
    runs.finish(arguments, "law_school", draw(points), points)


if __name__ == "__main__":
    main()
