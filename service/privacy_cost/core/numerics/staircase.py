"""The solver behind a design.

An optimum has staircase columns θ_z S_z with S_z = t + (1 − t) b_z, t = e^−ε and b_z a 0/1 vector (Kairouz,
Oh and Viswanath, "Extremal mechanisms for local differential privacy"). With x_z the differences of b_z from
one group's entry and d_z = s·S_z for s summing to 1, the inverse information splits exactly:

    J⁻¹ = ssᵀ + Dᵀ K⁻¹ D / (1 − t)²,    K = Σ θ_z x_z x_zᵀ / d_z,    Σ θ_z x_z = 0,    Σ θ_z d_z = 1

so a small ε costs no precision. tr(C K⁻¹) is convex in θ. It is minimised over a few columns at a time, and
the multipliers price all 2^k − 2 of them, which both finds the next columns and certifies the result.
"""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, all_but, gram, identity, total

_TARGET_GAP = 1e-8
_MAX_ROUNDS = 60


@dataclass(frozen=True, eq=False)
class Staircase:
    favoured: Array
    """[report, group]: whether the group gives that report e^ε times as often as the others."""
    theta: Array
    least_variance: float
    """No ε-private mechanism has a smaller mean variance of the gaps, summed over the metrics."""


@dataclass(frozen=True, eq=False)
class _Problem:
    """Minimise ‖K^−½ target‖² over θ ≥ 0 with constraintsᵀ θ = (1, 0, …, 0).

    `vectors` and `target` have a first axis over the metrics, whose objectives add up.
    """

    subsets: Array
    vectors: Array
    constraints: Array
    target: Array

    def solved(self, columns: Array, theta: Array) -> tuple[float, Array]:
        """The objective, and K⁻¹."""
        inverse = np.linalg.inv(gram(self.vectors[:, columns], theta))
        return float((self.target * (inverse @ self.target)).sum()), inverse

    def feasible(self, columns: Array, theta: Array) -> Array:
        """θ with the single-group columns, which come first, raised until every row has the same sum."""
        covered = theta @ self.subsets[columns]
        theta = theta.copy()
        theta[: len(covered)] += covered.max() - covered
        scaled: Array = theta / (theta @ self.constraints[columns, 0])
        return scaled


def best_staircase(mass: Array, spread: Array, epsilon: float, reference: int) -> Staircase:
    """`mass` and `spread` are indexed [metric, group]."""
    problem, constant, scale = _formulate(mass, spread, epsilon, reference)
    columns, theta, bound = _generate_columns(problem)
    columns, theta = _sparsify(problem, columns, theta)
    return Staircase(problem.subsets[columns] > 0, theta, (constant + scale * bound) / (mass.shape[1] - 1))


def _formulate(mass: Array, spread: Array, epsilon: float, reference: int) -> tuple[_Problem, float, float]:
    """The problem, and the `constant` and `scale` that turn its objective into the gaps' summed variance."""
    groups = mass.shape[1]
    shares = spread / total(spread)
    codes = np.arange(1, 2**groups - 1)
    subsets = ((codes[:, None] >> np.arange(groups)) & 1).astype(float)
    subsets = subsets[subsets.sum(axis=1).argsort(kind="stable")]
    signal = -np.expm1(-epsilon)
    heights = np.exp(-epsilon) + signal * (shares @ subsets.T)
    unit = identity(groups)
    largest = int(shares[0].argmax())
    differences = unit[all_but(groups, largest)] - unit[largest]
    contrasts = (unit[all_but(groups, reference)] - unit[reference]) * (np.sqrt(total(spread)) / mass)[:, None, :]
    steps = subsets @ differences.T
    vectors = steps / np.sqrt(heights)[..., None]
    # Whitened so that randomized response has K ∝ I and an objective near 1.
    whitening = np.linalg.inv(np.linalg.cholesky(vectors[:, :groups].mT @ vectors[:, :groups]))
    target = whitening @ differences @ contrasts.mT
    size = float((target**2).sum())
    problem = _Problem(subsets, vectors @ whitening.mT, np.column_stack([heights[0], steps]), target / np.sqrt(size))
    return problem, float(((contrasts @ shares[..., None]) ** 2).sum()), float(size / signal**2)


