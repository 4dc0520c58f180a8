"""The one formula. With R̂_a = ΣŴ_a g / ΣŴ_a h,

    Cov(R̂_a, R̂_b) → ΣŴ_a Ŵ_b (g − R_a h)(g − R_b h) / (ΣŴ_a h · ΣŴ_b h)

An audit fills it with the sums that were seen, and a cost or a plan with their expectations per row.
docs/method.md has the derivation.
"""

from typing import NamedTuple, TypeAlias

from ..numerics.arrays import Array

Number: TypeAlias = float | Array


class Products(NamedTuple):
    """ΣŴ_a Ŵ_b g², and so on. In `gh` the g is a's and the h is b's; in `hg` it is the other way round."""

    gg: Array
    gh: Number = 0.0
    hg: Number = 0.0
    hh: Number = 0.0


def with_count_noise(products: Products, shared: Array | None, kappa: Number = 0.0) -> Products:
    """Noise on the counts varies as `shared` more events and as many non-events would, with g measured from κh.

    So a rate's V gains τ²((1 − R)² + R²).
    """
    if shared is None:
        return products
    gg, gh, hg, hh = products
    cross = shared * (1 - 2 * kappa)
    return Products(gg + shared * ((1 - kappa) ** 2 + kappa**2), gh + cross, hg + cross, hh + 2 * shared)


def covariance(products: Products, mass_a: Array, mass_b: Array, rate_a: Number = 0.0, rate_b: Number = 0.0) -> Array:
    """For a fair model, g is measured from κh. The rates are then 0, and only `gg` counts."""
    gg, gh, hg, hh = products
    result: Array = (gg - (rate_a * hg + rate_b * gh - rate_a * rate_b * hh)) / (mass_a * mass_b)
    return result
