"""Several models' predictions, each classified in the row itself, since they are too many to group by."""

from ...definitions.metrics import MODEL_LISTS
from ..aggregation import Aggregation


def model_keys(aggregation: Aggregation) -> list[str]:
    """Each is 1 or 0, or NULL for a value that is neither."""
    return [f"model_{at}" for at in range(len(aggregation.models))]


def model_sums(aggregation: Aggregation) -> dict[str, str]:
    """What a cell keeps, with what one person adds."""
    keys = model_keys(aggregation)
    baseline = [keys[aggregation.models.index(aggregation.baseline)]] if aggregation.baseline else []
    return {f"own_{key}": key for key in keys} | {f"both_{key}": f"{key} * {old}" for old in baseline for key in keys}


def model_lists(aggregation: Aggregation) -> dict[str, str]:
    """The result's fields, from the classified cells."""
    terms = ("own_{}", "label_class * own_{}", "both_{}", "label_class * both_{}")
    labelled = bool(aggregation.label)
    paired = bool(aggregation.baseline)
    keys = model_keys(aggregation)
    return {
        field: f"[{', '.join(f'CAST(COALESCE(SUM({term.format(key)}), 0) AS BIGINT)' for key in keys)}]"
        for field, term, wanted in zip(MODEL_LISTS, terms, (True, labelled, paired, labelled and paired), strict=True)
        if wanted
    }
