"""Each group's AUC, from its two corrected histograms of scores.

    AUC = Σ_s positives(s) (negatives(< s) + negatives(s) / 2)  ÷  (positives × negatives)

A positive and a negative are different rows, so noise adds no bias. To first order the AUC is the mean placement of the
positives among the negatives, and also the reverse (DeLong, DeLong and Clarke-Pearson, 1988). So its variance is
the one formula, with g a row's placement, summed over the two classes.
"""

from dataclasses import replace

import numpy as np

from .. import safeguards
from ..data.moments import Moments
from ..numerics.arrays import Array, diagonal, divide, reciprocal
from ..sources.weighted import Weighted
from .formula import Products
from .rates import RatePairs, paired, rates_from

_EVEN = Moments.from_counts([1], [2])


class AucRates:
    """`weighted` has an axis over the scores, in rising order, just before its cells.

    Its events are the positives, and all the scores share its weights.
    """

    def __init__(self, weighted: Weighted) -> None:
        sums = weighted.sums
        weights = np.array(weighted.weights, ndmin=3)
        counts = np.stack([sums.g, sums.h - sums.g], axis=-3)
        squares = np.stack([sums.gg, sums.hh - sums.gg], axis=-3)
        histograms = np.einsum("...csr,...ra->...csa", counts, weights[..., 0, :, :])
        sizes = histograms.sum(axis=-2, keepdims=True)
        scale = reciprocal(sizes, 0.0)
        below = (histograms.cumsum(axis=-2) - histograms / 2) * scale
        placements = np.stack([below[..., 1, :, :], 1 - below[..., 0, :, :]], axis=-3)
        auc = (histograms * scale * placements)[..., 0, :, :].sum(axis=-2)

        h = weights[..., None, :, :, :] * scale[..., None, :]
        g = h * placements[..., None, :]
        h = np.broadcast_to(h, g.shape)
        self._gg, self._gh, self._hh = (_summed(squares, *pair) for pair in ((g, g), (g, h), (h, h)))
        gg, gh, hh = map(diagonal, (self._gg, self._gh, self._hh))
        usable = (sizes > 1e-9).all(axis=(-3, -2))
        square_sums, plain_sums = (values.sum(axis=-2) @ weights[..., 0, :, :] ** 2 for values in (squares, counts))
        row_size = scale * divide(square_sums, plain_sums, 1.0)[..., None, :]
        own_square = np.atleast_2d(weighted.own_square).mean(axis=-2)
        one_row = row_size.sum(axis=(-3, -2))
        member = safeguards.placement_variance(own_square * one_row)
        rates = rates_from(auc * usable, usable * 1.0, Products(gg, gh, gh, hh), own_square, member / own_square, _EVEN)
        # The group's own rows add no uncertainty to its size; only noise does.
        curvature = (hh - own_square * one_row).clip(0) + member
        self.rates = replace(rates, curvature=curvature, event_size=row_size.prod(axis=(-3, -2)))

    def pairs(self, first: Array, second: Array) -> RatePairs:
        gg = self._gg[..., first, second]
        gh = self._gh[..., first, second]
        hg = self._gh[..., second, first]
        hh = self._hh[..., first, second]
        return paired(self.rates, first, second, Products(gg, gh, hg, hh))


def _summed(squares: Array, first: Array, second: Array) -> Array:
    """Σ weight² · first_a · second_b, over classes, scores and rows."""
    shape = (*first.shape[:-4], -1, first.shape[-1])
    return np.asarray((first * squares[..., None]).reshape(shape).mT @ second.reshape(shape))
