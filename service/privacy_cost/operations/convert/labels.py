"""The rules on labels, for a request. It knows the mechanism's domain, and so can tell a non-answer from a group."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from ...definitions.names import NAME_SEPARATOR
from ...schemas.audit import Comparing
from ...schemas.common import Notice, People, notice, wording_of
from ...schemas.populations import CountedPopulation
from ...tables.labels import LabelRules, clean_labels
from ...tables.rows import Row, group_of
from ..problems import Refusal
from ..refusals import error_location

RequestT = TypeVar("RequestT", bound=People)


def with_clean_labels(request: RequestT) -> tuple[RequestT, list[Notice]]:
    """The request itself, unless a label had to be mended."""
    population = request.population
    if population.type == "statistics" or population.type == "rates":
        return request, []
    given = [vars(row) for row in population.groups]
    with error_location("/population/groups"):
        rows, warnings = clean_labels(given, _rules(request, population))
    if rows is given:
        return request, warnings
    _check_two_groups_remain(request, rows, warnings)
    changes: dict[str, Any] = {}
    if population.keyed_by == "true_group" and any(warning.code == "non_answer" for warning in warnings):
        if isinstance(request, Comparing):
            changes["keyed_by"] = "reported_group"
        else:  # A pilot's people are those before anyone declines.
            rows = list(filter(group_of, rows))
            warnings = [_of_a_pilot(warning) if warning.code == "non_answer" else warning for warning in warnings]
    return request.model_copy(update={"population": with_rows(population, rows, **changes)}), warnings


def _check_two_groups_remain(request: People, rows: Sequence[Row], warnings: Sequence[Notice]) -> None:
    """Otherwise the refusal would not say where a group went."""
    proxy_groups = getattr(request.population, "proxy_groups", None) or ()
    groups = {*map(group_of, rows), *_named_groups(request), *proxy_groups} - {""}
    if len(groups) < 2 and warnings:
        template = "A gap needs at least two groups. {cause}"
        raise Refusal("/population/groups", "too_few_groups", template, cause=wording_of(warnings[0]))


def with_rows(population: CountedPopulation, rows: Sequence[Row], **changes: Any) -> CountedPopulation:
    if not rows:
        raise Refusal("/population/groups", "too_few_groups", "No row has a group.")
    row_type = type(population.groups[0])
    return population.model_copy(update={"groups": [row_type.model_validate(row) for row in rows], **changes})


def _rules(request: People, population: CountedPopulation) -> LabelRules:
    mechanism = getattr(request, "mechanism", None)
    is_exact = population.keyed_by == "true_group" or mechanism is None or mechanism.type == "none"
    named = [*_named_groups(request), *(population.keep_group or ()), *(population.proxy_groups or ())]
    return LabelRules(
        real_groups=[
            *named,
            *(part for name in named if NAME_SEPARATOR in name for part in name.split(NAME_SEPARATOR)),
        ],
        accept=[*(request.accept or ()), *(population.accepted or ())],
        merges_spellings=is_exact,
        knows_the_domain=True,
        no_totals=bool(population.no_totals),
    )


def _named_groups(request: People) -> Iterator[str]:
    """Whatever the mechanism or an option names is meant as a group."""
    fields = vars(request)
    mechanism = fields.get("mechanism")
    if mechanism:
        parts = [part.mechanism for part in mechanism.attributes] if mechanism.type == "product" else [mechanism]
        for part in parts:
            yield from part.groups or ()
            yield from vars(part).get("reports") or ()
    if request.reference:
        yield request.reference
    yield from request.response_rates or ()
    yield from fields.get("exclude") or ()
    for members in (fields.get("combine") or {}).values():
        yield from members


def _of_a_pilot(warning: Notice) -> Notice:
    facts = warning.parameters or {}
    return notice("non_answer.pilot", names=facts["names"], people=int(facts["people"].replace(",", "")))
