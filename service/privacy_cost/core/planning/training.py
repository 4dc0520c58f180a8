"""The bound that training must hold the corrected gaps to.

A trained model's true gap is the constraint's bound plus normal noise of variance σ̃²/n ("The Cost of Privacy in Fair
Machine Learning", Theorem 3.1). So the bound is the tolerance less a margin:

    z σ̃/√n                                  to be truly within the tolerance, with one-sided confidence
    z_{1−α/2} σ̃/√m + z_power σ̃ √(1/n + 1/m)   to also pass a later audit of m fresh rows
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from ..data.population import Population, Populations, each_metric
from ..errors import InputError
from ..estimators import fair
from ..inference.level import Level
from ..inference.verdict import Tolerance
from ..numerics.arrays import Array, combine, diagonal, diagonal_matrix
from ..numerics.search import threshold
from ..sources.mechanism import Mechanism

_MOST_ROWS = 1e18


@dataclass(frozen=True, eq=False)
class TrainingPlan:
    """Its arrays are indexed [metric, pair]."""

    mechanism: Mechanism
    populations: Populations
    tolerance: Tolerance
    confidence: float = 0.95
    audit_size: int | None = None
    power: float = 0.8

    def __post_init__(self) -> None:
        if not (0.5 <= self.confidence < 1 and 0.5 <= self.power < 1):
            raise InputError("out_of_range", "`confidence` and `power` must be at least 0.5 and below 1.")
        if not self.tolerance.width > 0:
            raise InputError("bad_tolerance", "No sample can show that a gap is exactly 0. Give a wider tolerance.")
        for population in each_metric(self.populations):
            if population.binary:
                self.tolerance.check_for_rates()
            if self.tolerance.min_ratio is not None and not np.min(population.kappa or 0) > 0:
                raise InputError("no_rate", "A ratio needs a positive rate. Give `rates` or data, or use `max_gap`.")

    @property
    def pairs(self) -> tuple[Array, Array]:
        first, second = np.triu_indices(self.mechanism.group_count, 1)
        return first, second

    @cached_property
    def deviations(self) -> Array:
        """σ̃: of a gap, or of a ratio, for one row."""
        return np.array([self._deviations(population) for population in each_metric(self.populations)])

    def margins(self, rows: float) -> Array:
        return np.asarray(self._margin(rows, self.audit_size) * self.deviations)

    def bounds(self, rows: float) -> Array:
        """Infinite where no bound will do."""
        margins = self.margins(rows)
        bounds = (
            self.tolerance.width - margins if self.tolerance.min_ratio is None else self.tolerance.min_ratio + margins
        )
        return np.where(margins <= self.tolerance.width, bounds, np.inf)

    def reported_bound(self, bound: float) -> float | None:
        """The gap or the ratio between two reports that keeps the corrected one within `bound`, for every metric."""
        matrix = self.mechanism.square_matrix()
        strictest = []
        if matrix is None or len(matrix) != 2:
            return None
        for population in each_metric(self.populations):
            mass = population.responding(population.mass)
            if self.tolerance.min_ratio is None:
                reported = combine(np.array([1.0, 0.0]) * mass, matrix) / combine(mass, matrix)
                strictest.append(bound * abs(float(reported[0] - reported[1])))  # That factor is ψ.
            else:
                reported = combine(np.array([[bound, 1], [1, bound]]) * mass, matrix) / combine(mass, matrix)
                strictest.append(float((reported.min(axis=-1) / reported.max(axis=-1)).max()))
        return float(min(strictest) if self.tolerance.min_ratio is None else max(strictest))

    def rows_needed(self, same_for_the_audit: bool = False) -> int | None:
        """The fewest with which some bound will do. None if the audit is too small for any."""

        def will_do(log_rows: Array) -> Array:
            rows = np.exp(log_rows)
            margin = self._margin(rows, rows if same_for_the_audit else self.audit_size)
            return np.asarray(margin * self.deviations.max() <= self.tolerance.width)

        most = np.log(np.array(_MOST_ROWS))
        return math.ceil(np.exp(threshold(will_do, np.array(0.0), most))) if will_do(most) else None

    def _margin(self, rows: float | Array, audit_size: float | Array | None) -> Array:
        """In units of σ̃."""
        truly_within = ndtri(self.confidence) / np.sqrt(rows)
        if audit_size is None:
            return np.asarray(truly_within)
        of_audit = Level(self.confidence).z(1) / np.sqrt(audit_size)
        return np.maximum(truly_within, of_audit + ndtri(self.power) * np.sqrt(1 / rows + 1 / audit_size))

    def _deviations(self, population: Population) -> Array:
        own = diagonal_matrix(fair.rate_variances(population.mass, population.spread))
        covariance = own + fair.rate_excess(self.mechanism, population)
        first, second = self.pairs
        variances = diagonal(covariance)[first] + diagonal(covariance)[second] - 2 * covariance[first, second]
        unit = 1.0 if self.tolerance.min_ratio is None else population.kappa
        return np.asarray(np.sqrt(variances.clip(0)) / unit)
