import itertools
import math

import mpmath
import numpy as np
import pytest
import scipy.optimize
import scipy.stats

from privacy_cost.core.experiments.long_tail import LongTail, label_chances
from privacy_cost.core.numerics.constrained import evaluate, minimise_subject_to


def test_the_constrained_fit_is_at_least_as_good_as_a_general_optimisers_best(rng):
    def mean_square(rows):
        return rows.T @ rows / len(rows)

    for _ in range(15):
        first, second = rng.normal(size=(2, 12, 3)) + rng.normal(size=(2, 1, 3))
        objective, constraint = mean_square(np.vstack([first, second])), mean_square(first) - mean_square(second)
        fit = minimise_subject_to(objective, constraint)
        equality = {"type": "eq", "fun": lambda beta, matrix=constraint: evaluate(matrix, beta)}
        tries = [
            scipy.optimize.minimize(
                lambda beta, matrix=objective: evaluate(matrix, beta), start, constraints=equality, tol=1e-12
            )
            for start in 3 * rng.normal(size=(8, 2))
        ]
        reached = [one.fun for one in tries if abs(evaluate(constraint, one.x)) < 1e-8]
        assert bool(fit.solved) == bool(reached)
        if reached:
            assert abs(evaluate(constraint, fit.coefficients)) < 1e-9
            assert evaluate(objective, fit.coefficients) == pytest.approx(min(reached), rel=1e-6)


def test_a_constraint_with_no_root_or_no_unique_optimum_is_not_solved():
    never_zero, circle = np.eye(3), np.diag([1.0, 1, -1])
    fit = minimise_subject_to(np.eye(3), np.stack([never_zero, circle]))
    assert fit.solved.tolist() == [False, False]
    assert fit.feasible.tolist() == [False, True]


@pytest.mark.parametrize("prior", [[0.5, 0.5], [0.6, 0.3, 0.1]])
def test_the_learner_is_private_on_every_pair_of_neighbouring_data_sets(prior):
    epsilon, labels = 0.7, len(prior)
    rows = list(itertools.product(range(2), range(labels)))

    def law_of_classifiers(data):
        counts = np.zeros((2, labels))
        for row in data:
            counts[row] += 1
        return np.outer(*label_chances(counts, np.array(prior), epsilon))

    losses = [
        np.log(law_of_classifiers([*shared, one]) / law_of_classifiers([*shared, other])).max()
        for shared in itertools.combinations_with_replacement(rows, 3)
        for one, other in itertools.permutations(rows, 2)
    ]
    assert 0.6 * epsilon < max(losses) <= epsilon


def test_floor_and_learner_equal_their_sums_in_high_precision():
    prior, epsilon, delta = [0.6, 0.3, 0.1], 0.4, 0.01
    tail = LongTail(0.2, 5, 40, 300, np.array(prior))

    def floor(j):
        delta_j = delta * mpmath.expm1(j * epsilon) / mpmath.expm1(epsilon)
        return max(0, 0.4 * (1 - delta_j) / (0.6 * mpmath.exp(j * epsilon) + 0.4))

    def learner(j):
        return sum(p * (1 - p) / (p * mpmath.exp(j * epsilon / 2) + 1 - p) for p in prior)

    for error, found in ((floor, tail.floor(np.array([epsilon]), delta)), (learner, tail.learner(np.array([epsilon])))):
        for mass, value in ((mpmath.mpf(0.8) / 5, found.majority), (mpmath.mpf(0.2) / 40, found.minority)):
            exact = sum(mpmath.binomial(300, j) * mass**j * (1 - mass) ** (300 - j) * error(j) for j in range(301))
            assert value[0] == pytest.approx(float(exact), rel=1e-10, abs=1e-25)
    assert tail.without_privacy().minority[0] == pytest.approx(0.4 * (1 - 0.005) ** 300)


def test_a_billion_rows_agree_with_the_whole_binomial_sum():
    tail = LongTail(0.2, 4, 10**8, 10**9, np.array([0.5, 0.5]))
    seen = np.arange(2 * 10**8 - 150_000, 2 * 10**8 + 150_000)
    whole = scipy.stats.binom.pmf(seen, 10**9, 0.2) @ (1 / (1 + np.exp(seen * 1e-8)))
    assert tail.floor(np.array([1e-8]), 0).majority[0] == pytest.approx(whole, rel=1e-8)
    assert tail.without_privacy().minority[0] == pytest.approx(0.5 * math.exp(-2), rel=1e-7)


def test_the_learner_never_beats_the_floor(rng):
    epsilons = np.geomspace(1e-4, 900, 30)
    for _ in range(30):
        sizes = (int(10 ** rng.uniform(0, 4)) for _ in range(3))
        tail = LongTail(rng.uniform(0.01, 0.9), *sizes, rng.dirichlet(np.ones(rng.integers(2, 6))))
        floor, learner = tail.floor(epsilons, rng.choice([0, 1e-5, 0.1])), tail.learner(epsilons)
        assert (np.array(learner[:3]) >= np.array(floor[:3]) - 1e-15).all()


def test_the_minority_floor_rises_with_hardness_and_as_epsilon_falls():
    epsilons = np.array([5, 1, 0.3, 0.05])
    floors = np.array(
        [
            LongTail(0.2, 50, size, 10_000, np.array([0.5, 0.5])).floor(epsilons, 1e-5).minority
            for size in (100, 500, 2000, 9000)
        ]
    )
    assert (np.diff(floors, axis=0) > 0).all()
    assert (np.diff(floors, axis=1) > 0).all()
