"""Guessing each row's group from its proxy, within one outcome class. docs/method.md has the derivation.

With S for "a report came back" and π the chance of being asked, every row's weight is

    W̃_a = S u_a Ŵ_a / π + (1 − D) m_a,    D = Σ_c S u_c Ŵ_c / π

D has mean 1, so any guess m leaves W̃ unbiased. The assumption about who answers sets u and m.
"""

from typing import NamedTuple

import numpy as np

from .. import safeguards
from ..numerics.arrays import Array, divide, gram, identity

# Proxies are rounded, so directions this faint beside the largest hold nothing.
_FAINT = 1e-10


class Rows(NamedTuple):
    people: Array
    reach: Array
    """S / π: how many people a row's report speaks for, before allowing for declining."""
    weights: Array
    """Ŵ[row, group]."""
    features: Array
    """The proxy's probabilities, and a column for having none. Each row's add up to 1."""


class Fit(NamedTuple):
    weights: Array
    influence: Array
    """The weights to use in a variance."""
    stretch: Array
    """u for each group."""
    identified: Array
    """The groups that these rows can tell from the others."""


def by_group(rows: Rows) -> Fit:
    weights, groups = rows.reach[:, None] * rows.weights, rows.weights.shape[1]
    return Fit(weights, weights, np.ones(groups), np.ones(groups, bool))


def at_random(rows: Rows) -> Fit:
    """m is the least-squares fit of Ŵ on the proxy among the answers."""
    count, reach, weights, features = rows
    mass, groups = count * reach, weights.shape[1]
    stretch, mean = count.sum() / mass.sum(), mass @ weights / mass.sum()
    centred = features - mass @ features / mass.sum()
    everyone, answers = gram(centred, count) / stretch, mass.sum() ** 2 / (mass @ reach)
    inverse = _inverse(safeguards.cautious_spread(gram(centred, mass), everyone, answers), mass.sum())
    fitted = centred @ (inverse @ ((centred * mass[:, None]).T @ (weights - mean)))
    leverage = reach * ((centred @ inverse) * centred).sum(axis=1)
    chance = (mass * leverage) @ ((weights - mean - fitted) ** 2).sum(axis=1)
    trust = safeguards.trust_in_fit(float(mass @ (fitted**2).sum(axis=1)), float(chance))
    guess, own = mean + trust * fitted, (stretch * reach)[:, None]
    left_out = safeguards.left_out_residuals(weights - guess, reach / mass.sum() + trust * leverage)
    return Fit(guess + own * (weights - guess), guess + own * left_out, np.full(groups, stretch), np.ones(groups, bool))


def by_group_and_outcome(rows: Rows) -> Fit:
    """m averages to (a = b) over group b's answers, so its total over all rows counts the group, silent or not."""
    count, reach, weights, features = rows
    spoken, groups = reach[:, None] * weights, weights.shape[1]
    answered = count @ spoken
    present = answered > 1e-9 * answered.sum()
    profiles = divide(spoken.T * count @ features, answered[:, None], 0.0)
    # With more proxy columns than groups, the m with the least variance is taken.
    whitened = _inverse(gram(features, count), count.sum()) @ profiles.T
    guess = features @ whitened @ _inverse(profiles @ whitened, np.abs(profiles @ whitened).max())
    stretch = divide(count @ guess, answered, 0.0)
    own = stretch * spoken
    final = own + (1 - own.sum(axis=1, keepdims=True)) * guess

    means = divide(spoken.T * count @ guess, answered[:, None], 0.0)
    solved = np.abs(means - identity(groups))[present].max(axis=0) < 1e-6
    shares = divide(spoken, answered, 0.0) ** 2 * count[:, None]
    # How much the mean of m_a over group c's answers varies.
    wobble = shares.T @ guess**2 + np.diag(shares.sum(axis=0) - 2 * (shares * guess).sum(axis=0))
    variances = count @ (final - count @ final / count.sum()) ** 2
    steady = safeguards.steady_inverse(divide(variances @ wobble, variances, 0.0))
    return Fit(final, final, stretch, present & solved & steady)


def _inverse(matrix: Array, scale: float) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    inverse: Array = vectors * divide(np.ones(1), np.where(values > _FAINT * scale, values, 0), 0.0) @ vectors.T
    return inverse
