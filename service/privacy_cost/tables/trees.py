"""Finding the cut-offs that a decision follows, from a sample of the table. docs/method.md has the reasons."""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..definitions.controls import product_count
from ..schemas.fields import MAX_REPORT_ROWS, MAX_SEGMENT_LENGTH
from .aggregation import Aggregation
from .cells import Cells, Table, aliases
from .errors import optional_module
from .leaves import Split, Tree
from .rows import Row, values_of
from .sql.scan import VALUE_SEPARATOR

Array = NDArray[Any]

_SAMPLE_SIZE = 30_000
_MOST_LEAVES = 32
_LEAST_SHARE_OF_A_LEAF = 0.01
# With 10 in a leaf, the standard error came out 8% too small.
_FEWEST_PEOPLE_IN_A_LEAF = 100
# Each leaf multiplies the population's rows, and a request must still hold them.
_MOST_NUMBERS = 400_000
_BACKFITTING_ROUNDS = 12


class _Sample(NamedTuple):
    """An entry for each distinct combination of the controls, the segments and the report."""

    controls: Array
    outcomes: Array
    weights: Array
    factors: list[Array]
    """The report, and then each segment's column, as levels counted from 0."""
    chances: Array
    """Those of any proxy."""
    people: float
    cells: int
    """How many rows the population would have without leaves, were every combination filled."""


