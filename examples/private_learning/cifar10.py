"""A private head on a frozen ResNet-18, and what it costs the test images that depend on memorized ones."""

import hashlib
import math
import sys
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from . import runs
from .drawing import COLOURS, TITLES, band, panels
from .images import features_of, read_images
from .long_tail import strongly_influenced

DELTA, SUBSAMPLE, VOTERS, NEIGHBOURS = 1e-5, 0.7, 10, 32


def nearest(features, training):
    """Each image's nearest training images, itself among them, and their squared distances."""
    known, parts = features[training], []
    for block in np.array_split(features, 1 + len(features) // 1000):
        distances = 2 - 2 * block @ known.T
        some = np.argpartition(distances, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
        ordered = np.take_along_axis(some, np.take_along_axis(distances, some, 1).argsort(axis=1), 1)
        parts.append([ordered, np.take_along_axis(distances, ordered, 1)])
    return np.concatenate(parts, axis=1)


def non_private_heads(folder, batch, heads):
    """For each head, the training images that it used and then the images that it gets right.

    A head is a vote of its nearest images, weighted by inverse squared distance. Like the paper's networks, and
    unlike a linear head, it fits all its training images, and so can memorize one.
    """
    labels, training, (neighbours, distances) = (
        np.load(folder / f"{name}.npy") for name in ("labels", "training", "nearest")
    )
    neighbours, weights = neighbours.astype(np.int32), 1 / np.maximum(distances, 1e-6)
    cells = (np.arange(len(labels))[:, None] * (labels.max() + 1) + labels[training][neighbours]).ravel()
    rng, rows = np.random.default_rng(batch), []
    for _ in range(heads):
        used = rng.random(training.sum()) < SUBSAMPLE
        present = used[neighbours]
        voting = weights * (present & (present.cumsum(axis=1, dtype=np.int8) <= VOTERS))
        votes = np.bincount(cells, voting.ravel(), len(labels) * (labels.max() + 1)).reshape(len(labels), -1)
        rows.append(np.append(used, votes.argmax(axis=1) == labels))
    return np.array(rows)


def minority_of(heads, labels, training):
    used, right = np.split(heads, [training.sum()], axis=1)
    return strongly_influenced(used, right[:, training], right[:, ~training], labels[training], labels[~training])


def private_head(folder, epsilon, epochs, repeat):
    """The test images that it gets wrong."""
    from torch import nn

    from .dp_sgd import predictions

    features, labels, training = (np.load(folder / f"{name}.npy") for name in ("features", "labels", "training"))
    head = partial(nn.Linear, features.shape[1], int(labels.max()) + 1, bias=False)
    options = {"delta": DELTA, "epochs": epochs, "rate": 0.1, "learning_rate": 0.2, "seed": repeat}
    guesses = predictions(head, features[training], labels[training], features[~training], epsilon=epsilon, **options)
    return guesses != labels[~training]


def draw(points):
    figure, (axes,) = panels(1, 3)
    *private, plain = points
    for one, name in zip(axes, TITLES, strict=True):
        band(one, [point["epsilon"] for point in private], private, name, COLOURS[0], "DP-SGD")
        one.axhline(plain[name][0], color=COLOURS[4], linestyle="--", linewidth=0.9, label="No privacy")
    axes[1].axhline(0.75, color=COLOURS[1], linestyle=":", label="Where the paper's Γ peaks")
    axes[1].legend(fontsize=8)
    return figure


def main():
    parser = runs.parser_for(__doc__, repeats=5)
    parser.add_argument("data", type=Path, help="an archive or a folder, with train/CLASS/ and test/CLASS/")
    parser.add_argument("--size", type=int, default=96, help="the side to which images are enlarged")
    parser.add_argument("--heads", type=int, default=2000, help="non-private heads")
    parser.add_argument("--epochs", type=int, default=15)
    parser.add_argument("--epsilons", type=float, nargs="+", default=[0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 3, 10])
    arguments = parser.parse_args()
    if not arguments.data.exists():
        sys.exit(f"There is no {arguments.data}.")
    pixels, labels, training = read_images(arguments.data)
    folder = arguments.cache / f"cifar10-{hashlib.sha256(pixels).hexdigest()[:8]}-{arguments.size}"
    embed = partial(features_of, pixels, arguments.size, folder / "features", arguments.processes)
    features = runs.kept(folder / "features.npy", embed)
    runs.kept(folder / "labels.npy", lambda: labels)
    runs.kept(folder / "training.npy", lambda: training)
    runs.kept(folder / "nearest.npy", partial(nearest, features, training))

    batches = [{"batch": batch, "heads": 100} for batch in range(math.ceil(arguments.heads / 100))]
    heads = np.concatenate(
        runs.run_all(partial(non_private_heads, folder), batches, folder / "heads", arguments.processes)
    )
    minority, (first, second) = (
        minority_of(heads, labels, training),
        (minority_of(half, labels, training) for half in np.split(heads, 2)),
    )
    overlap = (first & second).sum() / max((first | second).sum(), 1)
    print(
        f"The minority is {minority.mean():.1%} of the test images. Each half of the heads finds sets that overlap by"
        f" {overlap:.0%}."
    )

    epsilons = [*sorted(arguments.epsilons), math.inf]
    settings = [
        {"epsilon": epsilon, "epochs": arguments.epochs, "repeat": repeat}
        for epsilon, repeat in product(epsilons, range(arguments.repeats))
    ]
    wrong, points = (
        iter(runs.run_all(partial(private_head, folder), settings, folder / "private", arguments.processes)),
        [],
    )
    with runs.service(arguments.url) as client:
        for epsilon in epsilons:
            repeats = [runs.audited(client, runs.mistakes(minority, next(wrong))) for _ in range(arguments.repeats)]
            runs.show(f"ε = {epsilon:<5g}", measured := runs.across(repeats))
            points.append({"epsilon": epsilon, **measured})
    runs.finish(arguments, "cifar10", draw(points), points)


if __name__ == "__main__":
    main()
