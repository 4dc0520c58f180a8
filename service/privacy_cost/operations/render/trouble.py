"""What a summary says of a withheld verdict, and of the trouble that was accepted."""

from collections.abc import Iterable, Sequence

from ...definitions.messages import READERS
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


def state_trouble(answer: Answer, request: People, withheld: Sequence[Notice] = ()) -> None:
    """The reason for a withheld verdict comes first."""
    if withheld:
        answer.summary = f"{withheld_in_words(withheld)} {answer.summary}"
    if accepted := accepted_codes(request, answer.warnings):
        answer.summary += f" This trouble was found, and accepted: {', '.join(accepted)}."