def _generate_columns(problem: _Problem) -> tuple[Array, Array, float]:
    """Columns, their θ, and a lower bound on the objective of every mechanism."""
    groups = problem.subsets.shape[1]
    columns = np.arange(groups)
    theta = np.ones(groups)
    bound = 0.0
    for _ in range(_MAX_ROUNDS):
        theta, multipliers = _minimise(problem, columns, problem.feasible(columns, theta))
        value, inverse = problem.solved(columns, theta)
        gains = ((problem.vectors @ (inverse @ problem.target)) ** 2).sum(axis=(0, 2))
        # Weak duality: with Σθd = 1, no mechanism's Σθ·gain exceeds the largest price. By Cauchy–Schwarz
        # its objective is then at least value² / price, whatever the multipliers are.
        prices = (gains - problem.constraints[:, 1:] @ multipliers[1:]) / problem.constraints[:, 0]
        bound = max(bound, value**2 / float(prices.max()))
        prices[columns] = -np.inf
        entering = np.argsort(-prices)[: 3 * groups]
        entering = entering[prices[entering] > value * (1 + _TARGET_GAP)]
        if not len(entering):
            break
        staying = (theta > 1e-7) | (columns < groups) | (len(columns) < 12 * groups)
        solution = columns, theta
        columns = np.concatenate([columns[staying], entering])
        theta = np.concatenate([theta[staying], np.zeros(len(entering))]) + 0.1 / len(columns)
    else:
        columns, theta = solution
    return columns, theta, bound


def _minimise(problem: _Problem, columns: Array, theta: Array) -> tuple[Array, Array]:
    """A primal-dual interior-point method over these columns: θ, and the constraints' multipliers."""
    vectors = problem.vectors[:, columns]
    constraints = problem.constraints[columns]
    count, rows = constraints.shape
    slack = 0.1 * problem.solved(columns, theta)[0] / (count * theta)
    for _ in range(100):
        value, inverse = problem.solved(columns, theta)
        images = vectors @ (inverse @ problem.target)
        barrier = max(0.2 * float(theta @ slack), 1e-11 * value) / count
        hessian = 2 * ((vectors @ inverse @ vectors.mT) * (images @ images.mT)).sum(axis=0) + np.diag(slack / theta)
        scale = 1 / np.sqrt(hessian.diagonal())
        border = constraints * scale[:, None]
        system = np.block([[hessian * np.outer(scale, scale), border], [border.T, np.zeros((rows, rows))]])
        descent = ((images**2).sum(axis=(0, 2)) + barrier / theta) * scale
        solution = np.linalg.solve(system, np.concatenate([descent, identity(rows)[0] - theta @ constraints]))
        step = solution[:count] * scale
        slack_step = barrier / theta - slack * (1 + step / theta)
        length = 1 / max(1.0, float((-step / theta).max()) / 0.9, float((-slack_step / slack).max()) / 0.9)
        theta = theta + length * step
        slack = slack + length * slack_step
        if theta @ slack < 2e-11 * value and step @ hessian @ step < 1e-14 * value:
            break
    return theta, solution[count:]


def _sparsify(problem: _Problem, columns: Array, theta: Array) -> tuple[Array, Array]:
    """Drop the columns that the barrier alone keeps above zero, and make the rows sum to 1 again."""
    groups = problem.subsets.shape[1]
    value = problem.solved(columns, theta)[0]
    if (theta > 1e-6).sum() > groups * (groups + 1) // 2:
        theta = _fewest_columns(problem, columns, theta)
    for smallest in (1e-4, 1e-6, 1e-8):
        kept = theta > smallest
        scaled = problem.constraints[columns[kept]] * theta[kept, None]
        change = np.linalg.lstsq(scaled.T, identity(groups)[0] - scaled.sum(axis=0))[0]
        mended = theta[kept] * (1 + change)
        exact = np.ptp(mended @ problem.subsets[columns[kept]]) < 1e-14 and mended.min() > 0
        full_rank = np.linalg.matrix_rank(problem.vectors[0, columns[kept]]) == groups - 1
        if exact and full_rank and problem.solved(columns[kept], mended)[0] <= value * (1 + _TARGET_GAP):
            return columns[kept], mended
    theta = problem.feasible(columns, theta)
    return columns[theta > 0], theta[theta > 0]


def _fewest_columns(problem: _Problem, columns: Array, theta: Array) -> Array:
    """Ties leave many optima. By Carathéodory's theorem one with the same K has at most k(k + 1)/2 columns."""
    from scipy.optimize import nnls  # Half a second to import, and seldom needed.

    vectors = problem.vectors[:, columns]
    first, second = np.triu_indices(vectors.shape[-1])
    features = np.column_stack([*(vectors[..., first] * vectors[..., second]), problem.constraints[columns]])
    sparse: Array = nnls(features.T, theta @ features, maxiter=100 * len(columns))[0]
    return sparse
