"""An aggregated population's rows, as keys and plain numbers."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from math import nan
from typing import Any, NamedTuple, cast

from ...definitions.metrics import SCORE_WEIGHTS
from ...definitions.names import NAME_SEPARATOR
from ...schemas.populations import CountedPopulation, MomentsGroup, MomentsPopulation, ReportRow, Row, ScorePopulation
from ...tables.rows import size_of
from ..limits import Limits, check_limit
from ..problems import Refusal
from .controls import has_logarithms, product_values, product_width
from .equalized_odds import fpr_fields, fpr_values
from .model_counts import check_model_rows, confusion_counts
from .names import attribute_values, check_distinct, row_name, row_pointer
from .noisy_counts import check_noisy_rows
from .periods import period_keys
from .proxies import proxy_keys


class Counts(NamedTuple):
    population: CountedPopulation
    keys: dict[str, list[Any]]
    values: list[tuple[float, ...]]
    """For each row, the numbers of the population's type."""
    metrics: Sequence[str] | None

    @property
    def shape(self) -> Hashable:
        """Equal for counts that differ only in their `values`."""
        facts = {name: value for name, value in vars(self.population).items() if name != "groups"}
        traits = (is_nonnegative, has_logarithms, product_width, is_fractional, own_noise_variances)
        kind = [trait(self.population) for trait in traits]
        return repr((facts, self.keys, self.metrics, *kind, fpr_fields(self.population), len(self.values[0])))


def read_counts(
    population: CountedPopulation,
    set_valued: bool,
    limits: Limits,
    metrics: Sequence[str] | None = None,
    attributes: Sequence[int] | None = None,
) -> Counts:
    rows = len(population.groups)
    remedy = "Use coarser segments or proxy cells."
    check_limit(rows, limits.max_report_rows, "/population/groups", "The number of rows", remedy)
    keys = _keys(population, set_valued, limits, attributes)
    if metrics and population.type in ("moments", "noisy_counts"):
        message = "`{kind}` hold one metric. Send `confusion_counts`, or audit each alone."
        raise Refusal("/metrics", "conflicting_fields", message, kind=population.type)
    if population.type == "noisy_counts":
        check_noisy_rows(population, keys)
        counted = zip(population.groups, fpr_values(population), strict=True)
        return Counts(population, keys, [(row.events, row.others, *more) for row, more in counted], metrics)
    _refuse_invalid_rows(population.groups)
    values: list[tuple[float, ...]]
    if population.type == "score_counts":
        values = _score_sums(population)
    elif population.type == "model_counts":  # The first model stands for all, until they are taken apart.
        check_model_rows(population, list(metrics or [population.metric]))
        values = confusion_counts(population)[0].tolist()
    elif population.type == "confusion_counts":
        values = [(row.tp, row.fp, row.fn, row.tn) for row in population.groups]
    else:
        parts = zip(_moments(population), product_values(population), fpr_values(population), strict=True)
        values = [sums + products + of_negatives for sums, products, of_negatives in parts]
    return Counts(population, keys, values, metrics)


def people_by_report(counts: Counts) -> tuple[int, int]:
    """Those with a report and those without, whether or not they have an outcome."""
    people = [size_of(row) + (row.get("omitted_rows") or 0) for row in map(vars, counts.population.groups)]
    unknown = sum(size for report, size in zip(counts.keys["report"], people, strict=True) if report is None)
    return sum(people) - unknown, unknown


def unknown_without_outcome(counts: Counts) -> int:
    rows = zip(counts.keys["report"], counts.population.groups, strict=True)
    return sum(vars(row).get("omitted_rows") or 0 for report, row in rows if report is None)


