"""Everyone has an outcome and perhaps a proxy; some are asked for their group, and some of those answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from ...definitions.names import listing
from ...definitions.proxies import proxy_rounding
from ...definitions.support import Feature
from ..data.moments import Moments
from ..data.tally import MetricName, Tally
from ..errors import InputError
from ..numerics.arrays import Array, combine, divide, gram, joined, total
from . import proxy_fits
from .merging import merged
from .proxy_fits import Cells, Fit, own_square, random_pick
from .reporting import Reporting
from .weighted import ByOutcome, Weighted, weigh

Answering: TypeAlias = Literal["by_group", "at_random", "by_group_and_outcome", "either"]
_FITS: dict[str, Callable[[Cells], Fit]] = {
    "by_group": proxy_fits.by_group,
    "at_random": proxy_fits.at_random,
    "by_group_and_outcome": proxy_fits.by_group_and_outcome,
}
OUTCOMES = ("event", "non_event", "not_counted")


@dataclass(frozen=True)
class TwoPhase(Reporting):
    """The tally's rows may have a `proxy`, the chances of `proxy_groups`, and an `ask_chance`.

    `answering` says what the chance to answer, once asked, may depend on. With "either", an interval spans those of
    "by_group_and_outcome", which gives the estimate, and of "at_random".
    """

    proxy_groups: Sequence[str] = field(default=(), kw_only=True)
    answering: Answering = field(default="by_group_and_outcome", kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.answering not in get_args(Answering):
            raise InputError("unknown_value", "`answering` is one of {names}.", names=listing(get_args(Answering)))
        absent = [group for group in self.groups if group not in self.proxy_groups]
        if self.proxy_groups and absent:
            raise InputError(
                "unknown_proxy_group",
                "The proxy has no column for {names}; it has {columns}. Call its groups as the answers do.",
                names=listing(absent),
                columns=listing(self.proxy_groups, 10),
            )
        if self.answering in ("by_group_and_outcome", "either") and not self.proxy_groups:
            raise InputError(
                "proxy_required",
                "Only a proxy can tell who the nonrespondents are. Without one, use `max_response_ratio`.",
            )

    @property
    def features(self) -> frozenset[Feature]:
        return frozenset({Feature.PROXY})

    def weigh_cells(self, tally: Tally, names: Sequence[str]) -> dict[MetricName, Weighted]:
        return self.corrected(tally, self.weigh(tally), names)

    def weigh(self, tally: Tally) -> dict[MetricName, Weighted]:
        if has_reports(tally):
            return super().weigh(tally)
        rows = self.rows(tally)
        patterns = np.zeros((0, len(self.groups)), bool) if self.mechanism.set_valued else None
        table = tally.table(report=rows)
        return {metric: weigh(self.mechanism, self.groups, rows, sums, patterns) for metric, sums in table.items()}

    def corrected(
        self, tally: Tally, reported: dict[MetricName, Weighted], names: Sequence[str]
    ) -> dict[MetricName, Weighted]:
        """Each row of the tally becomes three cells, one for each of `OUTCOMES`, since its weights depend on that."""
        if self.answering == "either":
            first = replace(self, answering="by_group_and_outcome").corrected(tally, reported, names)
            second = replace(self, answering="at_random").corrected(tally, reported, names)
            return {metric: replace(weighted, alternative=second[metric]) for metric, weighted in first.items()}
        features = self._merged_features(tally, names)
        fitted = {
            metric: self._fitted(tally, metric, weighted, features, names) for metric, weighted in reported.items()
        }
        return self._with_guesses(tally, fitted, names)

    def _with_guesses(
        self, tally: Tally, fitted: dict[MetricName, Weighted], names: Sequence[str]
    ) -> dict[MetricName, Weighted]:
        """Where nobody has answered, the proxy is all that says how large the groups are."""
        if has_reports(tally) or not self.proxy_groups:
            return fitted
        return {
            metric: replace(weighted, guessed_sizes=self._guessed_sizes(tally, weighted, names))
            for metric, weighted in fitted.items()
        }

    def _guessed_sizes(self, tally: Tally, weighted: Weighted, names: Sequence[str]) -> Array:
        by_proxy = self.usual_methods(tally, weighted, names)["weighted"].at_face_value()
        return replace(by_proxy, response_rates=None).weighted_sizes

    def report_rows(self, tally: Tally) -> Array:
        """For each row of the tally, its row in `weigh`'s results."""
        position = {report: index for index, report in enumerate(self.rows(tally))}
        return np.array([position[report] for report in tally.keys["report"]])

    @staticmethod
    def ask_chances(tally: Tally) -> Array:
        chances = np.array(tally.keys.get("ask_chance", [1.0] * len(tally.keys["report"])), float)
        wrong = ~((chances >= 0) & (chances <= 1))
        if wrong.any():
            raise InputError(
                "out_of_range",
                "Give every row a chance of being asked from 0 to 1, or give none.",
                row=int(wrong.argmax()),
            )
        return chances

    def usual_methods(self, tally: Tally, weighted: Weighted, names: Sequence[str]) -> dict[str, Weighted]:
        """A proxy taken at face value in the three usual ways. None of them is unbiased."""
        chances = proxy_features(weighted.cells, len(self.proxy_groups))[:, :-1]
        counted = weighted.sums.h
        own = [self.proxy_groups.index(group) for group in self.groups]
        likeliest = (chances.argmax(axis=1)[:, None] == np.arange(chances.shape[1])) & (total(chances) > 0)
        slopes = np.linalg.pinv(gram(chances, counted), hermitian=True) * combine(counted, chances)[..., None, :]
        methods = {"likeliest": likeliest, "weighted": chances, "linear": chances @ slopes}
        return {
            name: replace(weighted, named=1.0 * named[..., own] @ np.equal.outer(names, weighted.groups))
            for name, named in methods.items()
        }

    def _merged_features(self, tally: Tally, names: Sequence[str]) -> Array:
        """Groups are merged before the fit, which two weak and nearly collinear columns would otherwise spoil."""
        renamed = dict(zip(self.groups, names, strict=True))
        columns = [*(renamed.get(group, group) for group in self.proxy_groups), None]
        member = np.array([[column == kept for kept in dict.fromkeys(columns)] for column in columns])
        return np.asarray(proxy_features(tally.keys, len(self.proxy_groups)) @ member)

    def _fitted(
        self, tally: Tally, metric: MetricName, reported: Weighted, features: Array, names: Sequence[str]
    ) -> Weighted:
        # Under the other assumptions, the fit allows for nonresponse itself.
        plain = merged(reported if self.answering == "by_group" else replace(reported, response_rates=None), names)
        rows = self.report_rows(tally)
        counts = outcome_counts(tally.sums[metric])
        answered = ~reported.nonrespondent[rows]
        weights = plain.weights[..., rows, :]
        inverse_probability = self._inverse_probability(counts, answered, self.ask_chances(tally))
        classes = [Cells(people, inverse_probability, weights, features) for people in counts]
        fits = [self._fit(outcome, cells) for outcome, cells in zip(OUTCOMES, classes, strict=True)]
        event_square, other_square = (own_square(fits[at], classes[at], plain.own_square) for at in (0, 1))
        identified = fits[0].identified & fits[1].identified & (total(counts.sum(axis=0) * answered) > 0)
        chances = plain.picked_at_random.max(axis=-2)
        events, others, _ = counts
        nobody = np.zeros_like(events)
        sums = Moments.from_counts(
            events=joined([events, nobody, nobody]),
            eligible=joined([events, others, nobody]),
            count=joined(list(counts)),
        )
        cells = {key: list(labels) * len(OUTCOMES) for key, labels in tally.keys.items()}
        cells["outcome"] = [outcome for outcome in OUTCOMES for _ in rows]

        def by_cell(parts: list[Array]) -> Array:
            return np.asarray(np.concatenate(np.broadcast_arrays(*parts), axis=-2))

        return replace(
            plain,
            cells=cells,
            sums=sums,
            weights=by_cell([fit.weights for fit in fits]),
            random_pick=by_cell([random_pick(fit, classes[at], chances) for at, fit in enumerate(fits)]),
            named=np.tile(plain.named[rows], (3, 1)),
            by_outcome=ByOutcome(by_cell([fit.influence for fit in fits]), event_square, other_square, identified),
            before_merging=reported,
        )

    def _inverse_probability(self, counts: Array, answered: Array, chances: Array) -> Array:
        """S / π for each row, once the chances are seen to fit the answers."""
        needed = (counts[:2].any(axis=0) | (answered & counts.any(axis=0))).reshape(-1, len(chances)).any(axis=0)
        never = (chances == 0) & needed
        if never.any():
            message = "People whom the metric counts, or who answered, can't have had no chance of being asked."
            raise InputError("never_asked", message, row=int(never.argmax()))
        inverse = divide(answered, chances, 0.0)
        surplus = counts @ (inverse - 1)
        variance = counts @ (inverse * (inverse - 1))
        if self.answering != "by_group" and (surplus > 5 * np.sqrt(variance) + 1e-6).any():
            raise InputError(
                "unasked_missing",
                "By their chances of being asked, the answers stand for more people than there are. Keep the rows of"
                " those who were not asked.",
            )
        return inverse

    def _fit(self, outcome: str, cells: Cells) -> Fit:
        plain = proxy_fits.by_group(cells)
        if self.answering == "by_group":
            return plain
        people = cells.people
        counted = outcome != "not_counted"
        has_answers = people @ cells.inverse_probability > 0
        # With no answer, nothing is known of a class. That matters only if it is counted and has people.
        harmless = plain.identified & (not counted or total(people) == 0)
        nothing = np.zeros_like(plain.weights)
        fit = plain.where(has_answers, Fit(nothing, nothing, plain.nonresponse_weight, harmless, nothing))
        to_impute = has_answers & (people @ (cells.inverse_probability != 1) > 0)
        if not to_impute.any():
            return fit
        # The other tables of a batch get placeholder people, so that nothing is divided by zero.
        cells = cells._replace(people=np.where(to_impute[..., None], people, 1.0))
        impute = _FITS[self.answering] if counted else proxy_fits.at_random
        return impute(cells).where(to_impute, fit)


