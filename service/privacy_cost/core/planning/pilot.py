"""From data to the population that a cost or a plan is about."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from ...definitions.metrics import in_words
from ...definitions.names import listing
from ..data.moments import Moments
from ..data.population import Population
from ..data.tally import MetricName, Tally, first_metric
from ..errors import InputError
from ..inference.equality import equality_test
from ..inference.lack_of_fit import any_lack_of_fit
from ..numerics.arrays import Array, divide, total
from ..sources.noisy_counts import with_noise_variance
from ..sources.reporting import Reporting
from ..sources.weighted import Weighted

_CLEARLY = 1e-3
_TOO_NOISY = " The reports are too noisy for this sample: collect more, or give `statistics`."


@dataclass(frozen=True, eq=False)
class Pilot:
    """What some data say of their people, as the statistics of a fair model."""

    populations: tuple[Population, ...]
    """One for each metric."""
    weighted: dict[MetricName, Weighted]
    rates_differ: Array
    """Whether the data's own model is clearly not fair."""


def pilot(tally: Tally, source: Reporting) -> Pilot:
    weighted = {metric: with_noise_variance(one) for metric, one in source.weigh(tally).items()}
    sizes, exact = first_metric(weighted).sizes, source.mechanism.noiseless
    if impossible := [*compress(source.groups, _anywhere(any_lack_of_fit(weighted)))]:
        raise InputError(
            "mechanism_mismatch",
            "These data can't have come from this mechanism: they imply impossible counts for {names}. Check its ε and"
            " its groups, and that no rows were filtered out.",
            names=listing(impossible),
        )
    absent = "has no rows. Remove it, or add data." if exact else "has a recovered share that is not positive."
    _require(sizes > 1e-14 * total(np.abs(sizes)), source, "empty_group", absent)
    populations = tuple(_population(metric, one, sizes, source) for metric, one in weighted.items())
    return Pilot(populations, weighted, np.any([equality_test(one).p_value < _CLEARLY for one in weighted.values()], 0))


def _population(metric: MetricName, weighted: Weighted, sizes: Array, source: Reporting) -> Population:
    groups, exact = weighted.sums.map(weighted.recovered), source.mechanism.noiseless
    counted = f"that the {in_words(metric)} counts" if metric else "with h > 0"
    undefined = (
        f"has no rows {counted}, so its rate is undefined. Remove the group, or add data."
        if exact
        else f"has a recovered number of rows {counted} that is not positive."
    )
    _require((groups.h > 1e-20 * groups.count) & (groups.count > 0), source, "undefined_rate", undefined)
    # Impossible sums were refused, so without noise a negative variance is their rounding.
    variances = groups.variances().clip(0 if exact else None, np.inf)
    _require(variances >= 0, source, "negative_variance", "has a negative recovered variance.")
    kappa = groups.pooled_rate()[..., 0]
    if (flat := ~variances.any(axis=-1)).any():
        raise InputError(
            "no_variance",
            "The metric never varies within a group (its pooled value is {rate:.3g}), so there is no efficiency to "
            "lose. Use data in which outcomes differ.",
            rate=kappa[flat][0],
        )
    # Each metric has weights of its own, and so a count of its own to go with them.
    mean_h = groups.h / sizes
    return Population(
        sizes,
        variances * (groups.count / sizes),
        mean_h,
        weighted.response_rates,
        names=weighted.groups,
        metric=metric,
        kappa=kappa if kappa.ndim else float(kappa),
        binary=groups.binary,
        mean_hh=np.maximum(groups.hh / sizes, mean_h**2) * _outcome_effect(weighted.sums),
    )


def _outcome_effect(sums: Moments) -> Array | float:
    """A plan takes a 0/1 metric's variance to be κ(1 − κ)·E[h²], which needs h to be unrelated to the outcome.

    This corrects E[h²] where it is not: for the F1 score, for weights that follow the outcome, and for persons.
    """
    if not sums.binary or sums.unit_weights:
        return 1.0
    rate = sums.pooled_rate()
    return divide(total(sums.squares_around(rate)), rate * (1 - rate) * total(sums.hh), 1.0)


def _require(holds: Array, source: Reporting, code: str, cause: str) -> None:
    if not holds.all():
        name = source.groups[int(_anywhere(~holds).argmax())]
        raise InputError(
            code,
            "'{group}' {cause}{advice}",
            name=name,
            group=name,
            cause=cause,
            advice="" if source.mechanism.noiseless else _TOO_NOISY,
        )


def _anywhere(flags: Array) -> Array:
    """For each group, over any batch."""
    return np.asarray(flags.reshape(-1, flags.shape[-1]).any(axis=0))
