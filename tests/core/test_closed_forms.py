"""The one formula against the paper's closed forms, written out here on their own."""

import itertools
import math

import mpmath
import numpy as np
import pytest
import scipy.linalg
import scipy.stats

from privacy_cost.core import (
    InputError,
    Population,
    Product,
    RandomizedResponse,
    SubsetSelection,
    TransitionMatrix,
    UnaryEncoding,
    cost,
)
from privacy_cost.core.planning.cost import violation_law


def phi(gamma, r1, r2):
    keep = 1 - gamma
    first = (gamma * r1 + keep) ** 2 * (keep * r1 * r2 + gamma)
    second = (keep * r1 + gamma) ** 2 * (gamma * r1 * r2 + keep)
    return (1 - 2 * gamma) ** 2 * r1 * (r1 + r2) / (first + second)


def random_population(rng, groups, missing=False):
    shares, variances, mean_h, answering = rng.uniform(0.1, 1, (4, groups))
    return Population(shares, variances, mean_h, answering if missing else None)


def ratios(population):
    (w0, w1), (u0, u1) = population.shares * population.mean_h, population.variances / population.mean_h
    return w0 / w1, u0 / u1


@pytest.mark.parametrize("gamma", [0.001, 0.1, 0.25, 0.49])
def test_two_groups_give_phi_and_psi(rng, gamma):
    for _ in range(20):
        population = random_population(rng, 2)
        result = cost(RandomizedResponse(math.log(1 / gamma - 1), 2), population)
        w0, w1 = population.shares * population.mean_h
        psi = (1 - 2 * gamma) * w0 * w1 / (((1 - gamma) * w0 + gamma * w1) * (gamma * w0 + (1 - gamma) * w1))
        assert result.are == pytest.approx(phi(gamma, *ratios(population)), rel=1e-12)
        assert result.psi_matrix[0, 0] == pytest.approx(psi, rel=1e-12)


@pytest.mark.parametrize(("epsilon", "small"), list(itertools.product([1e-12, 1e-6, 40, 800], [1e-14, 0.3])))
@pytest.mark.parametrize("reference", [0, 1])
def test_extreme_inputs_keep_their_digits(epsilon, small, reference):
    result = cost(RandomizedResponse(epsilon, 2), Population([1 - small, small], 1.0), reference)
    with mpmath.workdps(80):
        gamma, w1 = 1 / (1 + mpmath.exp(epsilon)), mpmath.mpf(small)
        w0 = 1 - w1
        psi = (1 - 2 * gamma) * w0 * w1 / (((1 - gamma) * w0 + gamma * w1) * (gamma * w0 + (1 - gamma) * w1))
        expected = [float(phi(gamma, w0 / w1, 1)), float(psi)]
    np.testing.assert_allclose([result.are, result.psi_matrix[0, 0]], expected, rtol=1e-12)


def test_the_efficiency_can_exceed_the_bound_that_the_paper_states():
    are = cost(RandomizedResponse(math.log(3), 2), Population([0.2, 0.8], [10, 1])).are
    assert are == pytest.approx(0.3845, abs=1e-4)
    assert are > (1 - 2 * 0.25) ** 2


def test_missing_attributes(rng):
    for _ in range(20):
        population = random_population(rng, 2, missing=True)
        (r1, r2), (omega0, omega1) = ratios(population), population.response_rates
        assert cost(RandomizedResponse(math.inf, 2), population).are == pytest.approx(
            (r1 + r2) / (r2 / omega0 + r1 / omega1)
        )


@pytest.mark.parametrize(("groups", "missing"), list(itertools.product([3, 5, 7], [False, True])))
def test_many_groups_give_the_sandwich_and_its_worst_eigenvalue(rng, groups, missing):
    def gap_covariance(s, w):
        return np.diag((s / w**2)[1:]) + s[0] / w[0] ** 2

    written_out = 0.6 * np.eye(groups) + 0.4 * rng.dirichlet(np.ones(groups), groups)
    symmetric = (1 + (math.e - 1) * np.eye(groups)) / (groups - 1 + math.e)
    for mechanism, matrix in ((TransitionMatrix(written_out), written_out), (RandomizedResponse(1, groups), symmetric)):
        population = random_population(rng, groups, missing)
        w, s = population.shares * population.mean_h, population.shares * population.variances
        channel = matrix * population.response_rates[:, None] if missing else matrix
        mixture = channel.T * w / (channel.T @ w)[:, None]
        psi, proxy = mixture[1:, 1:] - mixture[0, 1:], gap_covariance(channel.T @ s, channel.T @ w)
        private = np.linalg.inv(psi) @ proxy @ np.linalg.inv(psi).T
        result = cost(mechanism, population)
        np.testing.assert_allclose(result.psi_matrix, psi, atol=1e-13)
        np.testing.assert_allclose(result.covariance_proxy, proxy)
        np.testing.assert_allclose(result.covariance_private, private)
        assert result.worst_case_are == pytest.approx(scipy.linalg.eigvalsh(gap_covariance(s, w), private)[0])


