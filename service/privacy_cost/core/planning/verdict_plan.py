"""A plan for the audit's own verdict: to show a pass, or to catch a shortfall.

Each side of each pair's tolerance is a contrast c of the rates, which must stay above a bound: R_a − R_b ≥ −max_gap, or
R_a − min_ratio·R_b ≥ 0. With its true margin m, its deviation σ and its error e per row, its interval is inside from
√n = (zσ − e)/m on. A pass needs that of every contrast, and a fail the opposite of any one. The errors are correlated,
so the chance is taken over evenly spread normal draws.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import safeguards
from ..data.population import Population, each_metric
from ..errors import InputError
from ..estimators.expected import ExpectedRates, expected_rates
from ..inference.contrast import Contrast
from ..inference.level import Level
from ..inference.verdict import Tolerance
from ..numerics.arrays import Array, diagonal, divide, identity
from ..numerics.draws import normal_points
from ..numerics.rounding import rounded_up
from ..numerics.search import threshold
from .plans import BasePlan, Plan, Planned

MAX_GROUPS = 32
# z_power / (z + z_power), at the usual levels.
_BY_ERROR = 0.3


class _Need(NamedTuple):
    """For each draw, the rows from which its verdict is right; and each needed denominator's relative variance."""

    rows: Array
    share_noise: Array


