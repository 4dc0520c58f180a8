"""Counts as a tally, alone or stacked with others of their shape."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from ... import core
from ...core.data.cross_products import check_cross_products
from ...core.data.tally import MetricName
from ...core.data.validation import checked, looks_binary
from ...core.errors import UnsupportedError
from ...core.numerics.arrays import Array
from ...core.numerics.batches import common_value
from ...definitions.metrics import EQUALIZED_ODDS, rate_names
from ...definitions.support import Feature
from ...schemas.populations import NoisyPopulation
from ..problems import Refusal
from ..refusals import error_location
from .controls import has_logarithms, product_width
from .counts import Counts, is_fractional, is_nonnegative, own_noise_variances, pattern_of
from .equalized_odds import fpr_fields
from .names import row_pointer

_PLACES = {"no_variance": "/population", "mechanism_mismatch": "/mechanism"}
_FEATURE_PLACES = {
    Feature.EXCLUDE_BELOW: "/exclude_below",
    Feature.CONTROLS: "/population/controls",
    Feature.RESPONSE_RATIO: "/max_response_ratio",
}


def single_tally(counts: Counts) -> core.Tally:
    return _tally(counts, np.array(counts.values, float))


def stacked_tally(alike: Sequence[Counts]) -> core.Tally:
    return _tally(alike[0], np.array([counts.values for counts in alike], float))


def _tally(counts: Counts, values: Array) -> core.Tally:
    population, keys, _, metrics = counts
    if population.type == "confusion_counts" or population.type == "model_counts":
        return core.Tally.from_confusion(values, metrics or population.metric, **keys)
    columns = np.ascontiguousarray(np.moveaxis(values, -1, 0))
    if population.type == "score_counts":
        count, g, others, gg, other_squares = columns
        with row_error_location(counts):
            sums = core.Moments(count, g, g + others, gg, gg + other_squares, gg, binary=True)
            return core.Tally.from_moments(sums, **keys)
    if population.type == "noisy_counts":
        return core.Tally(keys, _noisy_sums(population, columns))
    columns, of_negatives = np.split(columns, [len(columns) - len(fpr_fields(population))])
    columns, products = np.split(columns, [len(columns) - product_width(population)])
    count, g, h, gg, hh, gh, *fourth_powers = columns
    sums = core.Moments(
        count,
        g,
        h,
        gg,
        hh,
        gh,
        binary=bool(population.binary or len(of_negatives)),
        nonnegative=bool(is_nonnegative(population)),
        clustered=bool(population.clustered),
        logarithms=has_logarithms(population),
        cross_products=tuple(products),
        fractional=is_fractional(population),
    )
    if sums.logarithms:
        sums = replace(sums, binary=False)
    elif population.binary is None and not sums.binary:
        sums = replace(sums, binary=bool(common_value(looks_binary(sums), values.shape[:-2])[0]))
    if fourth_powers and (sums.binary or not common_value(np.isnan(fourth_powers[0]), values.shape[:-2]).any()):
        sums = replace(sums, fourth_powers=tuple(np.nan_to_num(fourth_powers)))
    with row_error_location(counts):
        if sums.cross_products:
            check_cross_products(sums)
        tally = core.Tally.from_moments(sums, **keys)
        if not len(of_negatives):
            return tally
        g, h, gg, hh, gh, hhhh = of_negatives
        fourth = (*[np.zeros_like(hhhh)] * 4, hhhh) if sums.fourth_powers else ()
        false_positives = checked(replace(sums, g=g, h=h, gg=gg, hh=hh, gh=gh, fourth_powers=fourth), keys["report"])
        return core.Tally(keys, dict(zip(rate_names(EQUALIZED_ODDS), (tally.sums[None], false_positives), strict=True)))


def _noisy_sums(population: NoisyPopulation, columns: Array) -> dict[MetricName, core.Moments]:
    metric = EQUALIZED_ODDS if fpr_fields(population) else population.metric
    names: Sequence[MetricName] = rate_names(metric) if metric else [None]
    with error_location("/population/noise_deviation"):
        rates = [
            core.Moments.from_noisy_counts(events, others, population.noise_deviation)
            for events, others in zip(columns[::2], columns[1::2], strict=True)
        ]
    everyone: dict[str, Any] = {"count": columns.sum(axis=0), "noisy_counts": len(columns)}
    variances = own_noise_variances(population)
    if variances:
        everyone["count_noise"] = np.broadcast_to(variances, columns.shape[1:])
    return {name: replace(sums, **everyone) for name, sums in zip(names, rates, strict=True)}


@contextmanager
def row_error_location(counts: Counts, **by_code: str) -> Iterator[None]:
    """The core's errors point at the row or the option that they name, or at the place given for their code."""
    try:
        yield
    except core.InputError as error:
        reports = counts.keys["report"]
        row = reports.index(error.name) if error.name is not None and error.name in reports else error.row
        pointer = (_PLACES | by_code).get(error.code, "/population/groups")
        if isinstance(error, UnsupportedError):
            pointer = _FEATURE_PLACES.get(error.conflict.feature, pointer)
        elif row is not None:
            is_pattern = error.name and pattern_of(counts.population.groups[row])
            pointer = row_pointer(row) + ("/pattern" if is_pattern else "")
        raise Refusal(pointer, error.code, error.wording) from None
