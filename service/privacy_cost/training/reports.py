"""Each row's report, and the weights that undo the mechanism."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pydantic import BaseModel

from .. import core
from ..core.data.tally import first_metric
from ..core.inference.lack_of_fit import lack_of_fit
from ..core.numerics.arrays import Array
from ..core.sources.weighted import Weighted
from ..definitions.messages import Message
from ..definitions.missing import is_non_answer
from ..definitions.names import joined_name, listing
from ..operations.convert.mechanisms import Place, domain_of, read_source, validated_mechanism
from ..operations.convert.names import check_group_count, described_group_warnings
from ..operations.limits import Limits
from ..tables.formats.documents import as_document
from ..tables.mechanism_files import mechanism_in
from .errors import TrainingError, as_training_errors

GivenMechanism: TypeAlias = Mapping[str, Any] | BaseModel | str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Reports:
    """Row i has the report `distinct[codes[i]]`, which is None for a nonrespondent."""

    source: core.Reporting
    distinct: list[str | None]
    codes: Array

    @classmethod
    def read(cls, reports: Any, mechanism: GivenMechanism) -> "Reports":
        document = {"type": "none"} if mechanism == "none" else as_document(mechanism, Message(" Give a mechanism."))
        wire = validated_mechanism(mechanism_in(document, Message("`mechanism`")))
        if wire.type == "central":
            raise TrainingError("Training needs a report for each person, and `central` adds noise to counts.")
        limits = Limits()
        domain = domain_of(wire, limits)
        if domain is None and wire.type != "none":
            raise TrainingError("List every group that the mechanism could report, as its `groups`.")
        is_set_valued = wire.type in ("unary_encoding", "subset_selection")
        distinct, codes = _factorized(reports, is_set_valued, domain or ())
        seen = sorted(filter(None, distinct))
        if domain is None:
            check_group_count(len(seen), limits, "")
            for notice in described_group_warnings(seen):
                warnings.warn(notice.message, stacklevel=3)
        return cls(read_source(wire, Place(domain or seen, limits)), distinct, codes)

    @property
    def answered(self) -> Array:
        return np.asarray(np.array([report is not None for report in self.distinct])[self.codes])

    def take(self, rows: Array) -> "Reports":
        return replace(self, codes=self.codes[rows])

    def weighted(self, counted: Array | None = None) -> Weighted:
        """The sums by report of a metric that counts these rows, or all."""
        rows = np.bincount(self.codes, minlength=len(self.distinct))
        eligible = np.bincount(self.codes, counted, len(self.distinct))
        tally = core.Tally(
            {"report": self.distinct}, {None: core.Moments.from_counts(np.zeros(len(rows)), eligible, rows)}
        )
        weighted = first_metric(self.source.weigh(tally))
        impossible = lack_of_fit(weighted)
        if impossible.any():
            names = listing([name for name, flag in zip(self.source.groups, impossible, strict=True) if flag])
            raise TrainingError(
                "These reports can't have come from this mechanism: too few are for {names}.", names=names
            )
        return weighted

    def weights(self, counted: Array | None = None) -> Array:
        """Ŵ, indexed [row, group]."""
        weighted = self.weighted(counted)
        position = {report: at for at, report in enumerate(weighted.cells["report"])}
        return np.asarray(weighted.weights[[position[report] for report in self.distinct]][self.codes])

    def averaging(self, counted: Array, sample_weights: Array) -> Array:
        """Indexed [group, row]. Times any values, it gives each true group's corrected mean over the counted rows."""
        weights = self.weights(counted).T * (counted * sample_weights)
        sizes = weights.sum(axis=-1, keepdims=True)
        if not sizes.min() > 0:
            raise TrainingError("Some group has too few rows to show through the noise. Use more rows, or merge it.")
        return np.asarray(weights / sizes)


def group_weights(reports: Any, mechanism: GivenMechanism) -> pd.DataFrame:
    """Ŵ, with a row for each report and a column for each true group, for a fairness penalty in any framework.

    For any values v, `(W * v[:, None]).sum() / W.sum()` estimates each true group's mean of v. Weights can be
    negative, and a nonrespondent's are 0. Give all the reports at once, and slice the result for a mini-batch.
    """
    with as_training_errors():
        read = Reports.read(reports, mechanism)
        index = reports.index if isinstance(reports, pd.Series | pd.DataFrame) else None
        return pd.DataFrame(read.weights(), index, list(read.source.groups))


def _factorized(reports: Any, set_valued: bool, domain: Sequence[str]) -> tuple[list[str | None], Array]:
    """Several columns are the attributes of an intersection, or the digits of a set-valued report."""
    frame = pd.DataFrame(np.asarray(reports, dtype=object))
    grouped = frame.groupby(list(frame.columns), dropna=False, sort=False)
    firsts = [list(map(_as_text, row)) for row in grouped.head(1).itertuples(index=False)]
    name_of = "".join if set_valued else joined_name
    names = [name_of(row) if all(row) else None for row in firsts]
    names = [None if name and name not in domain and is_non_answer(name) else name for name in names]
    distinct = list(dict.fromkeys(names))
    position = {name: at for at, name in enumerate(distinct)}
    return distinct, np.array([position[name] for name in names], int)[grouped.ngroup().to_numpy()]


def _as_text(value: Any) -> str:
    """pandas turns whole numbers into floats beside a missing one."""
    if pd.isna(value):
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