@dataclass(frozen=True, eq=False)
class VerdictPlan(BasePlan):
    """The methods' `gap` is the truth: how far the hardest group's rate is below the others', which have κ.

    It is 0 for a fair model, and with `relative` it is a part of κ: one minus the true ratio.
    """

    tolerance: Tolerance = field(kw_only=True)
    relative: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        metrics = each_metric(self.populations)
        if metrics[0].group_count > MAX_GROUPS:
            raise InputError(
                "too_many_groups",
                "A plan for a verdict weighs every pair, so it takes at most {limit} groups.",
                limit=MAX_GROUPS,
            )
        if metrics[0].binary:
            self.tolerance.check_for_rates()
        if (self.relative or self.tolerance.min_ratio) and not all((one.kappa or 0) > 0 for one in metrics):
            raise InputError(
                "undefined_ratio", "A ratio needs the metric's usual value, above 0. Give `rates` or data, or use gaps."
            )

    def target(self, gap: float) -> str:
        """The verdict that this truth deserves."""
        margins = np.concatenate([self._margins(one, gap)[1] for one in each_metric(self.populations)])
        if abs(margins.min()) <= 1e-12 * np.abs(margins).max():
            raise InputError(
                "on_the_edge", "That truth is at the tolerance's very edge, where no sample size settles a verdict."
            )
        return "pass" if margins.min() > 0 else "fail"

    def rates(self, population: Population, gap: float) -> Array:
        """Each group's true rate."""
        kappa, low = float(population.kappa or 0), self._lowest
        drop = gap * kappa if self.relative else gap
        if self.reference == "overall":  # Everyone's rate falls with the group's.
            part = population.mass[low] / population.mass.sum()
            drop /= 1 - part * (1 - gap if self.relative else 1)
        if population.binary and drop > kappa * (1 + 1e-12):
            raise InputError(
                "impossible_gap",
                "The rate is {rate:.4g}, so no group's can be lower by {drop:.4g}. Give the gap as a fraction: 0.02 "
                "for two points.",
                rate=kappa,
                drop=drop,
            )
        return np.asarray(
            kappa - min(drop, kappa if population.binary else np.inf) * identity(population.group_count)[low]
        )

    def hardest(self, hardness: Array) -> int:
        return self._lowest

    @cached_property
    def _lowest(self) -> int:
        """The group whose rate is least precise; of several alike, the last."""
        expected = expected_rates(self.mechanism.for_rows(np.inf), each_metric(self.populations)[0], None)
        variances = diagonal(expected.covariance).ravel()[:-1]
        return int(np.flatnonzero(variances >= variances.max() * (1 - 1e-9))[-1])

    def is_one_sided(self, gap: float) -> bool:
        self.target(gap)
        return False

    def chances(self, gap: float, rows: int) -> Array:
        return self._chance(self.for_rows(rows)._need(gap), np.full(np.shape(self.mechanism.epsilon), float(rows)))[
            ..., None
        ]

    def _rows_needed(self, gap: float) -> Array:
        need = self._need(gap)
        surely = 4 * max(float(np.quantile(need.rows, (1 + self.power) / 2)), 100 * float(need.share_noise.max()), 1)
        logs = threshold(lambda logs: self._chance(need, np.exp(logs)) >= self.power, np.zeros(1), np.log([surely]))
        return np.asarray(np.exp(logs))

    def detectable_gap(self, rows: int) -> Planned[float | None]:
        """The smallest shortfall that fails often enough."""
        mechanism = self.mechanism.for_rows(rows)
        metrics, low = each_metric(self.populations), self._lowest
        edge = 1 - self.tolerance.min_ratio if self.tolerance.min_ratio else self.tolerance.max_gap or 0.0
        if self.relative:
            largest = 1.0
        elif metrics[0].binary:
            rest = [1 - one.mass[low] / one.mass.sum() * (self.reference == "overall") for one in metrics]
            largest = min(float(one.kappa or 0) * part for one, part in zip(metrics, rest, strict=True))
        else:
            spread = max(expected_rates(mechanism, one, None).covariance.max() for one in metrics)
            largest = edge + 50 * (spread / rows) ** 0.5

        def caught(gaps: Array) -> Array:
            return np.array([self.chances(gap, rows).item() >= self.power for gap in gaps.tolist()])

        if largest <= edge * (1 + 1e-9) or not caught(np.array([largest])).item():
            return Planned(None, low)
        found = threshold(caught, np.array(edge), np.array(largest), points=2, precision=1e-7)
        return Planned(min(rounded_up(float(found), 6), largest), low)

    @property
    def _level(self) -> Level:
        return Level(self.confidence, self.simultaneous, len(each_metric(self.populations)))

    @property
    def _contrast(self) -> Contrast:
        return Contrast(self.reference, np.ones(self.mechanism.group_count, bool))

    def _margins(self, population: Population, gap: float) -> tuple[Array, Array]:
        """The contrasts, over the groups and then everyone, and how far inside its bound each truly is."""
        (first, second), unit = self._contrast.judged, identity(population.group_count + 1)
        contrasts = unit[np.append(first, second)] - (self.tolerance.min_ratio or 1) * unit[np.append(second, first)]
        rates = self.rates(population, gap)
        everyone = rates @ population.mass / population.mass.sum()
        return contrasts, contrasts @ np.append(rates, everyone) + (self.tolerance.max_gap or 0)

    def _need(self, gap: float) -> _Need:
        metrics, passing, contrast = each_metric(self.populations), self.target(gap) == "pass", self._contrast
        z = self._level.z(len(contrast.compared)) if passing else self._level.fail_z(len(contrast.judged[0]))
        roots, noises = [], []
        draws = np.split(normal_points(len(metrics) * (self.mechanism.group_count + 1)), len(metrics), axis=1)
        for population, normal in zip(metrics, draws, strict=True):
            (contrasts, margins), rates = self._margins(population, gap), self.rates(population, gap)
            deciding = np.full(len(margins), True) if passing else margins < 0
            if not deciding.any():
                continue
            contrasts, margins = contrasts[deciding], margins[deciding]
            expected = expected_rates(self.mechanism, population, rates if population.binary else None)
            values, vectors = np.linalg.eigh(expected.covariance)
            errors = contrasts @ (vectors * np.sqrt(values.clip(0))[..., None, :]) @ vectors.mT
            deviation = np.linalg.norm(errors, axis=-1)
            if self.mechanism.count_noise is not None:
                tailed = expected_rates(self.mechanism.with_tail(z), population, rates).covariance
                deviation = np.sqrt(((contrasts @ tailed) * contrasts).sum(axis=-1).clip(0))
            if population.binary:
                all_rates = np.append(rates, rates @ population.mass / population.mass.sum())
                deviation = safeguards.deviation_at_limits(
                    deviation, _at_limits(expected, all_rates, contrasts, margins, deviation)
                )
            needs = (z * deviation[..., None] - errors @ normal.T) / np.abs(margins[:, None])
            if population.binary and not passing:
                # Counts move in whole events, and the exact test that a fail needs is strict about a few.
                step = (np.abs(contrasts) * expected.member[..., None, :]).max(axis=-1)[..., None] / np.abs(
                    margins[:, None]
                )
                needs = needs / 2 + np.sqrt(needs**2 / 4 + step)
            roots.append(needs.max(axis=-2) if passing else needs.min(axis=-2))
            noises.append(expected.share_noise[..., :-1] if passing else expected.share_noise[..., [self._lowest]])
        rows = (np.max(roots, axis=0) if passing else np.min(roots, axis=0)).clip(0) ** 2
        return _Need(rows, np.concatenate(noises, axis=-1))

    def _chance(self, need: _Need, rows: Array) -> Array:
        lost = safeguards.share_lost_in_noise(self._level.z(1), rows[..., None], need.share_noise).sum(axis=-1)
        chance: Array = np.maximum((need.rows <= rows[..., None]).mean(axis=-1) - lost, 0)
        return chance


# It shares no method with `Plan` beyond their base, but released programs may test for one with isinstance.
Plan.register(VerdictPlan)


def _at_limits(expected: ExpectedRates, rates: Array, contrasts: Array, margins: Array, deviation: Array) -> Array:
    """Each contrast's deviation with its two rates where their limits are when its interval just reaches the bound."""
    own = np.sqrt(diagonal(expected.covariance))[..., None, :]
    distance = divide(margins, deviation, 0.0)[..., None]
    # The estimates' own error takes them part of the way there, and each rate's interval takes it the rest.
    moved = (
        _BY_ERROR * divide(contrasts @ expected.covariance, deviation[..., None], 0.0)
        + (1 - _BY_ERROR) * np.sign(contrasts) * own
    )
    limits = (rates - distance * moved).clip(0, 1)
    variances = own**2 + expected.member[..., None, :] * (limits * (1 - limits) - rates * (1 - rates))
    scaled = contrasts * divide(np.sqrt(variances.clip(0)), own, 0.0)
    fixed = (contrasts**2 * variances.clip(0) * (own == 0)).sum(axis=-1)
    return np.asarray(np.sqrt((((scaled @ expected.covariance) * scaled).sum(axis=-1) + fixed).clip(0)))