def with_tree(table: Table, aggregation: Aggregation) -> Aggregation:
    """Unchanged if there is no room, or there are too few people, for two leaves."""
    sample = _sample(table, aggregation)
    if sample is None:
        return aggregation
    numbers = product_count(len(aggregation.control), linear=False) * (2 if aggregation.weight else 1)
    numbers = max(numbers, (sample.factors[0].max() + 1) ** 2 // 4)
    most_leaves = min(_MOST_LEAVES, _MOST_NUMBERS // (numbers * sample.cells), MAX_REPORT_ROWS // (2 * sample.cells))
    least_share = max(_LEAST_SHARE_OF_A_LEAF, _FEWEST_PEOPLE_IN_A_LEAF / sample.people)
    if most_leaves < 2 or least_share > 0.5:
        return aggregation
    slopes, target = _linear_fit(sample)
    regressor = optional_module("sklearn.tree", "files").DecisionTreeRegressor(
        max_leaf_nodes=int(most_leaves), min_weight_fraction_leaf=least_share, random_state=0
    )
    features = np.column_stack([sample.controls, sample.controls @ slopes])
    # The tree works in single precision, and takes tiny differences for ties.
    centres = features.mean(axis=0)
    scales = np.where(features.std(axis=0) > 0, features.std(axis=0), 1)
    fitted = regressor.fit((features - centres) / scales, target / (target.std() or 1), sample.weights).tree_
    if fitted.node_count == 1:
        return aggregation
    thresholds = fitted.threshold * scales[fitted.feature.clip(0)] + centres[fitted.feature.clip(0)]
    return aggregation.model_copy(update={"tree": _tree(fitted, thresholds, slopes, aggregation.control)})


def _sample(table: Table, aggregation: Aggregation) -> _Sample | None:
    """Rows are drawn by a hash of their values, so neither their order nor the threads can change the sample."""
    named = aliases(aggregation)
    key = f"HASH({', '.join(named[column] for column in (*aggregation.control, *aggregation.segments))})"
    (found,) = table.engine.scan(f"SELECT APPROX_COUNT_DISTINCT({key}) AS kinds FROM {table.source}", 1)
    step = math.ceil(found["kinds"] / _SAMPLE_SIZE)
    if step > 1:
        table = table._replace(source=f"(SELECT * FROM {table.source} WHERE {key} % {step} = 0)")
    by_value = aggregation.model_copy(update={"by_control_values": True})
    rows = [row for row in Cells.of(table, by_value).totals(100 * _SAMPLE_SIZE) if _is_usable(row)]
    if not rows:
        return None
    weights = np.array([_weight_of(row) for row in rows])
    segments = [[row[name] for row in rows] for name in aggregation.slices]
    reports = _levels(map(values_of, rows))
    proxies = [tuple(row.get("proxy") or [0.0] * len(aggregation.proxy)) for row in rows]
    report_cells = _levels(zip(reports, proxies, (row.get("ask_chance") for row in rows), strict=True))
    factors = [reports, *map(_levels, segments)]
    return _Sample(
        controls=np.array([row["leaf"].split(VALUE_SEPARATOR) for row in rows], float),
        outcomes=np.array([row["sum_g"] for row in rows]) / weights,
        # One very common value must not outweigh the rest, of which only a part was drawn.
        weights=weights if step == 1 else np.minimum(weights, np.quantile(weights, 0.99)),
        factors=factors,
        chances=np.array(proxies),
        people=step * sum(_people_in(row) for row in rows),
        cells=math.prod(int(levels.max()) + 1 for levels in (report_cells, *factors[1:])),
    )


def _weight_of(row: Row) -> float:
    return float(next(row[field] for field in ("sum_h", "people", "count") if field in row))


def _people_in(row: Row) -> float:
    """Those whom the metric counts. With sample weights, it is Kish's effective number."""
    return float(row["sum_h"] ** 2 / row["sum_hh"]) if "sum_hh" in row else _weight_of(row)


def _is_usable(row: Row) -> bool:
    return not row["invalid_rows"] and row["leaf"] is not None and _weight_of(row) > 0


def _levels(labels: Iterable[Hashable]) -> Array:
    positions: dict[Hashable, int] = {}
    return np.array([positions.setdefault(label, len(positions)) for label in labels])


def _linear_fit(sample: _Sample) -> tuple[Array, Array]:
    """The controls' slopes, and the outcome less the effects of the reports and the segments. Fitted to the outcome
    itself, a tree would absorb part of a true gap."""
    count = sample.controls.shape[1]
    columns = np.column_stack([sample.controls, sample.chances, sample.outcomes])
    within = np.column_stack([_within_factors(column, sample) for column in columns.T])
    root = np.sqrt(sample.weights)[:, None]
    scales = np.abs(within[:, :-1]).max(axis=0).clip(1e-300)
    slopes = np.linalg.lstsq(root * within[:, :-1] / scales, root[:, 0] * within[:, -1], rcond=1e-8)[0] / scales
    residuals = within[:, -1] - within[:, :-1] @ slopes
    return slopes[:count], sample.controls @ slopes[:count] + residuals


def _within_factors(values: Array, sample: _Sample) -> Array:
    for levels in sample.factors * (_BACKFITTING_ROUNDS if len(sample.factors) > 1 else 1):
        means = np.bincount(levels, sample.weights * values) / np.bincount(levels, sample.weights)
        values = values - means[levels]
    return values


def _tree(fitted: Any, thresholds: Array, slopes: Array, controls: Sequence[str]) -> Tree:
    """From scikit-learn's arrays, in which a leaf has the child −1."""
    names = [*controls, "the index"]
    is_split = fitted.children_left >= 0
    position = np.where(is_split, is_split.cumsum() - 1, -(~is_split).cumsum()).tolist()
    ranges: dict[int, dict[int, tuple[float, float]]] = {0: {}}
    splits = []
    for node in np.flatnonzero(is_split).tolist():
        feature = int(fitted.feature[node])
        threshold = float(thresholds[node])
        left = fitted.children_left[node]
        right = fitted.children_right[node]
        low, high = ranges[node].get(feature, (-math.inf, math.inf))
        ranges[left] = ranges[node] | {feature: (low, threshold)}
        ranges[right] = ranges[node] | {feature: (threshold, high)}
        splits.append(Split(feature, threshold, at_most=position[left], above=position[right]))
    leaves = [
        ", ".join(_rule(names[feature][:80], *ends) for feature, ends in ranges[node].items())[:MAX_SEGMENT_LENGTH]
        for node in np.flatnonzero(~is_split).tolist()
    ]
    return Tree(tuple(slopes.tolist()), tuple(splits), tuple(leaves))


def _rule(name: str, low: float, high: float) -> str:
    if low == -math.inf:
        return f"{name} up to {high:.7g}"
    return f"{name} over {low:.7g}" if high == math.inf else f"{name} from {low:.7g} to {high:.7g}"
