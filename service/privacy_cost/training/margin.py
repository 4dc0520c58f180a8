"""The bound that a fit uses, from its own rows."""

import math
from collections.abc import Sequence

import numpy as np

from .. import core
from ..core import safeguards
from ..core.numerics.arrays import Array, combine
from ..core.numerics.rounding import rounded_up
from ..core.planning.training import TrainingPlan
from .constraints import Sample
from .errors import TrainingError


def expected_people(sample: Sample, rates: Sequence[str], predictions: Array) -> list[core.Population]:
    """For each rate, a fair model that predicts 1 as often as these predictions do."""
    return [_population(sample, sample.counted(rate), predictions) for rate in rates]


def _population(sample: Sample, counted: Array, predictions: Array) -> core.Population:
    weighted = sample.reports.weighted(counted)
    sums, weights = weighted.sums, weighted.weights
    errors = np.sqrt(combine(sums.h, weights**2))
    if not errors.min() > 0:
        raise TrainingError("No row that the metric counts is in '{name}'.", name=weighted.groups[int(errors.argmin())])
    masses = safeguards.mass_floor(combine(sums.h, weights), errors)
    rate = (predictions @ counted + 1) / (counted.sum() + 2)
    answered = sums.h @ ~weighted.nonrespondent / counted.sum()
    return core.Population.from_rate(masses, rate, counted.mean(), np.full(len(masses), answered))


def bound_for(plan: TrainingPlan, judged_rows: int, all_rows: int) -> float:
    """The strictest pair's."""
    bounds = plan.bounds(judged_rows)
    if np.isfinite(bounds).all():
        return float(bounds.min() if plan.tolerance.min_ratio is None else bounds.max())
    if (needed := plan.rows_needed()) is None:
        template = (
            "An audit of {size:,} rows is too small to give a pass. Plan for at least {needed:,}, as `audit_size`."
        )
        raise TrainingError(template, size=plan.audit_size, needed=plan.rows_needed(same_for_the_audit=True) or 0)
    needed = int(rounded_up(math.ceil(needed * all_rows / judged_rows), 2))
    error = TrainingError(
        "{rows:,} rows are too few: under this mechanism, a gap is less certain than the tolerance allows. It takes "
        "about {needed:,} rows, a larger ε, a wider tolerance or fewer groups.",
        rows=all_rows,
        needed=needed,
    )
    error.rows_needed = needed
    raise error
