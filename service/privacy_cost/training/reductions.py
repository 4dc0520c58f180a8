"""Running fairlearn's reductions."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
from fairlearn.reductions import ExponentiatedGradient, GridSearch

from ..core.numerics.arrays import Array
from .constraints import CorrectedGaps, Sample

_HALVINGS = 7


class Reduction(NamedTuple):
    predictors: list[Any]
    weights: Array
    """The mixture's. Predictors that are only candidates for the best single one have a weight of 0."""


def reduced(estimator: Any, constraint: CorrectedGaps, sample: Sample, max_iter: int, weight_name: str) -> Reduction:
    data = {"X": sample.X, "y": sample.y, "sensitive_features": sample.reports.codes}
    mixture = ExponentiatedGradient(estimator, constraint, max_iter=max_iter, sample_weight_name=weight_name)
    mixture.fit(**data)
    multipliers = mixture.lambda_vecs_LP_.get(mixture.best_iter_, mixture.lambda_vecs_EG_.mean(axis=1))

    def near_the_bound() -> Iterator[Any]:
        """A mixture's members often lie far on either side of the bound, so scales of its multipliers are tried."""
        low, high = 0.0, 2.0
        for _ in range(_HALVINGS if multipliers.max() > 1e-9 else 0):
            grid = pd.DataFrame((scale := (low + high) / 2) * multipliers)
            search = GridSearch(estimator, constraint, grid=grid, sample_weight_name=weight_name)
            search.fit(**data)
            yield search.predictors_[0]
            low, high = (scale, high) if search.gammas_.iloc[:, 0] @ multipliers > 0 else (low, scale)

    predictors = [*mixture.predictors_, *near_the_bound()]
    return Reduction(predictors, mixture.weights_.reindex(range(len(predictors)), fill_value=0).to_numpy(float).clip(0))
