"""Everyone has an outcome and perhaps a proxy; some are asked for their group, and some of those answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np

from ...definitions.names import listing
from ...definitions.proxies import proxy_rounding
from ..data.moments import Moments
from ..data.tally import MetricName, Tally
from ..errors import InputError
from ..numerics.arrays import Array, divide
from . import proxy_fits
from .merging import merged
from .proxy_fits import Fit, Rows
from .reporting import Reporting
from .weighted import ByOutcome, Weighted, weigh

Answering: TypeAlias = Literal["by_group", "at_random", "by_group_and_outcome"]
_FITS: dict[str, Callable[[Rows], Fit]] = {
    name: getattr(proxy_fits, name) for name in ("by_group", "at_random", "by_group_and_outcome")
}
OUTCOMES = ("event", "non_event", "not_counted")


@dataclass(frozen=True)
class TwoPhase(Reporting):
    """The tally's rows may have a `proxy`, the chances of `proxy_groups`, and an `ask_chance`.

    `answering` says what the chance to answer, once asked, may depend on.
    """

    proxy_groups: Sequence[str] = field(default=(), kw_only=True)
    answering: Answering = field(default="by_group_and_outcome", kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.answering not in _FITS:
            raise InputError("unknown_value", "`answering` is one of {names}.", names=listing([*_FITS]))
        if self.proxy_groups and (absent := [group for group in self.groups if group not in self.proxy_groups]):
            raise InputError(
                "unknown_proxy_group",
                "The proxy has no column for {names}; it has {columns}. Call its groups as the answers do.",
                names=listing(absent),
                columns=listing(self.proxy_groups, 10),
            )
        if self.answering == "by_group_and_outcome" and not self.proxy_groups:
            raise InputError(
                "proxy_required", "Only a proxy can tell who the silent are. Without one, use `max_response_ratio`."
            )

    def weigh(self, tally: Tally) -> dict[MetricName, Weighted]:
        if has_reports(tally):
            return super().weigh(tally)
        rows, size = self.rows(tally), len(self.groups)
        patterns = np.zeros((0, size), bool) if self.mechanism.set_valued else None
        return {
            metric: weigh(self.mechanism, self.groups, sums, patterns, 1)
            for metric, sums in tally.table(report=rows).items()
        }

    def corrected(
        self, tally: Tally, reported: dict[MetricName, Weighted], names: Sequence[str]
    ) -> dict[MetricName, Weighted]:
        """Each row of the tally becomes three, one for each of `OUTCOMES`, since its weights depend on that."""
        reports = self.report_rows(tally)
        features, chances = proxy_features(tally, len(self.proxy_groups)), self.ask_chances(tally)
        return {
            metric: self._corrected(one, reports, outcome_counts(tally.sums[metric]), features, chances, names)
            for metric, one in reported.items()
        }

    def report_rows(self, tally: Tally) -> Array:
        """For each row of the tally, its row in `weigh`'s results."""
        position = {report: index for index, report in enumerate(self.rows(tally))}
        return np.array([position[report] for report in tally.keys["report"]])

    @staticmethod
    def ask_chances(tally: Tally) -> Array:
        chances = np.array(tally.keys.get("ask_chance", [1.0] * len(tally.counts)), float)
        if (wrong := ~((chances >= 0) & (chances <= 1))).any():
            raise InputError(
                "out_of_range",
                "Give every row a chance of being asked from 0 to 1, or give none.",
                row=int(wrong.argmax()),
            )
        return chances

    def _corrected(
        self, reported: Weighted, reports: Array, counts: Array, features: Array, chances: Array, names: Sequence[str]
    ) -> Weighted:
        answered, weights = ~reported.nonrespondent[reports], reported.weights[reports]
        if (never := (chances == 0) & (counts[:2].any(axis=0) | (answered & counts.any(axis=0)))).any():
            message = "People whom the metric counts, or who answered, can't have had no chance of being asked."
            raise InputError("never_asked", message, row=int(never.argmax()))
        reach, size = divide(answered, chances, 0.0), len(self.groups)
        if (
            self.answering != "by_group"
            and (counts @ (reach - 1) > 5 * np.sqrt(counts @ (reach * (reach - 1))) + 1e-6).any()
        ):
            message = (
                "By their chances of being asked, the answers stand for more people than there are. Keep the rows of"
                " those who were not asked."
            )
            raise InputError("unasked_missing", message)
        fits = []
        for outcome, count in zip(OUTCOMES, counts, strict=True):
            rows = Rows(count, reach, weights, features)
            # With no answer, nothing is known of a class. That matters only if it is counted and has people.
            unknown = Fit(
                0 * weights, 0 * weights, np.ones(size), np.full(size, outcome == "not_counted" or not count.any())
            )
            fit = (
                _FITS[self.answering]
                if outcome != "not_counted" or self.answering == "by_group"
                else proxy_fits.at_random
            )
            fit = proxy_fits.by_group if (reach[count > 0] == 1).all() else fit  # Nobody is left to guess.
            fits.append(fit(rows) if count @ reach > 0 or self.answering == "by_group" else unknown)

        plain = merged(reported if self.answering == "by_group" else replace(reported, response_rates=None), names)
        member = np.equal.outer(names, plain.groups)
        scale = member * (plain.answering / reported.answering[:, None] if self.answering == "by_group" else 1)
        sizes = [
            _member_size(fit, count, reach, weights, scale, plain.own_square)
            for fit, count in zip(fits[:2], counts, strict=False)
        ]
        told = ~(~(fits[0].identified & fits[1].identified) @ member) & answered[counts.any(axis=0)].any()
        sums = Moments.from_counts(
            (counts * [[1], [0], [0]]).ravel(), (counts * [[1], [1], [0]]).ravel(), counts.ravel()
        )
        return replace(
            plain,
            sums=sums,
            weights=np.vstack([fit.weights for fit in fits]) @ scale,
            named=np.tile(plain.named[reports], (3, 1)),
            nonrespondent=np.tile(~answered, 3),
            by_outcome=ByOutcome(np.vstack([fit.influence for fit in fits]) @ scale, sizes[0], sizes[1], told),
        )

    def guessed_alone(self, tally: Tally, weighted: Weighted, names: Sequence[str]) -> Weighted | None:
        """Where nobody has answered, the proxy is all that says how large the groups are."""
        if has_reports(tally) or not self.proxy_groups:
            return None
        return replace(self.usual_methods(tally, weighted, names)["weighted"].at_face_value(), response_rates=None)

    def usual_methods(self, tally: Tally, weighted: Weighted, names: Sequence[str]) -> dict[str, Weighted]:
        """A proxy taken at face value in the three usual ways. None of them is unbiased."""
        chances = np.tile(proxy_features(tally, len(self.proxy_groups))[:, :-1], (3, 1))
        counted, own = weighted.sums.h, [self.proxy_groups.index(group) for group in self.groups]
        likeliest = (chances.argmax(axis=1)[:, None] == np.arange(chances.shape[1])) * chances.any(
            axis=1, keepdims=True
        )
        linear = chances @ np.linalg.pinv(chances.T * counted @ chances, hermitian=True) * (counted @ chances)
        methods = {"likeliest": likeliest, "weighted": chances, "linear": linear}
        return {
            name: replace(weighted, named=1.0 * named[:, own] @ np.equal.outer(names, weighted.groups))
            for name, named in methods.items()
        }


