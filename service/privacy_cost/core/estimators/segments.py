"""Rates adjusted for a factor: two groups compared within each segment, and the comparisons averaged.

With G_a = ΣŴ_a g and H_a = ΣŴ_a h in a segment whose h add up to n, group a's rate beside group b is

    Σ_segments (G_a H_b − ΣŴ_a Ŵ_b gh) / n  ÷  Σ_segments (H_a H_b − ΣŴ_a Ŵ_b h²) / n

Without noise, two such rates give Mantel and Haenszel's (1959) difference and ratio. The subtracted terms pair a
row with itself, and would bias them under noise. No segment's own noisy denominator is divided by.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import safeguards
from ..numerics.arrays import Array, combine, divide, gram, reciprocal, total
from ..sources.weighted import Weighted
from .formula import Products, with_count_noise
from .rates import RatePairs, paired, rates_from


class StratumTerms(NamedTuple):
    """Each stratum's part of the two sums, indexed [stratum, group, other group], and its n."""

    events: Array
    weight: Array
    size: Array


def stratum_terms(weighted: Weighted) -> StratumTerms:
    """Noise on a count pairs with itself, as a row does."""
    sums = weighted.sums
    weights = weighted.weights
    noise = weighted.extra_variance
    g = sums.g
    h = sums.h
    size = total(sums.h)
    if weighted.has_extra_variance:
        size = safeguards.noisy_stratum_size(total(h), 2 * total(noise))
        shift = safeguards.noisy_stratum_shift(total(h), size, noise)
        g = g + shift
        h = h + 2 * shift
    events = combine(g, weights)[..., None]
    people = combine(h, weights)[..., None]
    return StratumTerms(
        divide(events * people.mT - gram(weights, sums.gh + noise), size[..., None], 0.0),
        divide(people * people.mT - gram(weights, sums.hh + 2 * noise), size[..., None], 0.0),
        size,
    )


class _Influence(NamedTuple):
    """A row moves a sum over the segments by `per_g`·g + `per_h`·h. Both are indexed [segment, row, entry]."""

    per_g: Array
    per_h: Array


class AdjustedRates:
    """`weighted` has an axis over the segments just before its rows."""

    def __init__(self, weighted: Weighted) -> None:
        self._weighted = weighted
        self._sums = weighted.sums.map(lambda values: values[..., None])
        self._terms = stratum_terms(weighted)
        self._noise = weighted.extra_variance[..., None]
        plain = Products(self._sums.gg, self._sums.gh, self._sums.gh, self._sums.hh)
        self._squares = with_count_noise(plain, self._noise if weighted.has_extra_variance else None)

    def pairs(self, first: Array, second: Array) -> RatePairs:
        # Each pair has weights of its own over the segments, so its two groups get entries of their own.
        groups = np.concatenate([first, second])
        others = np.concatenate([second, first])
        sums = self._sums
        own = self._weighted.weights[..., groups]
        other = self._weighted.weights[..., others]
        g, h = (terms[..., None, groups, others] for terms in self._terms[:2])
        rows = self._terms.size[..., None]
        own_g = _within(own * sums.g)
        own_h = _within(own * sums.h)
        other_h = _within(other * sums.h)

        one_row = np.ones(1) if self._weighted.has_extra_variance else divide(sums.hh, sums.h, 0.0)
        scale = reciprocal(safeguards.segment_freedom(rows, one_row), 0.0)
        partners = other_h - 2 * other * one_row
        on_g = _Influence(own * partners * scale, (other * own_g - g) * scale)
        on_h = _Influence(np.zeros_like(on_g.per_g), (own * partners + other * own_h - h) * scale)

        cross = self._product(on_g, on_h)
        hh = self._product(on_h, on_h)
        squares = Products(self._product(on_g, on_g), cross, cross, hh)
        mass = _overall(h)
        row_size = divide(_overall(divide(other_h, rows, 0.0) ** 2 * own * sums.hh).clip(0), mass, 0.0)
        own_square = np.atleast_2d(self._weighted.own_square).mean(axis=-2)[..., groups]
        pooled = self._weighted.sums.map(lambda values: values.sum(axis=-2))
        rates = rates_from(_overall(g), mass, squares, own_square, row_size, pooled)
        if self._weighted.has_extra_variance:
            of_events = _overall(on_g.per_g**2 * self._noise)
            rates = replace(rates, extra_variance=divide(of_events, rates.denominator**2, 0.0))

        left, right = np.arange(len(groups)).reshape(2, -1)
        first_g, second_g = (_Influence(*(part[..., side] for part in on_g)) for side in (left, right))
        gg = self._product(first_g, second_g)
        return paired(rates, left, right, Products(gg, cross[..., left], cross[..., right], hh[..., left]))

    def _product(self, first: _Influence, second: _Influence) -> Array:
        gg, gh, _, hh = self._squares
        mixed = first.per_g * second.per_h + first.per_h * second.per_g
        return _overall(first.per_g * second.per_g * gg + mixed * gh + first.per_h * second.per_h * hh)


def _within(values: Array) -> Array:
    sums: Array = values.sum(axis=-2, keepdims=True)
    return sums


def _overall(values: Array) -> Array:
    sums: Array = values.sum(axis=(-3, -2))
    return sums
