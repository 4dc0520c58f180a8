"""Aggregated data, as the statistics of a fair model."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.equality import equality_test
from ..core.recovery import fitted_weights, recover
from .problems import Json, Refusal, notice
from .reports import Reports

_CLEARLY = 1e-3


@dataclass(slots=True)
class Profile:
    """One rate's statistics for each group."""

    metric: str | None
    variances: list[float]
    mean_h: list[float]
    kappa: float | None = None
    binary: bool = False
    mean_hh: list[float] | None = None

    def counted_part(self, group: int) -> float:
        """The part of a group's rows that the metric effectively counts."""
        mean = self.mean_h[group]
        return min(mean if self.mean_hh is None else mean * mean / self.mean_hh[group], 1)


def profiles_from(reports: Reports, warnings: list[Json]) -> tuple[list[float], list[Profile]]:
    """The groups' shares, and a profile for each rate."""
    exact = reports.channel.kind == "none"
    noisy = " The reports are too noisy for this sample: collect more, merge small groups, or give `statistics`."

    def require(holds: Array, code: str, plain: str, recovered: str) -> None:
        if not holds.all():
            group = int(holds.argmin())
            cause = plain if exact else recovered + noisy
            raise Refusal(reports.pointers[group], code, f"'{reports.names[group]}' {cause}")

    shares = reports.sizes / np.abs(reports.sizes).sum()
    require(
        shares > 1e-14,
        "empty_group",
        "has no rows. Remove it, or add data.",
        "has a recovered share that is not positive.",
    )
    rates = None if reports.response_rates is None else np.array(reports.response_rates)
    profiles, p_values = [], []
    for metric, sums in reports.sums.items():
        groups = recover(reports.mechanism, sums, reports.patterns, rates)
        counted = f"that the {metric.replace('_', ' ')} counts" if metric else "with h > 0"
        require(
            (groups.h > 1e-20 * groups.count) & (groups.count > 0),
            "undefined_rate",
            f"has no rows {counted}, so its rate is undefined. Remove the group, or add data.",
            f"has a recovered number of rows {counted} that is not positive.",
        )
        variances = groups.variances()
        if exact:
            variances = variances.clip(0)  # Impossible sums were refused, so this is their rounding.
        require(variances >= 0, "negative_variance", "", "has a negative recovered variance.")
        kappa = float(groups.pooled_rate()[0])
        # Each rate has weights of its own, and so a count of its own to go with them.
        rescale = groups.count / reports.sizes
        mean_h = groups.h / reports.sizes
        mean_hh = np.maximum(groups.hh / reports.sizes, mean_h**2)
        profiles.append(
            Profile(metric, (variances * rescale).tolist(), mean_h.tolist(), kappa, sums.binary, mean_hh.tolist())
        )
        if not variances.any():
            raise Refusal(
                "/population",
                "no_variance",
                f"The metric never varies within a group (its pooled value is {kappa:.3g}), so there is no "
                "efficiency to lose. Use data in which outcomes differ.",
            )
        p_values.append(
            float(equality_test(sums, fitted_weights(reports.mechanism, sums, reports.patterns)[0]).p_value)
        )
    if min(p_values) < _CLEARLY:
        message = "The groups' rates clearly differ in these data, and these figures are for a fair model."
        warnings.append(notice("rates_differ", message + " Use /v1/audit to measure the gap."))
    return shares.tolist(), profiles
