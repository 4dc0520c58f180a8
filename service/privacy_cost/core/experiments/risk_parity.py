"""Regression under equal squared error in two groups ("The Cost of Privacy in Fair Machine Learning", §4).

X | a ~ N(μ_a, I) and Y = β_aᵀX + noise.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..data.population import Population
from ..errors import InputError
from ..numerics.arrays import Array, gram, identity, outer
from ..numerics.constrained import evaluate, minimise_subject_to

MIN_FITS = 10
_ROWS_AT_ONCE = 200_000
_Z_95 = 1.959963984540054


@dataclass(frozen=True, eq=False)
class Model:
    """`means` and `coefficients` have a row for each of the two groups."""

    share_0: float
    means: Array
    coefficients: Array
    noise: float

    @cached_property
    def risks(self) -> Array:
        """Each group's mean squared error, as a quadratic in the coefficients."""
        features = identity(self.means.shape[1])
        lift = np.concatenate([np.stack([features, features]), self.coefficients[:, None, :]], axis=1)
        risks: Array = lift @ (features + outer(self.means)) @ lift.mT
        risks[:, -1, -1] += self.noise**2
        return risks

    def population(self) -> Population:
        """The groups at the fair optimum, if the theorem holds there."""
        shares = np.array([self.share_0, 1 - self.share_0])
        gap = self.risks[1] - self.risks[0]
        optimum = minimise_subject_to(np.tensordot(shares, self.risks, 1), gap)
        gradient = gap[:-1] @ np.append(optimum.coefficients, -1)
        flat = np.abs(gradient).max() <= 1e-7 * np.abs(self.risks[:, :-1]).max()
        if np.array_equal(*self.coefficients) or (optimum.solved and flat):
            raise _no_theorem(
                "the constraint's gradient is zero at the optimum, as it is when both groups have the same "
                "coefficients. Give them different ones"
            )
        if not optimum.solved:
            cause = "the fair optimum is not unique" if optimum.feasible else "no model has equal risk in both groups"
            raise _no_theorem(f"{cause}. Change the means, the coefficients or the share")
        bias = ((self.coefficients - optimum.coefficients) * self.means).sum(axis=1)
        return Population(shares, 2 * evaluate(self.risks, optimum.coefficients) ** 2 - 2 * bias**4)


def _no_theorem(cause: str) -> InputError:
    return InputError("theorem_does_not_apply", "The theorem does not apply here: {cause}.", cause=cause)


class TrainedGaps(NamedTuple):
    """The population gaps of trained models, indexed [γ, replicate]; the first row used the true attribute."""

    gaps: Array
    solved: Array


def train(model: Model, rows: int, gammas: Array, replicates: int, seed: int) -> TrainedGaps:
    """Every γ sees the same data and the same uniform draws, so a point does not depend on the other γ."""
    rng = np.random.default_rng(seed)
    at_once = max(_ROWS_AT_ONCE // max(rows, 8 * len(gammas)), 1)
    chunks = [
        _train_chunk(model, (min(at_once, replicates - start), rows), np.append(0.0, gammas), rng)
        for start in range(0, replicates, at_once)
    ]
    return TrainedGaps(*(np.concatenate(parts, axis=1) for parts in zip(*chunks, strict=True)))


def _train_chunk(model: Model, shape: tuple[int, int], gammas: Array, rng: np.random.Generator) -> TrainedGaps:
    in_group_1 = rng.random(shape) >= model.share_0
    group = in_group_1.astype(np.intp)
    data = rng.standard_normal((*shape, model.means.shape[1] + 1))
    data[..., :-1] += model.means.take(group, 0)
    data[..., -1] *= model.noise
    data[..., -1] += np.einsum("...i,...i->...", data[..., :-1], model.coefficients.take(group, 0))
    draws = rng.random(shape)
    constraints = []
    both_seen = []
    for gamma in gammas:
        reported = in_group_1 ^ (draws < gamma)
        ones = reported.sum(axis=1, keepdims=True)
        contrast = np.where(reported, 1 / np.maximum(ones, 1), -1 / np.maximum(shape[1] - ones, 1))
        constraints.append(gram(data, contrast))
        both_seen.append((ones[:, 0] > 0) & (ones[:, 0] < shape[1]))
    fit = minimise_subject_to(data.mT @ data / shape[1], np.stack(constraints))
    return TrainedGaps(evaluate(model.risks[1] - model.risks[0], fit.coefficients), fit.solved & np.stack(both_seen))


class Measured(NamedTuple):
    are: float
    low: float
    high: float
    inflation_probability: float


def measure(true_gaps: Array, private_gaps: Array) -> Measured | None:
    """The ratio of two paired samples' variances, with a 95% interval by the delta method on its logarithm."""
    if len(true_gaps) < MIN_FITS:
        return None
    true = (true_gaps - true_gaps.mean()) ** 2
    private = (private_gaps - private_gaps.mean()) ** 2
    if not (true.mean() > 0 and private.mean() > 0):
        return None
    are = true.mean() / private.mean()
    influence = true / true.mean() - private / private.mean()
    factor = np.exp(_Z_95 * influence.std(ddof=1) / np.sqrt(len(true)))
    enlarged = (1 + np.sign(np.abs(private_gaps) - np.abs(true_gaps)).mean()) / 2
    return Measured(float(are), float(are / factor), float(are * factor), float(enlarged))
