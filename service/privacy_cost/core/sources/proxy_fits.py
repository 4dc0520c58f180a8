"""Imputing each cell's group from its proxy, within one outcome class. docs/method.md has the derivation.

With S for "a report came back" and π the chance of being asked, every cell's weight is

    W̃_a = S u_a Ŵ_a / π + (1 − D) m_a,    D = Σ_c S u_c Ŵ_c / π

D has mean 1, so any imputation m leaves W̃ unbiased. The assumption about who answers sets u and m.
"""

from typing import NamedTuple

import numpy as np

from .. import safeguards
from ..numerics.arrays import Array, combine, diagonal_matrix, divide, gram, identity, reciprocal, total

# Proxies are rounded, so an eigenvalue this small beside the largest holds nothing.
_NEGLIGIBLE = 1e-10


class Cells(NamedTuple):
    people: Array
    inverse_probability: Array
    """S / π: how many people a cell's report stands for, before allowing for nonresponse."""
    weights: Array
    """Ŵ[cell, group]."""
    features: Array
    """The proxy's probabilities, and a column for having none. Each cell's add up to 1."""

    @property
    def group_shape(self) -> tuple[int, ...]:
        return *self.people.shape[:-1], self.weights.shape[-1]


class Fit(NamedTuple):
    weights: Array
    influence: Array
    """The weights to use in a variance."""
    nonresponse_weight: Array
    """u for each group."""
    identified: Array
    """The groups that these cells can tell from the others."""
    imputed: Array
    """m for each cell."""

    def where(self, chosen: Array, other: "Fit") -> "Fit":
        """This fit for the chosen tables of a batch, and the other for the rest."""
        cells = chosen[..., None, None]
        groups = chosen[..., None]
        return Fit(*map(np.where, (cells, cells, groups, groups, cells), self, other))


def by_group(cells: Cells) -> Fit:
    """m = 0: plain inverse-probability weighting of the answers."""
    weights = cells.inverse_probability[:, None] * cells.weights
    return Fit(
        weights=weights,
        influence=weights,
        nonresponse_weight=np.ones(cells.group_shape),
        identified=np.ones(cells.group_shape, bool),
        imputed=np.zeros_like(weights),
    )


def at_random(cells: Cells) -> Fit:
    """m is the least-squares fit of Ŵ on the proxy among the respondents."""
    people, inverse_probability, weights, features = cells
    mass = people * inverse_probability
    respondents = total(mass)[..., None]
    nonresponse_weight = total(people)[..., None] / respondents
    mean, mean_features = (combine(mass, values)[..., None, :] / respondents for values in (weights, features))
    centred = features - mean_features
    answers = respondents**2 / total(mass * inverse_probability)[..., None]
    spread = safeguards.cautious_spread(gram(centred, mass), gram(centred, people) / nonresponse_weight, answers)
    inverse = _pseudoinverse(spread, respondents[..., 0])
    fitted = centred @ (inverse @ ((centred * mass[..., None]).mT @ (weights - mean)))
    leverage = inverse_probability * ((centred @ inverse) * centred).sum(axis=-1)
    by_chance = total(mass * leverage * ((weights - mean - fitted) ** 2).sum(axis=-1))
    shrinkage = np.asarray(safeguards.trust_in_fit(total(mass * (fitted**2).sum(axis=-1)), by_chance))
    imputed = mean + shrinkage[..., None] * fitted
    own = nonresponse_weight * inverse_probability[:, None]
    leverage = inverse_probability / respondents[..., 0] + shrinkage * leverage
    return Fit(
        weights=imputed + own * (weights - imputed),
        influence=imputed + own * safeguards.left_out_residuals(weights - imputed, leverage),
        nonresponse_weight=np.broadcast_to(nonresponse_weight[..., 0], cells.group_shape),
        identified=np.ones(cells.group_shape, bool),
        imputed=imputed,
    )


def by_group_and_outcome(cells: Cells) -> Fit:
    """m averages to (a = b) over group b's respondents, so its total over all cells counts the whole group."""
    people, inverse_probability, weights, features = cells
    reported = inverse_probability[:, None] * weights
    respondents = combine(people, reported)
    present = respondents > 1e-9 * total(respondents)

    def group_means(values: Array) -> Array:
        return divide((reported * people[..., None]).mT @ values, respondents[..., None], 0.0)

    # With more proxy columns than groups, the m with the least variance is taken.
    profiles = group_means(features)
    whitened = _pseudoinverse(gram(features, people), total(people)) @ profiles.mT
    separation = profiles @ whitened
    imputed = features @ whitened @ _pseudoinverse(separation, np.abs(separation).max(axis=(-2, -1))[..., None])
    nonresponse_weight = divide(combine(people, imputed), respondents, 0.0)
    own = nonresponse_weight[..., None, :] * reported
    final = own + (1 - total(own)) * imputed

    errors = np.abs(group_means(imputed) - identity(weights.shape[-1])) * present[..., None]
    shares = divide(reported, respondents[..., None, :], 0.0) ** 2 * people[..., None]
    # The variance of the mean of m_a over group c's respondents.
    mean_variances = shares.mT @ imputed**2 + diagonal_matrix((shares * (1 - 2 * imputed)).sum(axis=-2))
    variances = combine(people, (final - (combine(people, final) / total(people))[..., None, :]) ** 2)
    steady = safeguards.steady_inverse(divide(combine(variances, mean_variances), variances, 0.0))
    identified = present & (errors.max(axis=-2) < 1e-6) & steady
    return Fit(final, final, nonresponse_weight, identified, imputed)


def random_pick(fit: Fit, cells: Cells, chances: Array) -> Array:
    """To first order: a random pick stands for as many people as any other answer for its group does."""
    respondents = combine(cells.people * cells.inverse_probability, cells.weights)
    relative = divide(fit.nonresponse_weight * total(respondents), total(fit.nonresponse_weight * respondents), 1.0)
    return np.asarray(total(fit.weights) * (chances * relative.clip(0))[..., None, :])


def own_square(fit: Fit, cells: Cells, of_reports: Array) -> Array:
    """E[W̃_a² | A=a] in one outcome class: what sampling makes it at most, or what is seen if a proxy makes it less."""
    people, inverse_probability, weights, _ = cells
    floor = 1e-9 * (people + 1e-9) * (inverse_probability > 0)
    squares = people[..., None] * weights**2 + floor[..., None]
    design_effect = divide(combine(inverse_probability**2, squares), combine(inverse_probability, squares), 1.0)
    seen = divide(combine(people, fit.influence**2), combine(people, fit.weights), np.inf)
    square: Array = np.minimum(of_reports * fit.nonresponse_weight.clip(0) * design_effect, np.maximum(seen, 1))
    return square


def _pseudoinverse(matrix: Array, scale: Array) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    reciprocals = reciprocal(np.where(values > _NEGLIGIBLE * scale, values, 0), 0.0)
    inverse: Array = vectors * reciprocals[..., None, :] @ vectors.mT
    return inverse
