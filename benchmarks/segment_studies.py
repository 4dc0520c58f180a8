"""Simulated studies in segments, where the groups' mix and the rates both vary from one segment to the next."""

import numpy as np

from privacy_cost.core import Moments, RandomizedResponse, Tolerance
from privacy_cost.core.auditing.adjusted import AdjustedGaps
from privacy_cost.core.auditing.audit import Audit
from privacy_cost.core.inference.contrast import Contrast
from privacy_cost.core.inference.level import Level
from privacy_cost.core.sources.weighted import weigh

from .studies import covers, randomized_response_matrix

FIRST = Contrast(0, np.ones(2, bool))
FITS = np.zeros(2, bool)


def segmented(rng, segments, rows, epsilon, gap, draws, ratio=1.0):
    """`rows` people in each segment. In every one the second group's rate is `ratio` times the first's, plus `gap`."""
    second, base = np.linspace(0.15, 0.7, segments), np.linspace(0.6, 0.15, segments)
    shares, rates = np.column_stack([1 - second, second]), np.column_stack([base, base * ratio + gap])
    matrix = randomized_response_matrix(epsilon, 2)
    counts = rng.multinomial(
        rows, np.hstack([(shares * rates) @ matrix, (shares * (1 - rates)) @ matrix]), (draws, segments)
    )
    sums = Moments.from_counts(counts[..., :2], counts[..., :2] + counts[..., 2:])
    pooled = weigh(RandomizedResponse(epsilon, 2), "ab", ["a", "b"], sums.map(lambda values: values.sum(axis=1)), None)
    return pooled.in_strata(sums)


def adjusted_coverage(rng, segments, rows, epsilon, draws):
    """Of the gap's interval and of the ratio's, and the gap's width over the one that its true spread would give."""
    gaps = AdjustedGaps(segmented(rng, segments, rows, epsilon, 0.05, draws), FIRST, Level(), FITS).gaps
    ratios = AdjustedGaps(segmented(rng, segments, rows, epsilon, 0, draws, 0.8), FIRST, Level(), FITS).ratios
    width = np.median(gaps.high - gaps.low) / (2 * 1.96 * gaps.estimate.std())
    return covers(gaps, 0.05).mean(), covers(ratios, 0.8).mean(), width


def false_fails(rng, segments, rows, epsilon, draws):
    """How often a fair model fails a tolerance of 0: in any segment, and after adjusting."""
    weighted, strict = segmented(rng, segments, rows, epsilon, 0, draws), Tolerance(max_gap=0)
    each = Audit(weighted, FIRST, Level(joint=segments), FITS).verdict(strict).outcome
    adjusted = AdjustedGaps(weighted, FIRST, Level(), FITS).verdict(strict).outcome
    return (each == "fail").any(axis=1).mean(), (adjusted == "fail").mean()
