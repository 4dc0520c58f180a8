"""A table's population, with noise on its counts if that is asked for."""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any

from ..definitions.metrics import EQUALIZED_ODDS, FPR_COUNTS, RATES, rate_names
from ..definitions.support import Feature, first_conflict
from ..frontend.data import Given, Json, aggregation_from, opened, population_from
from ..frontend.errors import QuestionError
from ..frontend.mechanism_files import path_beside, with_record
from ..frontend.periods import date_options, has_periods, joined, with_cut_segments
from ..readers.columns import folded
from ..readers.errors import GroupBlindWarning, note, optional_module
from ..schemas.fields import MAX_REPORT_ROWS
from ..tables import Aggregation, TableWarning
from ..tables.engine import Progress
from ..tables.rules import features_of
from ..tables.spellings import added, group_of, size_of, values_of
from .domains import Domain


def aggregate(table: Any, given: Given, progress: Progress | None = None) -> Json:
    if ("central_epsilon" in given) != ("domain" in given):
        raise QuestionError(
            "`central_epsilon` and `domain` go together. The groups must be fixed in advance: taken from the data, one"
            " person could give away their own."
        )
    recorded = with_record(table, {name: value for name, value in given.items() if name != "domain"})
    if "mechanism" in recorded and "domain" in given:
        raise QuestionError("This table is privatized already, so its counts need no noise. Drop `central_epsilon`.")
    if "mechanism" in recorded:
        note("These are counts of reports. Audit them with `mechanism={file!r}`.", file=str(path_beside(table)))
    return _noisy_counts(table, given, progress) if "domain" in given else _counts(table, recorded, progress)


def _counts(table: Any, given: Given, progress: Progress | None) -> Json:
    data = opened(table, given)
    population = dict(data) if isinstance(data, dict) else population_from(data, given, progress)
    dates = date_options(given)
    if has_periods(population):
        return joined([population], dates, private="central_epsilon" in given)
    return with_cut_segments(population, dates) if any(dates) else population


def _noisy_counts(table: Any, given: Given, progress: Progress | None) -> Json:
    from ..core.sources.central import CentralNoise

    # Whether anyone declined must not show either, so the table is read as one in which they may have.
    complete, given = given.get("keyed_by") == "true_group", {**given, "keyed_by": "reported_group"}
    aggregation, epsilon = aggregation_from({**given, "keyed_by": "true_group"}), given["central_epsilon"]
    _check(aggregation, epsilon)
    domain, rates = Domain(given["domain"], aggregation.groups), rate_names(aggregation.metric or "selection_rate")
    kept = [*given.get("keep_group", ()), *(value for values in domain.values for value in values)]
    rows = _counts_without_notes(table, {**given, "keep_group": kept}, progress).get("groups")
    if not (isinstance(rows, list) and all("count" in row or "tp" in row for row in rows)):
        raise QuestionError("`central_epsilon` needs a table, or a query's counts.")
    if not all(map(_counts_people, rows)):
        raise QuestionError(
            "`central_epsilon` protects a person who adds one to one count, and these are sums of a loss, of weights "
            "or of a person's rows. Make the query again without them."
        )

    if any(row.get("invalid_rows") for row in rows):
        raise QuestionError("The query could not read some rows. Mend them, and run it again.")
    slicing = [key for key in ("segment", "stratum", "period") if any(row.get(key) is not None for row in rows)]
    fields = ("events", "others", *FPR_COUNTS)[: 2 * len(rates)]
    counts = defaultdict[tuple[tuple[Any, ...], int | None], list[int]](lambda: [0] * len(fields))
    for row in rows:
        cell = tuple(map(row.get, slicing)), domain.position(values_of(row)) if group_of(row) else None
        counts[cell] = added(counts[cell], _events_and_others(row, rates))
    # Which rows there are, and their order, must not depend on anyone's group.
    positions = [*range(len(domain.groups)), *[None] * (not complete)]
    parts = sorted({tuple(map(row.get, slicing)) for row in rows if not slicing or size_of(row)})
    if len(parts) * len(positions) > MAX_REPORT_ROWS:
        template = "There are more than {limit:,} combinations of group and {part}."
        raise QuestionError(template, limit=MAX_REPORT_ROWS, part=" and ".join(slicing))
    cells = list(product(parts, positions))
    noisy = iter(with_noise([count for cell in cells for count in counts[cell]], epsilon))
    groups = [
        {**_named(domain, at), **dict(zip(slicing, part, strict=True)), **{field: next(noisy) for field in fields}}
        for part, at in cells
    ]
    deviation = math.sqrt(CentralNoise(epsilon, len(domain.groups)).variance)
    note(
        "Each run draws new noise, and spends ε = {epsilon:g} again. Keep this output, and release no other. Notes on "
        "the groups are withheld, and no totals were looked for among them, since either could give a person away. To "
        "check the table, run this without `central_epsilon` where the output stays private."
        + " Any rows with no outcome were left out." * bool(aggregation.missing_outcome)
        + " Any rows with no group were left out; if there may be some, drop `keyed_by`." * complete,
        epsilon=epsilon,
    )
    metric = EQUALIZED_ODDS if rates[1:] else rates[0]
    return {"type": "noisy_counts", "noise_deviation": deviation, "metric": metric, "groups": groups}


