"""Group shares and variances estimated from pilot data, for a fair model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...definitions.metrics import in_words
from ...definitions.names import listing
from ..data.moments import Moments
from ..data.population import Population
from ..data.tally import MetricName, Tally, first_metric
from ..errors import InputError
from ..inference.lack_of_fit import any_lack_of_fit
from ..numerics.arrays import Array, divide, total
from ..sources.reporting import Reporting
from ..sources.weighted import Weighted

# A centred sum of squares this small beside the raw one is rounding error.
_ROUNDING = 1e-14
_TOO_NOISY = " The reports are too noisy for this sample: collect more, or give `statistics`."


class OwnModel(NamedTuple):
    """The pilot's model as it is, fair or not. Each group has its own rate R, and residuals d = g − Rh."""

    rates: Array
    mean_dd: Array
    mean_dh: Array
    """E[dh], which is 0 unless the rows have unequal weights."""
    mean_hh: Array


@dataclass(frozen=True, eq=False)
class Pilot:
    """Each field has an entry for each metric."""

    populations: tuple[Population, ...]
    """The people under a fair model, which is what costs and plans are about."""
    own_models: tuple[OwnModel, ...]
    weighted: dict[MetricName, Weighted]


def pilot(tally: Tally, source: Reporting) -> Pilot:
    weighted = source.weigh(tally)
    _check_mechanism(weighted, source)
    sizes = first_metric(weighted).sizes
    _check_sizes(sizes, source)

    populations = []
    own_models = []
    for metric, metric_sums in weighted.items():
        groups = metric_sums.sums.map(metric_sums.recovered)
        _check_denominators(metric, groups, source)
        populations.append(_fair_population(metric, metric_sums, groups, sizes, source))
        own_models.append(_own_model(groups, sizes))
    return Pilot(tuple(populations), tuple(own_models), weighted)


def _fair_population(
    metric: MetricName, weighted: Weighted, groups: Moments, sizes: Array, source: Reporting
) -> Population:
    """The one place where data become a fair model's variances. `groups` has each true group's recovered sums."""
    kappa = groups.pooled_rate()
    mean_h = groups.h / sizes
    mean_hh = _mean_hh(groups, sizes, weighted.sums.unit_weights)
    if groups.binary:
        mean_hh = mean_hh * _design_effect(weighted.sums)
        variances = mean_hh * (kappa * (1 - kappa)).clip(0)
    else:
        # This model shifted to be fair: each group keeps its spread around its own mean.
        variances = _residual_squares(groups, groups.g / groups.h) / sizes
        if source.mechanism.noiseless:  # Impossible sums were refused, so a negative variance is their rounding.
            variances = variances.clip(0)
        _require(variances >= 0, source, "negative_variance", "has a negative recovered variance.")

    constant = ~variances.any(axis=-1)
    if constant.any():
        raise InputError(
            "no_variance",
            "The metric never varies within a group (its pooled value is {rate:.3g}), so there is no efficiency to "
            "lose. Use data in which outcomes differ.",
            rate=kappa[constant].flat[0],
        )
    return Population(
        sizes,
        variances,
        mean_h,
        weighted.response_rates,
        names=weighted.groups,
        metric=metric,
        kappa=kappa[..., 0] if kappa.ndim > 1 else kappa.item(),
        binary=groups.binary,
        mean_hh=mean_hh,
    )


def _own_model(groups: Moments, sizes: Array) -> OwnModel:
    """Noise can give recovered sums that no data have, so each figure is kept within what is possible."""
    rates = groups.g / groups.h
    if groups.binary:
        rates = rates.clip(0, 1)
    mean_hh = _mean_hh(groups, sizes, groups.unit_weights)
    mean_dd = _residual_squares(groups, rates).clip(0) / sizes
    largest_dh = np.sqrt(mean_dd * mean_hh)
    mean_dh = ((groups.gh - rates * groups.hh) / sizes).clip(-largest_dh, largest_dh)
    return OwnModel(rates, mean_dd, mean_dh, mean_hh)


def _mean_hh(groups: Moments, sizes: Array, unit_weights: bool) -> Array:
    mean_h: Array = groups.h / sizes
    return mean_h if unit_weights else np.maximum(groups.hh / sizes, mean_h**2)


def _residual_squares(groups: Moments, rates: Array) -> Array:
    squares = groups.squares_around(rates)
    raw_size = np.abs(groups.gg) + rates**2 * np.abs(groups.hh)
    return np.where(np.abs(squares) <= _ROUNDING * raw_size, 0.0, squares)


def _design_effect(sums: Moments) -> Array | float:
    """A fair 0/1 metric's variance is κ(1 − κ)·E[h²] only if h is unrelated to the outcome.

    This corrects E[h²] where it is not: for the F1 score, for weights that follow the outcome, and for persons.
    """
    if sums.unit_weights:
        return 1.0
    rate = sums.pooled_rate()
    return divide(total(sums.squares_around(rate)), rate * (1 - rate) * total(sums.hh), 1.0)


def _check_mechanism(weighted: dict[MetricName, Weighted], source: Reporting) -> None:
    impossible = _anywhere(any_lack_of_fit(weighted))
    if impossible.any():
        raise InputError(
            "mechanism_mismatch",
            "These data can't have come from this mechanism: they imply impossible counts for {names}. Check its ε and"
            " its groups, and that no rows were filtered out.",
            names=listing([source.groups[group] for group in np.flatnonzero(impossible).tolist()]),
        )


def _check_sizes(sizes: Array, source: Reporting) -> None:
    cause = "has a recovered share that is not positive."
    if source.mechanism.noiseless:
        cause = "has no rows. Remove it, or add data."
    _require(sizes > 1e-14 * total(np.abs(sizes)), source, "empty_group", cause)


def _check_denominators(metric: MetricName, groups: Moments, source: Reporting) -> None:
    counted = f"that the {in_words(metric)} counts" if metric else "with h > 0"
    cause = f"has a recovered number of rows {counted} that is not positive."
    if source.mechanism.noiseless:
        cause = f"has no rows {counted}, so its rate is undefined. Remove the group, or add data."
    _require((groups.h > 1e-20 * groups.count) & (groups.count > 0), source, "undefined_rate", cause)


def _require(holds: Array, source: Reporting, code: str, cause: str) -> None:
    if holds.all():
        return
    name = source.groups[int(_anywhere(~holds).argmax())]
    advice = "" if source.mechanism.noiseless else _TOO_NOISY
    raise InputError(code, "'{group}' {cause}{advice}", name=name, group=name, cause=cause, advice=advice)


def _anywhere(flags: Array) -> Array:
    """For each group, over any batch."""
    return np.asarray(flags.reshape(-1, flags.shape[-1]).any(axis=0))
