"""A five-layer network under DP-SGD on long-tailed clusters, beside the service's floor and learner."""

import math
from itertools import pairwise, product

import numpy as np

from . import runs
from .drawing import COLOURS, TITLES, band, panels
from .long_tail import MAJORITY_SUBPOPULATIONS, MINORITY_MASS, Clusters, for_a_replaced_row

ROWS, TEST_ROWS, DELTA, WIDTH = 10_000, 50_000, 1e-3, 96


def train(hardness, epsilon, epochs, repeat):
    """A repeat has its own clusters, labels and rows, which are the same at every ε."""
    from torch import nn

    from .dp_sgd import predictions

    rng = np.random.default_rng([repeat, round(hardness * ROWS)])
    clusters = Clusters.drawn(rng, round(hardness * ROWS))
    (features, labels, _), (tested, truth, minority) = clusters.sample(rng, ROWS), clusters.sample(rng, TEST_ROWS)

    def network():
        layers = [nn.Linear(*sizes) for sizes in pairwise([features.shape[1], *[WIDTH] * 4, 2])]
        return nn.Sequential(*[part for layer in layers for part in (layer, nn.ReLU())][:-1])

    options = {"delta": DELTA, "epochs": epochs, "rate": 0.1, "learning_rate": 0.01, "seed": repeat}
    return runs.mistakes(minority, predictions(network, features, labels, tested, epsilon=epsilon, **options) != truth)


def theory(client, hardness, epsilon):
    """The floor and the service's learner, at the guarantee that this run has for a replaced row."""
    replaced, delta = for_a_replaced_row(min(epsilon, 100), DELTA)
    request = {
        "minority_mass": MINORITY_MASS,
        "majority_subpopulations": MAJORITY_SUBPOPULATIONS,
        "minority_subpopulations": round(hardness * ROWS),
        "sample_size": ROWS,
        "epsilons": [replaced],
        # A δ of 1 promises nothing, and leaves the floor of the subpopulations that were never seen.
        "delta": min(delta, 1 - 1e-12),
    }
    (point,) = client.long_tail(request).points
    return {
        name: {
            "accuracy": 1 - one.error,
            "minority_accuracy": 1 - one.minority_error,
            "discrepancy": one.minority_error - one.error,
        }
        for name, one in (("floor", point.floor), ("learner", point.learner))
    }


def draw(points):
    figure, axes = panels(2, 2)
    private = [point for point in points if point["epsilon"] < math.inf]
    for colour, hardness in zip(COLOURS, dict.fromkeys(point["hardness"] for point in points), strict=False):
        line = [point for point in private if point["hardness"] == hardness]
        epsilons = [point["epsilon"] for point in line]
        for one, name in zip(axes.flat, TITLES, strict=False):
            band(one, epsilons, line, name, colour, f"c = {hardness:g}")
            for kind, style in (("learner", ":"), ("floor", "--"))[: 1 + (name != "discrepancy")]:
                one.plot(epsilons, [point[kind][name] for point in line], style, color=colour, linewidth=0.9)
    for colour, epsilon in zip(COLOURS, [*dict.fromkeys(point["epsilon"] for point in points)][::-2], strict=False):
        line = [point for point in points if point["epsilon"] == epsilon]
        label = f"ε = {epsilon:g}" if epsilon < math.inf else "No privacy"
        band(axes[1, 1], [point["hardness"] for point in line], line, "discrepancy", colour, label, "c")
    axes[0, 1].legend(fontsize=8)
    axes[1, 1].legend(fontsize=8)
    figure.suptitle("Solid: DP-SGD.  Dotted: the service's learner.  Dashed: the best that the floor allows.", size=10)
    return figure


def main():
    parser = runs.parser_for(__doc__, repeats=5)
    parser.add_argument("--epochs", type=int, default=50)
    parser.add_argument("--hardness", type=float, nargs="+", default=[0.01, 0.05, 0.1, 0.2])
    parser.add_argument("--epsilons", type=float, nargs="+", default=[0.03, 0.1, 0.2, 0.5, 1, 3, 10])
    arguments = parser.parse_args()
    cells = list(product(arguments.hardness, [*sorted(arguments.epsilons), math.inf]))
    settings = [
        {"hardness": hardness, "epsilon": epsilon, "epochs": arguments.epochs, "repeat": repeat}
        for (hardness, epsilon), repeat in product(cells, range(arguments.repeats))
    ]
    counts, points = iter(runs.run_all(train, settings, arguments.cache / "clusters", arguments.processes)), []
    with runs.service(arguments.url) as client:
        for hardness, epsilon in cells:
            measured = runs.across([runs.audited(client, next(counts)) for _ in range(arguments.repeats)])
            runs.show(f"c = {hardness:<5g} ε = {epsilon:<5g}", measured)
            points.append({"hardness": hardness, "epsilon": epsilon, **measured, **theory(client, hardness, epsilon)})
    for name in ("accuracy", "minority_accuracy"):
        margins = [point["floor"][name] - point[name][0] for point in points if point["epsilon"] < math.inf]
        print(f"{TITLES[name]}: the least margin below what the floor allows is {min(margins):.2g}.")
    runs.finish(arguments, "clusters", draw(points), points)


if __name__ == "__main__":
    main()