def _events_and_others(row: Json, rates: Sequence[str]) -> list[int]:
    """For each rate in turn. No person is in two of these counts."""
    if "count" in row and rates[1:]:
        raise QuestionError("These counts are of one rate. Make them again with `metric=equalized_odds`.")
    pairs = [
        (row["sum_g"], row["count"]) if "count" in row else [sum(map(row.__getitem__, cells)) for cells in RATES[rate]]
        for rate in rates
    ]
    return [round(count) for events, eligible in pairs for count in (events, eligible - events)]


def _counts_without_notes(table: Any, given: Given, progress: Progress | None) -> Json:
    """A job's log is output too, so only the notes that are blind to the groups are passed on."""
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("ignore", TableWarning)
        warnings.simplefilter("always", GroupBlindWarning)
        population = _counts(table, given, progress)
    for one in notes:
        warnings.warn(one.message, stacklevel=2)
    return population


def _counts_people(row: Json) -> bool:
    """The flags need not say what a query's result holds, so its sums are checked too."""
    if "count" not in row:
        return True
    count, events = row["count"], row["sum_g"]
    unweighted = row.get("sum_h", count) == row.get("sum_hh", count) == count
    return bool(unweighted and row["sum_gg"] == events == round(events))


def with_noise(counts: list[int], epsilon: float) -> list[int]:
    """OpenDP's discrete Laplace, which is exact and draws from the system's randomness."""
    from ..core.sources.central import SENSITIVITY

    opendp = optional_module("opendp.prelude", "central")
    opendp.enable_features("contrib")
    space = opendp.vector_domain(opendp.atom_domain(T="i64")), opendp.l1_distance(T="i64")
    return list(opendp.m.make_laplace(*space, scale=math.nextafter(SENSITIVITY / epsilon, math.inf))(counts))


def _check(aggregation: Aggregation, epsilon: Any) -> None:
    if not (isinstance(epsilon, int | float) and 1e-6 <= epsilon <= 100):
        raise QuestionError("`central_epsilon` must be from 0.000001 to 100.")
    if conflict := first_conflict({Feature.NOISY_COUNTS, *features_of(aggregation)}):
        raise QuestionError(conflict.message)
    if filtered := [column for column, _ in aggregation.where if folded(column) in map(folded, aggregation.groups)]:
        raise QuestionError("`where` can't be used on {column!r}, which the noise protects.", column=filtered[0])
    if aggregation.patterns:
        raise QuestionError("`central_epsilon` needs the true groups, so it can't be combined with `patterns=True`.")


def _named(domain: Domain, position: int | None) -> Json:
    if position is not None and len(domain.values[position]) > 1:
        return {"values": domain.values[position]}
    return {"name": None if position is None else domain.groups[position]}
