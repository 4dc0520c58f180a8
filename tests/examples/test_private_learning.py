"""What can be tested of the training experiments without PyTorch."""

import math

import numpy as np
import pytest
import scipy.stats

from examples.private_learning import runs
from examples.private_learning.long_tail import (
    Clusters,
    for_a_replaced_row,
    influence,
    self_influence,
    strongly_influenced,
)
from examples.private_learning.random_trees import forest_predictions, leaves
from privacy_cost.client import Client


def test_the_clusters_are_the_papers(rng):
    clusters = Clusters.drawn(rng, 1000)
    features, labels, minority = clusters.sample(rng, 100_000)
    assert (len(np.unique(clusters.centres, axis=0)), features.shape[1]) == (1051, 6 + 10)
    assert minority.mean() == pytest.approx(0.2, abs=0.005)
    assert {*features[minority, :6].flat, *features[~minority, 6:].flat} == {np.float32(1e-4)}
    vertices, cluster, counts = np.unique(features.round() + 0.0, axis=0, return_inverse=True, return_counts=True)
    assert len({*zip(cluster.ravel().tolist(), labels.tolist(), strict=True)}) == len(vertices) == 1051
    assert scipy.stats.chisquare(counts[vertices[:, 0] == 0]).pvalue > 0.001
    assert clusters.labels.mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("deviation", [0.5, 2, 20])
def test_the_converted_guarantee_holds_for_the_gaussian_mechanism(deviation):
    """Adding a row moves a clipped sum by 1, and replacing one by 2. The exact δ is Balle and Wang's (2018)."""

    def exact_delta(epsilon, shift):
        half, rest = shift / (2 * deviation), epsilon * deviation / shift
        return scipy.stats.norm.cdf(half - rest) - math.exp(epsilon) * scipy.stats.norm.cdf(-half - rest)

    epsilon = 2 / deviation
    replaced, delta = for_a_replaced_row(epsilon, exact_delta(epsilon, 1))
    assert exact_delta(replaced, 2) <= delta
    assert exact_delta(epsilon, 2) > exact_delta(epsilon, 1), "Unconverted, the guarantee would not hold."


def test_influence_is_the_effect_of_one_training_row(rng):
    used = rng.random((20_000, 4)) < 0.7
    # Row 0 is memorized, and so is row 1 but for another class. Row 2 is learnt from the others.
    training_right = np.column_stack([used[:, 0], used[:, 1], np.ones((len(used), 2), bool)])
    test_right = np.column_stack([used[:, 0] | used[:, 3], used[:, 1], used[:, 2], rng.random(len(used)) < 0.5])
    assert self_influence(used, training_right) == pytest.approx([1, 1, 0, 0])
    assert influence(used, test_right)[0] == pytest.approx([0.3, 0, 0, 0], abs=0.025)
    found = strongly_influenced(used, training_right, test_right, np.array([0, 1, 0, 0]), np.zeros(4, int))
    assert found.tolist() == [True, False, False, False]


def test_a_leaf_answers_by_permute_and_flip(rng):
    labels, rows, shape = np.array([1, 1, 1, 0]), np.zeros((4, 1)), {"bounds": ([0], [1]), "depth": 0}
    guesses = forest_predictions(rng, rows, labels, rows[:1], np.full(20_000, 0.5), trees=1, **shape)
    assert guesses.mean() == pytest.approx(1 - math.exp(-0.5 * 2) / 2, abs=0.01)


def test_a_tree_splits_ranges_in_two_and_categories_by_value(rng):
    rows = np.column_stack([np.linspace(0, 1, 100_000), np.arange(100_000) % 5])
    assert len(np.unique(leaves(rng, rows[:, :1], ([0], [1]), 2))) == 4
    assert leaves(rng, rows[:, 1:], ([0], [4]), 1, categorical=[0]).tolist() == rows[:, 1].tolist()


def test_finished_work_is_not_done_again(tmp_path):
    first = runs.run_all(np.full, [{"shape": 2, "fill_value": one} for one in (1, 2)], tmp_path, 1)
    again = runs.run_all(None, [{"shape": 2, "fill_value": 2}], tmp_path, 1)
    assert [one.tolist() for one in (*first, *again)] == [[1, 1], [2, 2], [2, 2]]


def test_a_run_is_measured_by_the_audit_and_repeats_by_students_interval(server):
    with Client(server.url, trust_env=False) as client:
        figures = [runs.audited(client, np.array([[800, 40], [200, wrong]])) for wrong in (60, 70, 80)]
    assert figures[0] == pytest.approx({"discrepancy": 0.2, "accuracy": 0.9, "minority_accuracy": 0.7})
    mean, half = runs.across(figures)["minority_accuracy"]
    assert (mean - half, mean + half) == pytest.approx(scipy.stats.t(2, 0.65, 0.05 / 3**0.5).interval(0.95))
