"""Rows that are really randomized, one by one, against the predicted covariance and the audit's intervals."""

import math
from collections import Counter

import numpy as np
import pytest

from benchmarks.studies import covers
from privacy_cost.core import (
    InputError,
    Moments,
    Population,
    Product,
    RandomizedResponse,
    SubsetSelection,
    TransitionMatrix,
    UnaryEncoding,
    audit,
    cost,
    design,
    privatize,
)

SHARES = np.array([0.4, 0.25, 0.2, 0.15])
SQUARE = [[0.7, 0.1, 0.1, 0.1], [0.05, 0.8, 0.1, 0.05], [0.2, 0.05, 0.7, 0.05], [0.1, 0.1, 0.05, 0.75]]
MECHANISMS = {
    "randomized response": lambda: RandomizedResponse(2, 4),
    "square matrix": lambda: TransitionMatrix(SQUARE),
    "optimized unary": lambda: UnaryEncoding(2.5, 4),
    "symmetric unary": lambda: UnaryEncoding(2.5, 4, "symmetric"),
    "subset selection": lambda: SubsetSelection(2.5, 4, 2),
    "rectangular matrix": lambda: TransitionMatrix(
        np.hstack([0.6 * np.array(SQUARE), 0.4 * np.array([[0.9, 0.1]] * 2 + [[0.1, 0.9]] * 2)])
    ),
    "designed": lambda: design(Population(SHARES, 1.0), 1.5).mechanism,
    "product": lambda: Product([RandomizedResponse(2, 2), RandomizedResponse(1.5, 2)]),
}
ROWS, STUDIES = 5000, 1200


def audit_of_rows(rng, mechanism, shares, rates, answering, reference=0):
    groups = rng.choice(len(shares), STUDIES * ROWS, p=shares)
    outcomes, answered = rng.random(len(groups)) < rates[groups], rng.random(len(groups)) < answering[groups]
    reports, patterns = mechanism.sample(groups, rng.random), None
    if mechanism.set_valued:
        bits = 1 << np.arange(len(shares))
        reports, patterns = reports @ bits, (np.arange(2 ** len(shares))[:, None] & bits) > 0
    width = len(mechanism.weights(shares, patterns)) + 1
    cells = np.repeat(np.arange(STUDIES), ROWS) * width + np.where(answered, reports, width - 1)
    sums = Moments.from_counts(
        *(np.bincount(cells, weights, STUDIES * width).reshape(STUDIES, width) for weights in (outcomes, None))
    )
    return audit(
        mechanism, sums.map(lambda x: x[:, :-1]), reference, patterns=patterns, unreported=sums.map(lambda x: x[:, -1:])
    )


def assert_covariance(found, predicted):
    assert found.gaps.known.all()
    scale = np.sqrt(np.outer(predicted.diagonal(), predicted.diagonal()))
    measured = ROWS * np.cov(found.gaps.estimate.data.T)
    assert np.abs((measured - predicted) / scale).max() < 4 * math.sqrt(2 / STUDIES)


@pytest.mark.parametrize("reference", [0, "overall"])
def test_three_groups_with_missingness(rng, reference):
    shares, answering, mechanism = np.array([0.5, 0.3, 0.2]), np.array([0.9, 0.6, 0.75]), RandomizedResponse(1.5, 3)
    predicted = cost(mechanism, Population.from_rate(shares, 0.3, response_rates=answering), reference)
    assert_covariance(
        audit_of_rows(rng, mechanism, shares, np.full(3, 0.3), answering, reference), predicted.covariance_private
    )


@pytest.mark.parametrize("name", MECHANISMS)
@pytest.mark.slow
def test_a_fair_model_has_the_predicted_covariance_and_is_seldom_accused(rng, name):
    mechanism, answering = MECHANISMS[name](), np.array([1, 0.8, 0.9, 1])
    found = audit_of_rows(rng, mechanism, SHARES, np.full(4, 0.4), answering)
    assert_covariance(
        found, cost(mechanism, Population.from_rate(SHARES, 0.4, response_rates=answering)).covariance_private
    )
    assert (found.equality_test.degrees_of_freedom == 3).all()
    assert (found.equality_test.p_value < 0.05).mean() == pytest.approx(0.05, abs=0.022)


@pytest.mark.parametrize("name", MECHANISMS)
@pytest.mark.slow
def test_the_intervals_cover_an_unfair_models_gaps(rng, name):
    rates = np.array([0.2, 0.5, 0.35, 0.7])
    found = audit_of_rows(rng, MECHANISMS[name](), SHARES, rates, np.ones(4))
    np.testing.assert_allclose(covers(found.gaps, rates[1:] - rates[0]).mean(axis=0), 0.95, atol=0.022)
    np.testing.assert_allclose(found.gap_standard_errors.mean(axis=0), found.gaps.estimate.std(axis=0), rtol=0.1)


def test_privatize_follows_the_mechanism_and_keeps_missing_values():
    reports = privatize(["a"] * 20_000 + [None, math.nan], RandomizedResponse(math.log(4), 3), ["a", "b", "c"], seed=1)
    assert reports[-2:] == [None, None]
    counts = Counter(reports)
    assert [counts[name] / 20_000 for name in "abc"] == pytest.approx([4 / 6, 1 / 6, 1 / 6], abs=0.012)


def test_privatize_repeats_only_with_a_seed():
    def run(seed):
        return privatize("ab" * 200, SubsetSelection(1, 3, 2), "abc", seed=seed)

    assert run(7) == run(7)
    assert run(None) != run(None)
    assert set(run(None)) == {"110", "101", "011"}


def test_privatize_refuses_a_stranger_and_unnamed_reports():
    with pytest.raises(InputError, match="-1"):
        privatize(["a", -1], RandomizedResponse(1, 2), ["a", "b"])
    with pytest.raises(InputError, match="6 reports"):
        privatize("a", MECHANISMS["rectangular matrix"](), "abcd")