def test_groups_without_variance():
    noisy, exact = RandomizedResponse(1, 3), RandomizedResponse(math.inf, 3)
    one = cost(noisy, Population([0.5, 0.3, 0.2], [1, 2, 0]))
    assert one.worst_case_are == pytest.approx(scipy.linalg.eigvalsh(one.covariance, one.covariance_private)[0])
    two = Population([0.5, 0.3, 0.2], [1, 0, 0])
    assert (cost(noisy, two).worst_case_are, cost(exact, two).worst_case_are) == (0, 1)


@pytest.mark.parametrize("are", [1e-4, 0.3, 0.99])
def test_the_inflation_probability_is_the_cauchy_mass_within_one(are):
    law = scipy.stats.cauchy(are, math.sqrt(are * (1 - are)))
    assert violation_law(np.array(are))[2] == pytest.approx(law.cdf(1) - law.cdf(-1))


@pytest.mark.parametrize(
    ("mechanism", "published"),
    [
        (RandomizedResponse(1, 2), 0.000092),
        (RandomizedResponse(1, 32), 0.001108),
        (UnaryEncoding(1, 32), 0.000368),
        (UnaryEncoding(1, 32, "symmetric"), 0.000392),
    ],
)
def test_published_variances_of_an_absent_share(mechanism, published):
    """Arcolezi et al., arXiv 2111.04636, Table 2: n = 10,000 and ε = 1."""
    everyone_in_group_1 = np.eye(mechanism.group_count)[1]
    assert mechanism.noise(everyone_in_group_1)[0, 0] / 10_000 == pytest.approx(published, abs=5e-7)


@pytest.mark.parametrize(("groups", "size"), [(2, 1), (3, 2), (5, 1), (5, 2), (6, 4)])
def test_subset_moments_equal_those_of_every_report_listed(rng, groups, size):
    patterns = np.array([np.isin(range(groups), subset) for subset in itertools.combinations(range(groups), size)])
    chances = np.where(patterns.T, math.exp(1.3), 1)
    chances /= chances.sum(axis=1, keepdims=True)
    mechanism, spread = SubsetSelection(1.3, groups, size), rng.uniform(size=groups)
    weights = mechanism.weights(spread, patterns)
    np.testing.assert_allclose(chances @ weights, np.eye(groups), atol=1e-12)
    np.testing.assert_allclose(mechanism.noise(spread), weights.T * (spread @ chances) @ weights - np.diag(spread))
    first, second = np.triu_indices(groups)
    np.testing.assert_allclose(
        mechanism.pair_noise(first, second, spread) @ spread, mechanism.noise(spread)[first, second]
    )


def test_a_product_adds_its_epsilons_even_where_its_entries_underflow():
    product = Product([RandomizedResponse(800, 2), RandomizedResponse(700, 3)])
    assert product.epsilon == 1500
    assert cost(product, Population(np.ones(6), 1.0)).are == pytest.approx(1)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: Population([1.0], 1),
        lambda: Population([0.5, -0.5], 1),
        lambda: Population([0.5, 0.5], [1, math.nan]),
        lambda: Population([0.5, 0.5], [1, 1, 1]),
        lambda: Population([0.5, 0.5], 1, response_rates=[1, 0]),
        lambda: RandomizedResponse(0, 2),
        lambda: UnaryEncoding(1, 2, "optimised"),
        lambda: SubsetSelection(1, 3, 3),
        lambda: TransitionMatrix([[0.5, 0.5], [0.5, 0.5]]),
        lambda: cost(RandomizedResponse(1, 3), Population([0.5, 0.5], 1)),
        lambda: cost(RandomizedResponse(1, 2), Population([0.5, 0.5], 1), reference=-1),
        lambda: cost(RandomizedResponse(1, 2), Population([0.5, 0.5], 0)),
    ],
)
def test_the_library_refuses_what_has_no_answer(attempt):
    with pytest.raises(InputError):
        attempt()
