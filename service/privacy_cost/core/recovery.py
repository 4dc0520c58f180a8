"""From sums per report to sums per true group."""

import numpy as np

from .arrays import Array, combine, total
from .errors import InputError
from .mechanisms import Mechanism
from .moments import Moments


def fitted_weights(mechanism: Mechanism, reported: Moments, patterns: Array | None) -> tuple[Array, Array]:
    """The weights Ŵ[report, group], and the masses that they were tuned to.

    The masses are a first estimate, kept above its own standard error, so that no weight rests on a cell
    that happens to be empty. Only mechanisms with more reports than groups depend on them.
    """
    first = mechanism.weights(np.ones(mechanism.group_count), patterns)
    if first.shape[-2:] != (reported.count.shape[-1], mechanism.group_count):
        raise InputError("size_mismatch", "The sums need one entry for each of the mechanism's reports.")
    mass = np.maximum(combine(reported.h, first), np.sqrt(combine(reported.hh, first**2)))
    mass = np.maximum(mass, 1e-6 * total(mass))
    return (first if mechanism.set_valued else mechanism.weights(mass, patterns)), mass


def recover(mechanism: Mechanism, reported: Moments, patterns: Array | None, response_rates: Array | None) -> Moments:
    """Unbiased sums per true group, those who declined included."""
    weights, _ = fitted_weights(mechanism, reported, patterns)
    answered = 1.0 if response_rates is None else response_rates
    return reported.map(lambda sums: combine(sums, weights) / answered)