def with_rounding_undone(counts: Counts, direction: int, by_segment: bool) -> Counts:
    """Each row's events moved as far as its `rounding` allows: the higher half of the reports' in this direction, and
    the lower half's in the other."""
    segments = counts.keys["segment"] if by_segment else [None] * len(counts.values)
    sums = defaultdict[Any, dict[str, list[float]]](dict)
    for segment, report, (_, g, h, *_) in zip(segments, counts.keys["report"], counts.values, strict=True):
        if report is not None and h > 0:
            events, counted = sums[segment].get(report, (0, 0))
            sums[segment][report] = [events + g, counted + h]
    signs: dict[Any, Any] = {}
    for segment, by_report in sums.items():
        ranked = sorted((events / counted, report) for report, (events, counted) in by_report.items())
        signs |= {(segment, report): 1 if 2 * rank >= len(ranked) else -1 for rank, (_, report) in enumerate(ranked)}
    values = []
    for row, *keys, own in zip(counts.population.groups, segments, counts.keys["report"], counts.values, strict=True):
        count, g, h, gg, hh, gh, *rest = own
        if count and h > 0:
            error = direction * signs.get(tuple(keys), 0) * (vars(row).get("rounding") or 0) * h / count
            moved = min(max(g + error, 0), h)
            gg = gh = min(max(gg + (moved - g) * hh / h, 0), hh)
            g = moved
        values.append((count, g, h, gg, hh, gh, *rest))
    return counts._replace(values=values)


def is_nonnegative(population: CountedPopulation) -> bool | None:
    """None where the data do not say."""
    if population.type != "moments":
        return True
    if has_logarithms(population):  # Their sign is an accident of the unit.
        return False
    negatives = [row.negative_rows for row in population.groups]
    return not any(negatives) if population.nonnegative is None and None not in negatives else population.nonnegative


def is_fractional(population: CountedPopulation) -> bool:
    return population.type == "moments" and any(row.people not in (None, row.count) for row in population.groups)


def own_noise_variances(population: CountedPopulation) -> list[float] | None:
    """None unless some row has one of its own."""
    if population.type != "noisy_counts" or all(row.noise_variance is None for row in population.groups):
        return None
    usual = population.noise_deviation**2
    return [usual if row.noise_variance is None else row.noise_variance for row in population.groups]


def factor_count(counts: Counts) -> int:
    rows = counts.population.groups
    count: int = vars(rows[0]).get("factors") or 1
    if count == 1:
        return count
    names = counts.keys.get("stratum") or counts.keys.get("segment") or [""] * len(rows)
    for index, (row, name) in enumerate(zip(rows, names, strict=True)):
        if vars(row)["factors"] != count or name.count(NAME_SEPARATOR) != count - 1:
            message = "Every row needs the same `factors`, and that many levels joined by ' × '."
            raise Refusal(f"{row_pointer(index)}/factors", "size_mismatch", message)
    return count


def pattern_of(row: Row) -> str | None:
    return getattr(row, "pattern", None)


def _keys(
    population: CountedPopulation, set_valued: bool, limits: Limits, attributes: Sequence[int] | None
) -> dict[str, list[Any]]:
    rows = population.groups
    names = [row_name(row, index, limits, attributes) for index, row in enumerate(rows)]
    patterns = list(map(pattern_of, rows))
    reports, others = (patterns, names) if set_valued else (names, patterns)
    for index, other in enumerate(others):
        if other is not None and set_valued:
            message = "This mechanism reports sets. Give `pattern`, a 0 or 1 for each group, in place of the name."
            raise Refusal(f"{row_pointer(index)}/name", "pattern_required", message)
        if other is not None:
            message = "`pattern` is only for data reported through a set-valued mechanism. Give `name` instead."
            raise Refusal(f"{row_pointer(index)}/pattern", "unknown_field", message)
    if None in reports and population.keyed_by == "true_group":
        raise Refusal(
            f"{row_pointer(reports.index(None))}/name",
            "unnamed_group",
            "Data keyed by `true_group` must be complete, and this row has no group. If these people declined "
            "to answer, key the data by `reported_group`, with mechanism `none` if there was no noise.",
        )
    keys: dict[str, list[Any]] = {"report": reports, **proxy_keys(population), **period_keys(population)}
    if isinstance(population, ScorePopulation):
        keys["score"] = [row.score for row in population.groups]
    for key in ("segment", "stratum", "leaf"):
        labels = [vars(row).get(key) for row in population.groups]
        if any(labels):
            if None in labels:
                message = "Other rows have a {key}, so this one needs one too. Name it, such as '(blank)'."
                raise Refusal(f"{row_pointer(labels.index(None))}/{key}", "missing_field", message, key=key)
            keys[key] = labels
    # Rows that differ only in an attribute that is unknown, or not audited, add up.
    partial = attributes is not None or None in reports
    as_given = [tuple(value or None for value in attribute_values(row)) for row in rows] if partial else reports
    check_distinct(reports, "/population/groups", keys=list(zip(as_given, *keys.values(), strict=True)))
    return keys


