"""What every summary says: why a verdict is withheld, which columns it is about, and what was accepted."""

from collections.abc import Iterable, Sequence

from ...definitions.messages import READERS
from ...definitions.names import listing
from ...definitions.trouble import Way, way_of
from ...schemas.common import Answer, Notice, People, wording_of


def accepted_codes(request: People, warnings: Iterable[Notice]) -> list[str]:
    """Those that were accepted and did arise, here or when the table was read."""
    in_the_table = getattr(request.population, "accepted", None) or ()
    here = [warning.code for warning in warnings if warning.code in (request.accept or ())]
    return [code for code in dict.fromkeys([*in_the_table, *here]) if way_of(code) is not Way.MEND]


def withheld_in_words(withheld: Sequence[Notice]) -> str:
    reasons = dict.fromkeys(wording_of(reason).render(READERS) for reason in withheld)
    return " ".join(["The verdict is withheld.", *reasons]) if reasons else ""


def complete_summary(answer: Answer, request: People, withheld: Sequence[Notice] = ()) -> None:
    """The reason for a withheld verdict comes first. The columns, and what was accepted, come last."""
    if withheld:
        answer.summary = f"{withheld_in_words(withheld)} {answer.summary}"
    columns = _columns_in_words(request)
    if columns:
        answer.summary += f" {columns}"
    accepted = accepted_codes(request, answer.warnings)
    if accepted:
        answer.summary += f" This trouble was found, and accepted: {', '.join(accepted)}."


def _columns_in_words(request: People) -> str | None:
    columns = getattr(request.population, "columns", None)
    outcome = columns and (columns.value or columns.prediction or columns.events)
    if columns is None or not (outcome and columns.group):
        return None
    factors = [*(columns.adjust_for or ()), *(getattr(request.population, "controls", None) or ())]
    within = f", for each {listing(columns.by, 8)}" if columns.by else ""
    adjusted = f", adjusted for {listing(factors, 40)}" if factors else ""
    return f"It compares {listing([outcome])} by {listing(columns.group, 8)}{within}{adjusted}."
