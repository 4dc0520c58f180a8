"""A scikit-learn classifier that is fair across true groups, and is trained on their reports."""

import copy
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.model_selection import train_test_split
from sklearn.utils import Tags, check_random_state, column_or_1d, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import core
from ..core import safeguards
from ..core.numerics.arrays import Array, combine, divide
from ..core.planning.training import TrainingPlan
from ..definitions.metrics import rate_names
from .checks import checked_rows
from .errors import TrainingError, as_training_errors
from .features import row_hashes, uniform_draws
from .margin import margin_for, too_few_rows
from .mixtures import COUNTED_LABEL, Bound, Constant, Learner, Sample, Search, best_mixture, predictions_of
from .reports import GivenMechanism

_ROUNDING = 1e-7
_SEEDS = 100
# If no seed's draws are within the bound, the mixture is held to these parts of it.
_TIGHTENINGS = (1, 0.8, 0.5, 0)
_CLEARLY_BETTER = 2.0


class Figures(NamedTuple):
    """Of `predict`, on the rows that judged the constraint. Those also chose the model, so confirm it on fresh ones."""

    accuracy: float
    gap: float
    """The largest corrected gap, over all pairs and rates."""
    ratio: float
    """The smallest corrected ratio."""
    within_bound: bool
    rates: pd.DataFrame
    """Each true group's corrected rates."""


class _Choice(NamedTuple):
    weights: Array
    seed: int
    predictions: Array
    """For the judged rows."""


class FairClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A binary classifier whose true gaps are within a tolerance.

    estimator: any classifier whose `fit` takes sample weights, or a pipeline that ends in one.
    mechanism: as the API writes it, or the path of a mechanism file.
    metric: selection_rate, true_positive_rate, false_positive_rate or equalized_odds.
    max_gap, min_ratio: the tolerance. Give one.
    confidence: the chance that every pair of groups is truly within it.
    audit_size, power: to also pass a later audit of so many fresh rows, with this chance.
    holdout: the share of the rows that judge the constraint, and that the learner does not fit. With 0 all rows do
        both, which is safe only for a learner that is too simple to fit the noise, such as logistic regression.
    max_iter: the most fits of the learner, in the search for the mixture.
    sample_weight_name: the keyword of the learner's `fit` for sample weights.
    progress: whether a long fit prints a line every few seconds.
    random_state: for the choice of the holdout.

    The fitted model is a mixture of `predictors_`, with the chances `weights_`. It was held to `bound_`, and reached
    `figures_`. `best_predictor_` is a copy that always uses the most accurate single predictor within the bound.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sensitive_features": True}

    def __init__(
        self,
        estimator: Any,
        *,
        mechanism: GivenMechanism,
        metric: str = "selection_rate",
        max_gap: float | None = None,
        min_ratio: float | None = None,
        confidence: float = 0.95,
        audit_size: int | None = None,
        power: float = 0.8,
        holdout: float = 1 / 3,
        max_iter: int = 50,
        sample_weight_name: str = "sample_weight",
        progress: bool = True,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.estimator = estimator
        self.mechanism = mechanism
        self.metric = metric
        self.max_gap = max_gap
        self.min_ratio = min_ratio
        self.confidence = confidence
        self.audit_size = audit_size
        self.power = power
        self.holdout = holdout
        self.max_iter = max_iter
        self.sample_weight_name = sample_weight_name
        self.progress = progress
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, sensitive_features: Any = None, sample_weight: Any = None) -> Self:
        """`sensitive_features` has each row's report, or None or NaN for no answer. X must not hold the report."""
        validate_data(self, X, y, skip_check_array=True)
        with as_training_errors():
            rates = self._checked_rates()
            classes, labels = _encoded(y)
            X = _indexable(X)
            reports, weights = checked_rows(X, labels, sensitive_features, sample_weight, self.mechanism)
            if len(np.unique(labels[weights > 0])) < 2:
                raise TrainingError("`sample_weight` leaves only one class.")
            everyone = Sample(X, labels, weights, reports, rates)
            fitted, judged = self._split(everyone)
            search = Search(Learner(self.estimator, self.sample_weight_name, self.progress), fitted, judged)
            self._plain = search.predictors[-1]
            # A gap's variance depends on how often the model predicts 1, which is known only after the fit.
            margin = self._margin(everyone, judged, search.predictions[-1])
            search.improve_mixture(self._bound(margin), self.max_iter)
            mixture = best_mixture(search.predictions, judged, self._bound(margin))
            margin = max(margin, self._margin(everyone, judged, mixture.weights @ np.array(search.predictions)))
        bound = self._bound(margin)
        self.classes_ = classes
        self.groups_ = list(reports.source.groups)
        self.bound_ = bound.gap if self.min_ratio is None else bound.ratio
        self.n_iter_ = len(search.predictors) - 2
        self._adopt(self._drawn_mixture(search.predictions, judged, margin), search.predictors, judged, bound)
        search.approach_bound(mixture.prices, bound)
        best = _best_single(search.predictions, judged, bound)
        single = copy.copy(self)._adopt(best, search.predictors, judged, bound)
        single.__dict__.pop("best_predictor_", None)
        self.best_predictor_ = single
        return self

    def predict_proba(self, X: Any) -> Array:
        """The chance that the mixture predicts each class. It is not a calibrated probability of the label."""
        check_is_fitted(self)
        X = _indexable(X)
        # A constant would not notice features that the learner can't take, and the learner says best what is wrong.
        if getattr(X, "ndim", 2) == 1 or all(isinstance(predictor, Constant) for predictor in self.predictors_):
            self._plain.predict(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        each = np.array([predictions_of(predictor, X) for predictor in self.predictors_])
        chances = (self.weights_ @ each).round(12).clip(0, 1)
        return np.column_stack([1 - chances, chances])

    def predict(self, X: Any, random_state: int | np.random.RandomState | None = None) -> Array:
        """It takes no group. A row's draw comes from a hash of its features, so it always gets the same answer.

        With `random_state`, the rows are drawn independently instead, as in a lottery.
        """
        chances = self.predict_proba(X)[:, 1]
        if random_state is None:
            draws = uniform_draws(row_hashes(X), self.seed_)
        else:
            draws = check_random_state(random_state).uniform(size=len(chances))
        return np.asarray(self.classes_[1 * (draws < chances)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        if hasattr(self.estimator, "__sklearn_tags__"):
            last = self.estimator[-1] if hasattr(self.estimator, "steps") else self.estimator
            tags.input_tags.sparse = get_tags(self.estimator).input_tags.sparse
            tags.input_tags.allow_nan = get_tags(last).input_tags.allow_nan
        return tags

    def _checked_rates(self) -> Sequence[str]:
        rates = rate_names(self.metric)
        if not COUNTED_LABEL.keys() >= set(rates):
            raise TrainingError("`metric` must be one of {known} and equalized_odds.", known=", ".join(COUNTED_LABEL))
        if not 0 <= self.holdout < 1:
            raise TrainingError("`holdout` is a share of the rows, from 0 to under 1.")
        if not self.max_iter >= 1:
            raise TrainingError("`max_iter` must be at least 1.")
        if self.audit_size is not None and not self.audit_size >= 1:
            raise TrainingError("`audit_size` is a number of rows.")
        core.Tolerance(self.max_gap, self.min_ratio).check_for_rates()
        return rates

    def _split(self, sample: Sample) -> tuple[Sample, Sample]:
        """The rows that the learner fits, and those that judge it."""
        if not self.holdout:
            return sample, sample
        rows = np.arange(len(sample.y))
        fitted, judged = train_test_split(rows, test_size=self.holdout, random_state=self.random_state)
        return sample.take(fitted), sample.take(judged)

    @property
    def _room(self) -> float:
        return (self.max_gap or 0.0) if self.min_ratio is None else 1 - self.min_ratio

    def _bound(self, margin: float) -> Bound:
        left = self._room - margin
        return Bound(gap=left, ratio=1.0) if self.min_ratio is None else Bound(gap=0.0, ratio=1 - left)

    def _margin(self, everyone: Sample, judged: Sample, chances: Array) -> float:
        """For a fair model that predicts 1 as often as these chances do."""
        people = [_expected_people(everyone, rate, chances, judged.counted(rate)) for rate in everyone.rates]
        tolerance = core.Tolerance(self.max_gap, self.min_ratio)
        mechanism = everyone.reports.source.mechanism
        plan = TrainingPlan(mechanism, people, tolerance, self.confidence, self.audit_size, self.power)
        effective_rows = judged.weights.sum() ** 2 / (judged.weights**2).sum()
        rows = len(everyone.y)
        for_an_audit = 0.0
        if self.audit_size is not None:
            needed = plan.rows_needed()
            if needed is None:
                template = (
                    "An audit of {size:,} rows is too small to give a pass. Plan for at least {needed:,}, as"
                    " `audit_size`."
                )
                raise TrainingError(
                    template, size=self.audit_size, needed=plan.rows_needed(same_for_the_audit=True) or 0
                )
            if needed > effective_rows:
                raise too_few_rows(rows, rows * needed / effective_rows)
            for_an_audit = float(plan.margins(effective_rows).max())
        standard_errors = plan.deviations / np.sqrt(effective_rows)
        return max(for_an_audit, margin_for(self._room, standard_errors, self.confidence, rows))

    def _drawn_mixture(self, each: list[Array], judged: Sample, margin: float) -> _Choice:
        """Equal rows share a draw, so the draws need not average out. Among the seeds that keep the bound, the one
        whose rates are nearest the mixture's is taken. Taking the most accurate would favour lucky noise."""
        hashes = row_hashes(judged.X)
        bound = self._bound(margin)
        for part in _TIGHTENINGS:
            weights = best_mixture(each, judged, self._bound(self._room - part * (self._room - margin))).weights
            chances = (weights @ np.array(each)).round(12)
            distances = {}
            for seed in range(_SEEDS):
                drawn = 1.0 * (uniform_draws(hashes, seed) < chances)
                if bound.excesses(judged, drawn).max() <= _ROUNDING:
                    distances[seed] = np.abs(judged.averaging @ (drawn - chances)).max()
            if distances:
                seed = min(distances, key=distances.__getitem__)
                return _or_constant(_Choice(weights, seed, 1.0 * (uniform_draws(hashes, seed) < chances)), each, judged)
        return _best_single(each, judged, bound)

    def _adopt(self, choice: _Choice, predictors: list[Any], judged: Sample, bound: Bound) -> Self:
        is_used = choice.weights > 0
        self.predictors_ = [predictor for predictor, used in zip(predictors, is_used, strict=True) if used]
        self.weights_ = choice.weights[is_used]
        self.seed_ = choice.seed
        rates = pd.DataFrame((judged.averaging @ choice.predictions).T, self.groups_, list(judged.rates))
        lowest = rates.min().to_numpy()
        highest = rates.max().to_numpy()
        self.figures_ = Figures(
            accuracy=1 - float(judged.errors(choice.predictions)),
            gap=float((highest - lowest).max()),
            ratio=float(divide(lowest.clip(0), highest, 1.0).min()),
            within_bound=bool(bound.excesses(judged, choice.predictions).max() <= _ROUNDING),
            rates=rates,
        )
        return self


def _indexable(X: Any) -> Any:
    """A list of lists becomes an array, unless that would turn its numbers into text."""
    if isinstance(X, list) and np.asarray(X).dtype.kind in "biuf":
        return np.asarray(X)
    return indexable(X)[0]


def _encoded(y: Any) -> tuple[Array, Array]:
    """As elsewhere in scikit-learn, the positive class is the one that sorts last."""
    y = column_or_1d(y, warn=True)
    if pd.isna(y).any() or (y.dtype.kind == "f" and np.isinf(y).any()):
        raise TrainingError("y holds NaN, inf or a missing value.")
    check_classification_targets(y)
    classes = np.unique(y)
    if len(classes) != 2:
        template = (
            "Only binary classification is supported. y must have exactly two classes, and has {count} class(es)."
        )
        raise TrainingError(template, count=len(classes))
    return classes, 1 * (y == classes[1])


def _expected_people(sample: Sample, rate: str, chances: Array, are_counted: Array) -> core.Population:
    counted = sample.counted(rate)
    weighted = sample.reports.weighted(counted)
    sums = weighted.sums
    errors = np.sqrt(combine(sums.h, weighted.weights**2))
    if not errors.min() > 0:
        raise TrainingError("No row that the metric counts is in '{name}'.", name=weighted.groups[int(errors.argmin())])
    masses = safeguards.mass_floor(combine(sums.h, weighted.weights), errors)
    share_of_ones = (chances @ are_counted + 1) / (are_counted.sum() + 2)
    answered = sums.h @ ~weighted.nonrespondent / counted.sum()
    return core.Population.from_rate(masses, share_of_ones, counted.mean(), np.full(len(masses), answered))


def _best_single(each: list[Array], judged: Sample, bound: Bound) -> _Choice:
    within = [at for at, own in enumerate(each) if bound.excesses(judged, own).max() <= _ROUNDING]
    best = min(within, key=lambda at: float(judged.errors(each[at])))
    return _or_constant(_Choice(np.eye(len(each))[best], 0, each[best]), each, judged)


def _or_constant(choice: _Choice, each: list[Array], judged: Sample) -> _Choice:
    """The better constant, unless the choice is more accurate by more than chance. The first two predictors are
    those."""
    label = int(judged.errors(each[1]) < judged.errors(each[0]))
    gains = judged.weights * (np.abs(label - judged.y) - np.abs(choice.predictions - judged.y))
    if gains.sum() > _CLEARLY_BETTER * np.sqrt(gains @ gains):
        return choice
    return _Choice(np.eye(len(each))[label], 0, each[label])