def _refuse_invalid_rows(rows: Sequence[ReportRow]) -> None:
    for index, row in enumerate(rows):
        if row.invalid_rows:
            raise Refusal(
                f"{row_pointer(index)}/invalid_rows",
                "invalid_rows",
                "The aggregation could not read {invalid_rows:,} rows: a label or prediction was empty or not one of "
                "two classes, a number was missing or a control held a range, a weight was negative, a proxy did not"
                " add up, or a person had two reports. Mend them. Or make the query again with `positive`, `threshold`"
                " or `missing_outcome`. A column of ranges goes in `adjust_for`.",
                invalid_rows=row.invalid_rows,
            )


def _score_sums(population: ScorePopulation) -> list[tuple[float, ...]]:
    """The people, and then the sums that `SCORE_WEIGHTS` names. Without weights those are the counts."""
    rows = []
    weighted = population.groups[0].positive_weight is not None
    for index, row in enumerate(population.groups):
        weights = [getattr(row, name) for name in SCORE_WEIGHTS if getattr(row, name) is not None]
        if len(weights) != (len(SCORE_WEIGHTS) if weighted else 0):
            message = "With sample weights, every row needs all of {names}."
            raise Refusal(row_pointer(index), "missing_field", message, names=", ".join(SCORE_WEIGHTS))
        rows.append((row.positives + row.negatives, *(weights or [row.positives, row.negatives] * 2)))
    return rows


def _moments(population: MomentsPopulation) -> list[tuple[float, ...]]:
    values = [_six_sums(row, index) for index, row in enumerate(population.groups)]
    if len({row.sum_h is None for row in population.groups if row.count}) > 1:
        message = "Some rows have `sum_h`, `sum_hh` and `sum_gh`, and some do not. Give them in all rows or none."
        raise Refusal("/population/groups", "conflicting_fields", message)
    if population.nonnegative and any(row.negative_rows for row in population.groups):
        raise Refusal(
            "/population/nonnegative", "conflicting_fields", "Some rows have `negative_rows`. Remove this field."
        )
    fourth = [_fourth_powers(row, index) for index, row in enumerate(population.groups)]
    # Files of different ages may be joined, and the tails can be checked only if all of them have these.
    return [six + more for six, more in zip(values, fourth, strict=True)] if all(fourth) else values


def _fourth_powers(row: MomentsGroup, index: int) -> tuple[float, ...]:
    powers: tuple[float | None, ...] = row.sum_gggg, row.sum_gggh, row.sum_gghh, row.sum_ghhh, row.sum_hhhh
    if row.sum_ggg is None and powers == (None,) * 5:
        return () if row.count else (0.0,) * 5
    if row.sum_h is None:
        powers = row.sum_gggg, row.sum_ggg, row.sum_gg, row.sum_g, _people_in(row)
    elif powers[:4] == (None,) * 4:
        powers = nan, nan, nan, nan, row.sum_hhhh  # This is enough if the metric turns out to be 0/1.
    if None in powers:
        message = (
            "Give `sum_ggg` and `sum_gggg`; or, with `sum_h`, all of `sum_gggg`, `sum_gggh`, `sum_gghh`, `sum_ghhh` and"
            " `sum_hhhh`."
        )
        raise Refusal(row_pointer(index), "conflicting_fields", message)
    return cast(tuple[float, ...], powers)


def _six_sums(row: MomentsGroup, index: int) -> tuple[float, ...]:
    count = _people_in(row)
    if row.sum_h is not None and row.sum_hh is not None and row.sum_gh is not None:
        return count, row.sum_g, row.sum_h, row.sum_gg, row.sum_hh, row.sum_gh
    if (row.sum_h, row.sum_hh, row.sum_gh) != (None, None, None):
        message = "Give all of `sum_h`, `sum_hh` and `sum_gh`, or none of them for h = 1."
        raise Refusal(row_pointer(index), "conflicting_fields", message)
    return count, row.sum_g, count, row.sum_gg, count, row.sum_g


def _people_in(row: MomentsGroup) -> float:
    return row.count if row.people is None else row.people
