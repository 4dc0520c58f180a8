"""What a report of any kind could show of few people."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, cast

from ....core.data.suppression import FEWEST_PEOPLE, is_small
from ....definitions.metrics import RATES, rate_names
from ....definitions.names import NAME_SEPARATOR, listing
from ....schemas.audit import Comparing
from ....schemas.common import Notice, notice
from ....schemas.populations import CountedPopulation
from ....schemas.report import Heading
from ....tables.rows import Row, size_of, values_of
from ...blanks import lacks_a_factor

# Whether a group is named in one of these depends on its outcomes.
_REVEALING_WARNINGS = (
    "clipped",
    "constant_outcome",
    "gap_reversed",
    "heavy_tails",
    "member_fails",
    "skewed_loss",
    "undefined_ratio",
    "zero_variance",
)


class Count(NamedTuple):
    """One row of the request."""

    row: Row
    people: Sequence[float]
    """Its people, and then those of them whom each rate counts."""


class Disclosure(NamedTuple):
    heading: Heading
    counts: Sequence[Count]
    has_small_rows: bool

    @classmethod
    def of(cls, heading: Heading, stated: Comparing, cleaned: Comparing) -> "Disclosure":
        """The report embeds the `stated` request, and its figures are those of the one with `cleaned` labels."""
        has_small_rows = any(is_small(people) for count in _counts(stated) for people in count.people)
        has_small_rows |= any(is_small(vars(row).get("rows_without_controls") or 0) for row in stated.population.groups)
        counts = [count for count in _counts(cleaned) if not lacks_a_factor(cleaned, count.row)]
        return cls(heading, counts, has_small_rows)

    @property
    def withholds(self) -> bool:
        return self.has_small_rows and "tiny_cells" not in (self.heading.accept or ())

    def warnings(self, withheld: Collection[str]) -> list[Notice]:
        """`withheld` has the groups some of whose figures the page leaves out."""
        if not self.has_small_rows:
            return []
        if not self.withholds:
            return [notice("tiny_cells.shown", fewest=FEWEST_PEOPLE)]
        what = [] if self.heading.omit_request else ["its request"]
        if withheld:
            what.append(f"the figures of {listing(list(withheld))}")
        return [notice("tiny_cells", what=" and ".join(what), fewest=FEWEST_PEOPLE)] if what else []


def group_in(request: Comparing, row: Row) -> str | None:
    """The group of this request's answer that a row belongs to."""
    values = values_of(row)
    if request.attributes is not None:
        parts = values[0].split(NAME_SEPARATOR) if len(values) == 1 else values
        values = tuple(parts[at] if at < len(parts) else "" for at in request.attributes)
    if not (values and all(values)):
        return None
    name = NAME_SEPARATOR.join(values)
    return next((union for union, members in (request.combine or {}).items() if name in members), name)


def added_people(counts: Iterable[Count]) -> list[float]:
    return [sum(people) for people in zip(*(count.people for count in counts), strict=True)]


def small_groups(request: Comparing, disclosure: Disclosure) -> list[str]:
    """Over all the rows, and in each segment."""
    members: dict[tuple[str | None, str | None], list[Count]] = {}
    for count in disclosure.counts if disclosure.withholds else ():
        members.setdefault((group_in(request, count.row), count.row.get("segment")), []).append(count)
    small = (group for (group, _), counts in members.items() if group and any(map(is_small, added_people(counts))))
    return list(dict.fromkeys(small))


def without_revealing_warnings(warnings: Iterable[Notice], withheld: Collection[str]) -> list[Notice]:
    """Whether a warning names a withheld group must not show, so none of its kind does."""
    return [warning for warning in warnings if not (withheld and warning.code in _REVEALING_WARNINGS)]


def _counts(request: Comparing) -> list[Count]:
    """Noise on counts protects their people by itself."""
    population = cast(CountedPopulation, request.population)
    if population.type == "noisy_counts":
        return []
    metrics = request.metrics or [getattr(population, "metric", None) or "selection_rate"]
    rates = [rate for metric in metrics for rate in rate_names(metric)]
    return [
        Count(row, [row.get("people") or size_of(row), *_counted_people(row, rates)])
        for row in map(vars, population.groups)
    ]


def _counted_people(row: Row, rates: Sequence[str]) -> list[float]:
    """Beside another rate, those whom one does not count follow by subtraction."""
    if "tp" in row:
        counted = [sum(row[cell] for cell in set(RATES[rate][1])) for rate in rates]
        return counted + [size_of(row) - people for people in counted if len(rates) > 1]
    if row.get("positive_labels") is not None and rates != ["selection_rate"]:
        return [row["positive_labels"], row["count"] - row["positive_labels"]]
    # Kish's effective number, which without sample weights is the number itself.
    sums = [(row.get(f"{prefix}sum_h"), row.get(f"{prefix}sum_hh")) for prefix in ("", "fpr_")]
    return [total**2 / squares if total and squares else 0 for total, squares in sums]