def has_reports(tally: Tally) -> bool:
    return any(
        report is not None and count for report, count in zip(tally.keys["report"], tally.counts.tolist(), strict=True)
    )


def outcome_counts(sums: Moments) -> Array:
    """[outcome, row]."""
    if not (sums.binary and sums.unit_weights):
        message = (
            "Proxies, `ask_chance` and `answering` are for 0/1 metrics with no sample weights and one row a person."
        )
        raise InputError("not_binary", message)
    counts: Array = np.array([sums.g, sums.h - sums.g, sums.count - sums.h]).clip(0)
    return counts


def proxy_features(tally: Tally, width: int) -> Array:
    """Each row's probabilities, rescaled to add up to 1, and then whether it has none."""
    proxies, nothing = tally.keys.get("proxy") or [None] * len(tally.counts), (0.0,) * width
    if (wrong := next((row for row, one in enumerate(proxies) if one and len(one) != width), None)) is not None:
        raise InputError(
            "size_mismatch", "Give {width} probabilities, one for each of `proxy_groups`.", row=wrong, width=width
        )
    chances = np.array([one or nothing for one in proxies], float).reshape(len(proxies), width)
    whole, given = chances.sum(axis=1), np.array([bool(one) for one in proxies])
    if (wrong_sum := given & ~((np.abs(whole - 1) <= proxy_rounding(width)) & (chances >= 0).all(axis=1))).any():
        raise InputError(
            "not_a_distribution",
            "The proxy's probabilities add up to {total:.4g}, not 1. Give every group's, or none.",
            row=int(wrong_sum.argmax()),
            total=whole[wrong_sum][0],
        )
    return np.column_stack([divide(chances, whole[:, None], 0.0), ~given])


def _member_size(fit: Fit, count: Array, reach: Array, weights: Array, scale: Array, own_square: Array) -> Array:
    """E[W̃_a² | A=a] in one outcome class: what sampling makes it at most, or what is seen if a proxy makes it less."""
    squares = count[:, None] * (weights @ scale) ** 2 + 1e-9 * (count * (reach > 0) + 1e-9 * (reach > 0))[:, None]
    stretch = divide(fit.stretch.clip(0) @ (scale > 0), (scale > 0).sum(axis=0), 1.0)
    sampled = own_square * stretch * divide(reach**2 @ squares, reach @ squares, 1.0)
    seen = divide(count @ (fit.influence @ scale) ** 2, count @ (fit.weights @ scale), np.inf)
    size: Array = np.minimum(sampled, np.maximum(seen, 1))
    return size
