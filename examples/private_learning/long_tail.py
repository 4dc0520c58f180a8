"""The parts of the experiments that need only numpy."""

import math
from dataclasses import dataclass

import numpy as np

MINORITY_MASS, MAJORITY_SUBPOPULATIONS = 0.2, 51
_ELSEWHERE, _SPREAD = 1e-4, 0.01


@dataclass(frozen=True)
class Clusters:
    """Gaussians on distinct vertices of two hypercubes, each with a random label. The majority's come first."""

    centres: np.ndarray
    labels: np.ndarray

    @classmethod
    def drawn(cls, rng, minority_subpopulations):
        first, second = _vertices(rng, MAJORITY_SUBPOPULATIONS), _vertices(rng, minority_subpopulations)
        centres = np.full((len(first) + len(second), first.shape[1] + second.shape[1]), _ELSEWHERE)
        centres[: len(first), : first.shape[1]], centres[len(first) :, first.shape[1] :] = first, second
        return cls(centres, rng.integers(2, size=len(centres)))

    def sample(self, rng, rows):
        """Features, labels, and whether each row is the minority's."""
        minority = rng.random(rows) < MINORITY_MASS
        rare = rng.integers(MAJORITY_SUBPOPULATIONS, len(self.labels), rows)
        cluster = np.where(minority, rare, rng.integers(MAJORITY_SUBPOPULATIONS, size=rows))
        centres = self.centres[cluster]
        features = centres + _SPREAD * rng.normal(size=centres.shape) * (centres != _ELSEWHERE)
        return features.astype(np.float32), self.labels[cluster], minority


def _vertices(rng, count):
    """Of the smallest cube that has so many."""
    width = max(math.ceil(math.log2(count)), 1)
    return 2.0 * (rng.choice(2**width, count, replace=False)[:, None] >> np.arange(width) & 1) - 1


def for_a_replaced_row(epsilon, delta):
    """From a guarantee for an added row, as Opacus gives it. Replacing is removing and adding: a group of two."""
    return 2 * epsilon, (1 + math.exp(epsilon)) * delta


def influence(used, right):
    """Feldman and Zhang's (2020) estimate, indexed [training row, judged row]: the share of models that get the
    judged row right among those trained with the training row, less that among the others. Both have a row a model."""
    used = used.astype(np.float32)
    return (used / used.sum(axis=0) - (1 - used) / (1 - used).sum(axis=0)).T @ right.astype(np.float32)


def self_influence(used, right):
    return (used & right).sum(axis=0) / used.sum(axis=0) - (~used & right).sum(axis=0) / (~used).sum(axis=0)


def strongly_influenced(used, training_right, test_right, training_labels, test_labels, threshold=0.1):
    """The test rows that owe their label to one memorized training row of their class."""
    memorized, found = self_influence(used, training_right) > threshold, np.zeros(len(test_labels), bool)
    for label in np.unique(test_labels):
        pairs = influence(used[:, memorized & (training_labels == label)], test_right[:, test_labels == label])
        found[test_labels == label] = pairs.max(axis=0, initial=0) > threshold
    return found
