"""People who report their group through a mechanism, or decline to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...definitions.names import listing
from ..data.population import check_response_rates
from ..data.slicing import data_set_totals, pooled
from ..data.tally import MetricName, Tally, first_metric
from ..errors import InputError
from ..numerics.arrays import Array, divide, total
from .mechanism import Mechanism
from .merging import merged
from .source import Source
from .weighted import Weighted, weigh


@dataclass(frozen=True)
class Reporting(Source):
    """A mechanism with its groups' names, and its reports' where those differ.

    A set-valued report is a pattern such as "0110". With no `response_rates`, all groups decline equally often.
    """

    mechanism: Mechanism
    groups: Sequence[str]
    reports: Sequence[str] | None = None
    response_rates: Sequence[float] | None = None

    def __post_init__(self) -> None:
        size = self.mechanism.group_count
        reports = self.reports or self.groups
        if not len(self.groups) == len(set(self.groups)) == size:
            raise InputError("size_mismatch", "The mechanism needs {size} distinct groups.", size=size)
        if not len(reports) == len(set(reports)) == self.mechanism.report_count:
            raise InputError(
                "size_mismatch",
                "The mechanism has {report_count} reports; name each.",
                report_count=self.mechanism.report_count,
            )
        if self.response_rates is not None:
            if len(self.response_rates) != size:
                raise InputError("size_mismatch", "Give a response rate for each of the {size} groups.", size=size)
            check_response_rates(np.array(self.response_rates))

    def in_order(self, groups: Sequence[str]) -> Self:
        """The same groups in another order. With one report for each group, the reports follow them."""
        position = {name: index for index, name in enumerate(self.groups)}
        rows = [position[name] for name in groups]
        columns = rows if self.mechanism.report_count == len(rows) else range(self.mechanism.report_count)
        reports = self.reports and [self.reports[column] for column in columns]
        rates = self.response_rates and [self.response_rates[row] for row in rows]
        mechanism = self.mechanism.reordered(rows, columns)
        return replace(self, mechanism=mechanism, groups=groups, reports=reports, response_rates=rates)

    def rows(self, tally: Tally) -> list[str | None]:
        """The report that each row of `weigh`'s results stands for."""
        given = tally.labels("report")
        reports = given if self.mechanism.set_valued else self.reports or self.groups
        known = {*reports, None}
        strange = [report for report in given if report not in known]
        if strange:
            raise InputError(
                "unknown_group",
                "'{report}' is not among the mechanism's reports, which are {reports}. Mend the name, or make it null "
                "if it stands for no answer.",
                name=strange[0],
                report=strange[0],
                reports=listing(reports, 10),
            )
        rows: list[str | None] = [report for report in reports if report is not None]
        if None in given:
            rows.append(None)
        return rows

    def weigh_cells(self, tally: Tally, names: Sequence[str]) -> dict[MetricName, Weighted]:
        """Strata share the weights of all their rows together, since a small one could not tune its own."""
        whole = pooled(tally)
        weighted = self.corrected(whole, self.weigh(whole), names)
        for _ in range(len(tally.axes) - len(whole.axes)):
            table = tally.table(report=self.rows(tally))
            weighted = {metric: own.in_strata(table[metric]) for metric, own in weighted.items()}
        return weighted

    def weigh(self, tally: Tally) -> dict[MetricName, Weighted]:
        """Each metric's sums by report, with their weights. The tally's other keys are added up."""
        rows = self.rows(tally)
        reports = [report for report in rows if report is not None]
        table = tally.table(report=rows)
        counts = first_metric(table).count
        answered = counts[..., : len(reports)]
        if not np.minimum(data_set_totals(tally, answered), data_set_totals(tally, counts)).min() > 0:
            raise InputError(
                "no_reports", "No row has a report, or noise hides them all, so nothing is known of any group."
            )
        patterns = self._patterns(reports) if self.mechanism.set_valued else None
        seen = np.flatnonzero(answered.reshape(-1, len(reports)).any(axis=0))
        impossible = self.mechanism.why_impossible(seen if patterns is None else patterns[seen])
        if impossible:
            raise InputError("impossible_report", impossible[1], name=reports[seen[impossible[0]]])
        weighted = {metric: weigh(self.mechanism, self.groups, rows, sums, patterns) for metric, sums in table.items()}
        rates = self._response_rates(answered, counts)
        if rates is None:
            return weighted
        return {metric: replace(own, response_rates=rates) for metric, own in weighted.items()}

    def corrected(
        self, tally: Tally, reported: dict[MetricName, Weighted], names: Sequence[str]
    ) -> dict[MetricName, Weighted]:
        """From `weigh`'s results, the weights that an audit uses, with each group under its name in `names`."""
        return {metric: merged(own, names) for metric, own in reported.items()}

    def _patterns(self, reports: list[str]) -> Array:
        size = len(self.groups)
        for pattern in reports:
            if len(pattern) != size or pattern.strip("01"):
                raise InputError(
                    "bad_pattern",
                    "Must have {size} digits, one for each group. Check that no leading 0 was lost.",
                    name=pattern,
                    size=size,
                )
        patterns: Array = np.frombuffer("".join(reports).encode(), np.uint8).reshape(-1, size) == ord("1")
        return patterns

    def _response_rates(self, answered: Array, counts: Array) -> Array | None:
        has_nonrespondent_row = answered.shape != counts.shape
        if self.response_rates is not None:
            if not has_nonrespondent_row and min(self.response_rates) < 1:
                raise InputError(
                    "unreported_row_required",
                    "A response rate is below 1, so add the people with no report, as a row with a null name; its "
                    "count may be zero.",
                )
            return np.array(self.response_rates)
        if not has_nonrespondent_row:
            return None
        observed = divide(total(answered), total(counts), 1.0)
        observed = np.where(observed > 0, np.minimum(observed, 1), 1.0)
        return None if observed.min() == 1 else observed.repeat(len(self.groups), axis=-1)
