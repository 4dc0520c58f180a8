"""The rows of `model_counts`, as each model's confusion counts and its joint counts with the baseline."""

import numpy as np

from ...core.numerics.arrays import Array
from ...definitions.metrics import MODEL_LISTS, rate_names
from ...schemas.populations import ModelPopulation
from ..problems import Refusal
from .names import row_pointer


def has_labels(population: ModelPopulation) -> bool:
    return population.groups[0].positive_labels is not None


def check_model_rows(population: ModelPopulation, metrics: list[str]) -> None:
    names = population.models
    labelled = has_labels(population)
    paired = population.baseline is not None
    if len(set(names)) < len(names):
        raise Refusal("/population/models", "duplicate_name", "Give each model once.")
    if paired and population.baseline not in names:
        raise Refusal("/population/baseline", "unknown_model", "The baseline must be one of the models.")
    if not labelled and {rate for metric in metrics for rate in rate_names(metric)} != {"selection_rate"}:
        raise Refusal("/population/metric", "missing_field", "With no labels, the only metric is the selection rate.")
    wanted = dict(zip(MODEL_LISTS, (True, labelled, paired, paired and labelled), strict=True))
    for index, row in enumerate(population.groups):
        for field, is_wanted in wanted.items():
            if len(getattr(row, field) or ()) != (len(names) if is_wanted else 0):
                message = "Give one entry for each of the {count} models." if is_wanted else "Remove this field."
                message += " Labels are given in every row or in none, and so is what a model shares with a baseline."
                raise Refusal(f"{row_pointer(index)}/{field}", "size_mismatch", message, count=len(names))
        if (row.positive_labels is not None) != labelled:
            raise Refusal(f"{row_pointer(index)}/positive_labels", "missing_field", "Give it in every row, or in none.")
    _refuse_negative(population, confusion_counts(population))
    if population.baseline is not None:
        joint = joint_counts(population)
        _refuse_negative(population, joint)
        # A baseline never disagrees with itself, which catches counts that were paired with another model.
        _refuse_negative(population, -joint[[names.index(population.baseline)], ..., 0, 1], population.baseline)


def confusion_counts(population: ModelPopulation) -> Array:
    """Indexed [model, row, cell]. With no labels, everyone counts as a negative."""
    people = _by_label(population, "count", "positive_labels")
    predicted = _by_label(population, *MODEL_LISTS[:2])
    return np.concatenate([predicted, people - predicted], axis=-1)


def joint_counts(population: ModelPopulation) -> Array:
    """Indexed [model, row, label, the model's prediction, the baseline's], each with the positive one first."""
    people = _by_label(population, "count", "positive_labels")
    new = _by_label(population, *MODEL_LISTS[:2])
    both = _by_label(population, *MODEL_LISTS[2:])
    old = new[population.models.index(population.baseline or "")]
    return np.stack([both, new - both, old - both, people - new - old + both], axis=-1).reshape(*new.shape, 2, 2)


def _by_label(population: ModelPopulation, of_everyone: str, of_positives: str) -> Array:
    everyone = np.array([getattr(row, of_everyone) for row in population.groups], float).T
    positives = np.array([getattr(row, of_positives) or 0 for row in population.groups], float).T
    positives = np.broadcast_to(positives, everyone.shape)
    return np.stack([positives, everyone - positives], axis=-1)


def _refuse_negative(population: ModelPopulation, counts: Array, name: str | None = None) -> None:
    negative = np.argwhere(counts < 0).tolist()
    if negative:
        model, row, *_ = negative[0]
        message = "These counts are impossible for the model '{name}': a part is larger than its whole."
        raise Refusal(row_pointer(row), "impossible_sums", message, name=name or population.models[model])
