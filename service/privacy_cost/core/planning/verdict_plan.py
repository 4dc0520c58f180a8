"""A plan for the audit's own verdict: to show a pass, or to catch a shortfall.

Each side of each pair's tolerance is a contrast c of the rates, which must stay above a bound: R_a − R_b ≥ −max_gap, or
R_a − min_ratio·R_b ≥ 0. With its true margin m, its deviation σ and its error e per row, its interval is inside from
√n = (zσ − e)/m on. A pass needs that of every contrast, and a fail the opposite of any one. The errors are correlated,
so the chance is taken over evenly spread normal draws.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from .. import safeguards
from ..data.population import Population, each_metric
from ..errors import InputError
from ..estimators import fair
from ..estimators.expected import ExpectedRates, expected_rates, mixed_rates
from ..inference.contrast import Contrast
from ..inference.level import Level
from ..inference.verdict import Tolerance
from ..numerics.arrays import Array, diagonal, divide, identity, joined, read_only, total
from ..numerics.rounding import rounded_up
from ..numerics.search import threshold
from .planned_audit import PlannedAudit
from .plans import BasePlan, Planned

MAX_GROUPS = 32
_DRAWS = 8192
# z_power / (z + z_power), at the usual levels.
_BY_ERROR = 0.3


class _RowsByDraw(NamedTuple):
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
    audit: PlannedAudit = field(default=PlannedAudit(), kw_only=True)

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
        elif self.audit.max_response_ratio > 1:
            raise InputError("not_binary", "`max_response_ratio` is defined for 0/1 metrics. Remove it.")
        if (self.relative or self.tolerance.min_ratio) and not all((metric.kappa or 0) > 0 for metric in metrics):
            raise InputError(
                "undefined_ratio", "A ratio needs the metric's usual value, above 0. Give `rates` or data, or use gaps."
            )

    def without_privacy(self) -> Self:
        plain = super().without_privacy()
        if each_metric(self.populations)[0].response_rates is None:
            return plain
        return replace(plain, audit=replace(self.audit, max_response_ratio=1.0))  # Everyone answers.

    def target(self, gap: float) -> str:
        """The verdict that this truth deserves."""
        margins = np.concatenate([self._margins(metric, gap)[1] for metric in each_metric(self.populations)])
        if abs(margins.min()) <= 1e-12 * np.abs(margins).max():
            raise InputError(
                "on_the_edge", "That truth is at the tolerance's very edge, where no sample size settles a verdict."
            )
        return "pass" if margins.min() > 0 else "fail"

    def rates(self, population: Population, gap: float) -> Array:
        """Each group's true rate."""
        kappa = float(population.kappa or 0)
        low = self._members[self._lowest]
        drop = gap * kappa if self.relative else gap
        if self.reference == "overall":  # Everyone's rate falls with the group's.
            part = population.mass @ low / population.mass.sum()
            drop /= 1 - part * (1 - gap if self.relative else 1)
        if population.binary and drop > kappa * (1 + 1e-12):
            raise InputError(
                "impossible_gap",
                "The rate is {rate:.4g}, so no group's can be lower by {drop:.4g}. Give the gap as a fraction: 0.02 "
                "for two points.",
                rate=kappa,
                drop=drop,
            )
        return np.asarray(kappa - min(drop, kappa if population.binary else np.inf) * low)

    def difficulties(self, gap: float, populations: Sequence[Population]) -> Array:
        """The variance of each comparison of the lowest group, over the square of its distance from the tolerance."""
        difficulties = []
        for population in populations:
            kappa = np.asarray(population.kappa)[..., None]
            room = self.tolerance.max_gap or (1 - (self.tolerance.min_ratio or 1)) * kappa
            shortfall = gap * kappa if self.relative else gap
            difficulties.append(self._lowest_gap_variances(population) / (room - shortfall) ** 2)
        return joined(difficulties)

    def _lowest_gap_variances(self, population: Population) -> Array:
        """For a fair model, with the groups merged as the audit will merge them."""
        member_masses = self._members * population.mass[..., None, :]
        parts = member_masses / total(member_masses)
        lowest = parts[..., [self._lowest], :]
        if self.reference == "overall":
            contrasts = lowest - (population.mass / total(population.mass))[..., None, :]
            noisy = lowest  # Everyone's rate needs no attribute.
        else:
            contrasts = noisy = lowest - np.delete(parts, self._lowest, axis=-2)
        plain = contrasts**2 * fair.rate_variances(population.mass, population.spread)[..., None, :]
        excess = (noisy @ fair.rate_excess(self.mechanism, population)) * noisy
        return np.asarray((plain + excess).sum(axis=-1))

    def hardest(self, hardness: Array) -> int:
        return int(self._members[self._lowest].argmax())

    @cached_property
    def _members(self) -> Array:
        return self.audit.members(self.mechanism.group_count)

    @cached_property
    def _merging(self) -> Array:
        population = each_metric(self.populations)[0]
        return PlannedAudit(self.audit.merged_names).mixings(population, np.zeros(population.group_count))[0]

    @cached_property
    def _lowest(self) -> int:
        """The audited group whose rate is least precise; of several alike, the last."""
        expected = expected_rates(
            self.mechanism.for_rows(np.inf), each_metric(self.populations)[0], None, self._merging
        )
        variances = diagonal(expected.covariance).ravel()[:-1]
        return int(np.flatnonzero(variances >= variances.max() * (1 - 1e-9))[-1])

    def is_one_sided(self, gap: float) -> bool:
        target = self.target(gap)
        if (self.audit.max_response_ratio > 1 or self.audit.max_misreport) and np.isinf(
            self._rows_by_draw(gap).rows
        ).all():
            raise InputError(
                "verdict_out_of_reach",
                "No sample size can show a {target}: what `max_response_ratio` and `max_misreport` allow spans the edge"
                " of the tolerance. Lower them, or get more people to answer.",
                target=target,
            )
        return False

    def chances(self, gap: float, rows: int) -> Array:
        need = self.for_rows(rows)._rows_by_draw(gap)
        rows_at_each_epsilon = np.full(np.shape(self.mechanism.epsilon), float(rows))
        return self._chance(need, rows_at_each_epsilon)[..., None]

    def _rows_needed(self, gap: float) -> Array:
        need = self._rows_by_draw(gap)
        if np.isinf(need.rows).any():
            return np.array([np.inf])
        surely = 4 * max(float(np.quantile(need.rows, (1 + self.power) / 2)), 100 * float(need.share_noise.max()), 1)
        logs = threshold(lambda logs: self._chance(need, np.exp(logs)) >= self.power, np.zeros(1), np.log([surely]))
        return np.asarray(np.exp(logs))

    def detectable_gap(self, rows: int) -> Planned[float | None]:
        """The smallest shortfall that fails often enough."""
        mechanism = self.mechanism.for_rows(rows)
        metrics = each_metric(self.populations)
        low = self.hardest(np.zeros(0))
        edge = self.tolerance.width
        if self.relative:
            largest = 1.0
        elif metrics[0].binary:
            rest = [
                1 - metric.mass @ self._members[self._lowest] / metric.mass.sum() * (self.reference == "overall")
                for metric in metrics
            ]
            largest = min(float(metric.kappa or 0) * part for metric, part in zip(metrics, rest, strict=True))
        else:
            spread = max(expected_rates(mechanism, metric, None).covariance.max() for metric in metrics)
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
        # A verdict is over every pair, whichever group is the reference.
        return Contrast("overall" if self.reference == "overall" else 0, np.ones(len(self._members), bool))

    def _margins(self, population: Population, gap: float) -> tuple[Array, Array]:
        """The contrasts, over the groups and then everyone, and how far inside its bound each truly is."""
        first, second = self._contrast.judged
        unit = identity(len(self._members) + 1)
        contrasts = unit[np.append(first, second)] - (self.tolerance.min_ratio or 1) * unit[np.append(second, first)]
        rates = mixed_rates(population, self.rates(population, gap), self._merging)
        return contrasts, contrasts @ rates + (self.tolerance.max_gap or 0)

    def _rows_by_draw(self, gap: float) -> _RowsByDraw:
        metrics = each_metric(self.populations)
        passing = self.target(gap) == "pass"
        roots = []
        noises = []
        draws = np.split(normal_points(len(metrics) * (len(self._members) + 1)), len(metrics), axis=1)
        for population, normal in zip(metrics, draws, strict=True):
            contrasts, margins = self._margins(population, gap)
            rates = self.rates(population, gap)
            deciding = np.full(len(margins), True) if passing else margins < 0
            if not deciding.any():
                continue
            each = [
                self._root_rows(population, rates, mixing, contrasts[deciding], normal, passing)
                for mixing in self.audit.mixings(population, rates)
            ]
            needs, noise = (np.max(column, axis=0) for column in zip(*each, strict=True))
            roots.append(needs.max(axis=-2) if passing else needs.min(axis=-2))
            noises.append(noise[..., :-1] if passing else noise[..., [self._lowest]])
        rows = (np.max(roots, axis=0) if passing else np.min(roots, axis=0)).clip(0) ** 2
        return _RowsByDraw(rows, np.concatenate(noises, axis=-1))

    def _root_rows(
        self, population: Population, rates: Array, mixing: Array, contrasts: Array, normal: Array, passing: bool
    ) -> tuple[Array, Array]:
        """√n for each contrast and draw, and each denominator's relative variance."""
        if passing:
            z = self._level.z(len(self._contrast.compared))
        else:
            z = self._level.fail_z(len(self._contrast.judged[0]))
        seen = mixed_rates(population, rates, mixing)
        # Each rate is at whichever end of its range is least kind to the verdict.
        ends, slopes = (
            np.where((contrasts > 0) == passing, *both) for both in self.audit.extremes(population, rates, seen, mixing)
        )
        margins = (contrasts * ends).sum(axis=-1) + (self.tolerance.max_gap or 0)
        contrasts = contrasts * slopes
        room = (margins if passing else -margins)[:, None]
        expected = expected_rates(self.mechanism, population, rates if population.binary else None, mixing)
        values, vectors = np.linalg.eigh(expected.covariance)
        errors = contrasts @ (vectors * np.sqrt(values.clip(0))[..., None, :]) @ vectors.mT
        deviation = np.linalg.norm(errors, axis=-1)
        if self.mechanism.count_noise is not None:
            tailed = expected_rates(self.mechanism.with_tail(z), population, rates, mixing).covariance
            deviation = np.sqrt(((contrasts @ tailed) * contrasts).sum(axis=-1).clip(0))
        if population.binary:
            at_limits = _at_limits(expected, seen, contrasts, margins, deviation)
            deviation = safeguards.deviation_at_limits(deviation, at_limits)
        needs = divide(z * deviation[..., None] - errors @ normal.T, room, np.inf)
        if population.binary and not passing:
            # Counts move in whole events, and the exact test that a fail needs is strict about a few.
            step = divide((np.abs(contrasts) * expected.member[..., None, :]).max(axis=-1)[..., None], room, np.inf)
            needs = needs / 2 + np.sqrt(needs**2 / 4 + step)
        return needs, expected.share_noise

    def _chance(self, need: _RowsByDraw, rows: Array) -> Array:
        lost = safeguards.share_lost_in_noise(self._level.z(1), rows[..., None], need.share_noise).sum(axis=-1)
        chance: Array = np.maximum((need.rows <= rows[..., None]).mean(axis=-1) - lost, 0)
        return chance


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


@lru_cache(maxsize=4)
def normal_points(dimensions: int) -> Array:
    """Evenly spread stand-ins for normal draws, so that an answer repeats: a Kronecker sequence, whose steps are the
    square roots of the primes."""
    primes = [n for n in range(2, 8 * dimensions + 2) if all(n % factor for factor in range(2, n))][:dimensions]
    return read_only(ndtri(np.outer(np.arange(_DRAWS) + 0.5, np.sqrt(primes)) % 1))