def has_reports(tally: Tally) -> bool:
    return bool(tally.counts[..., [report is not None for report in tally.keys["report"]]].any())


def outcome_counts(sums: Moments) -> Array:
    """With a first axis over `OUTCOMES`."""
    if not (sums.binary and sums.unit_weights):
        raise InputError("not_binary", "Choosing whom to ask needs a 0/1 metric, with one unweighted row a person.")
    counts: Array = np.array([sums.g, sums.h - sums.g, sums.count - sums.h]).clip(0)
    return counts


def proxy_features(keys: Mapping[str, Sequence[Any]], width: int) -> Array:
    """Each row's probabilities, rescaled to add up to 1, and then whether it has none."""
    proxies = keys.get("proxy") or [None] * len(keys["report"])
    nothing = (0.0,) * width
    wrong = next((row for row, proxy in enumerate(proxies) if proxy and len(proxy) != width), None)
    if wrong is not None:
        message = "Give {count} probabilities, one for each of `proxy_groups`."
        raise InputError("size_mismatch", message, row=wrong, count=width)
    chances = np.array([proxy or nothing for proxy in proxies], float).reshape(len(proxies), width)
    whole = chances.sum(axis=1)
    given = np.array([bool(proxy) for proxy in proxies])
    wrong_sum = given & ~((np.abs(whole - 1) <= proxy_rounding(width)) & (chances >= 0).all(axis=1))
    if wrong_sum.any():
        message = "The proxy's probabilities add up to {total:.4g}, not 1. Give every group's, or none."
        raise InputError("not_a_distribution", message, row=int(wrong_sum.argmax()), total=whole[wrong_sum][0])
    return np.column_stack([divide(chances, whole[:, None], 0.0), ~given])
