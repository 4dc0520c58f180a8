"""What an answer rests on, and how much a pass can withstand."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from ... import core
from ...core.auditing.figures import DataFigures
from ...core.auditing.proxy_checks import ProxyFigures
from ...core.auditing.spec import MAX_MISREPORT
from ...core.auditing.tipping import MAX_RESPONSE_RATIO, TippingPoints
from ...core.numerics.rounding import rounded_down
from ...definitions.support import Feature
from ...schemas import Assumption, AuditRequest, ScoresRequest
from ...schemas.common import Notice, notice
from .numbers import percent
from .proxies import ANSWERING, assumed_answering

_MESSAGES = {
    "nonresponse": "Within a group, those whose group is unknown fared like those whose group is known.",
    "nonresponse.proxy": "Those whose group is unknown are stood for by those whose group is known.",
    "nonresponse.bounded": (
        "Within a group, people with one outcome gave their group at most {ratio:g} times as often as people with the"
        " other."
    ),
    "misreporting": "Those who gave a group gave their own, and any randomizing was done exactly as stated.",
    "misreporting.bounded": "At most {share} of those who gave a group picked one at random.",
    "blind_model": (
        "The model did not read the randomized group when it decided. If it did, its true gaps can be far larger."
    ),
    "adjustment": "The segments are a legitimate reason for outcomes to differ. Opposite gaps in them can cancel.",
    "adjustment.controls": (
        "Each control, and any segment that is adjusted for, is a legitimate reason for outcomes to differ: one that "
        "stands in for the group hides the gap. Their effect follows the fitted curve, and the gap is an average."
    ),
    "independent_rows": "Each row is a different person. If people appear several times, the intervals are too narrow.",
    "independent_rows.persons": "People are independent of one another, and each one's rows count as a unit.",
    "independent_rows.periods": "Within a period, each row is a different person.",
    "fixed_model": "The way of deciding was fixed before these people were seen, and they are typical.",
}
# A pass is fragile if it is lost this near to no departure at all.
_FRAGILE = {"nonresponse": 0.25, "misreporting": 0.02}


def is_reported(request: AuditRequest | ScoresRequest) -> bool:
    return request.population.keyed_by == "reported_group"


def is_adjusted(request: AuditRequest | ScoresRequest) -> bool:
    population = request.population
    has_strata = getattr(population.groups[0], "stratum", None) or getattr(population, "controls", None)
    return bool(getattr(request, "segments", None) == "adjust" or has_strata)


def assumptions(
    request: AuditRequest | ScoresRequest,
    source: core.Reporting,
    data: DataFigures,
    tipping: TippingPoints | None = None,
    proxy: ProxyFigures | None = None,
) -> list[Assumption]:
    """`tipping` is given for a pass."""
    options = vars(request)
    has_proxy = Feature.PROXY in source.features
    ratio = options.get("max_response_ratio") or 1
    share = options.get("max_misreport") or 0
    nonresponse = "nonresponse.bounded" if ratio > 1 else "nonresponse"
    misreporting = "misreporting.bounded" if share > 0 else "misreporting"
    adjustment = "adjustment.controls" if getattr(request.population, "controls", None) else "adjustment"
    keys = {
        "nonresponse.proxy" if has_proxy else nonresponse: data.has_nonrespondents,
        misreporting: is_reported(request) and data.rows > data.nonrespondents,
        "blind_model": not source.mechanism.noiseless,
        "proxy_response": has_proxy,
        adjustment: is_adjusted(request),
        "independent_rows" + _independent_unit(request): True,
        "fixed_model": True,
    }
    points = dict(zip(_FRAGILE, tipping or (), strict=False))
    facts = assumed_answering(source, proxy), ratio, share
    return [_assumption(key, *facts, points.get(key.partition(".")[0])) for key, applies in keys.items() if applies]


@lru_cache(maxsize=256)
def _assumption(key: str, answering: str, ratio: float, share: float, tipping_point: float | None) -> Assumption:
    """The audits of a batch rest on much the same."""
    message = (_MESSAGES.get(key) or ANSWERING[answering]).format(ratio=ratio, share=percent(share))
    code = key.partition(".")[0]
    holds = None if tipping_point is None else f"Taking this alone, the pass {_withstands(code, tipping_point)}."
    return Assumption(code=code, message=message, tipping_point=tipping_point, withstands=holds)


def weakest_point(listed: Sequence[Assumption], data: DataFigures) -> Iterator[str]:
    """The sentences that close the summary of a pass."""
    codes = {assumption.code for assumption in listed}
    unknown = f"{_share_unknown(data)} of groups are unknown" if "nonresponse" in codes else ""
    weakest = min(
        (assumption for assumption in listed if assumption.tipping_point is not None), key=_margin, default=None
    )
    if weakest and weakest.code == "nonresponse":
        yield f"{unknown}; the pass {withstands(weakest)}."
    elif unknown and "proxy_response" not in codes and listed[0].tipping_point is None:
        yield f"{unknown}, and the pass assumes that those people fared like the rest of their groups."
    elif weakest:
        yield f"The pass {withstands(weakest)}."
    elif "adjustment" in codes:
        factors = (
            "controls"
            if _MESSAGES["adjustment.controls"] in (assumption.message for assumption in listed)
            else "segments"
        )
        yield f"The pass assumes that the {factors} are a legitimate reason for outcomes to differ."
    else:
        yield "The pass assumes that the people are independent, and that the way of deciding was fixed beforehand."
    if sum(assumption.tipping_point is not None for assumption in listed) > 1:
        yield "Its tipping points hold each alone, and two smaller departures together can lose it."
    if "blind_model" in codes:
        yield "It also assumes that the model did not read the randomized group when it decided."


def withstands(assumption: Assumption) -> str:
    return _withstands(assumption.code, assumption.tipping_point or 0.0)


def _withstands(code: str, point: float) -> str:
    """Rounded down, so that it claims no more than holds."""
    if code == "misreporting":
        if point >= MAX_MISREPORT:
            return "holds however many respondents picked a group at random, up to a half"
        return f"holds unless {_percent_down(point)} or more of the respondents picked a group at random"
    if point >= MAX_RESPONSE_RATIO:
        return f"holds even if the outcome changes a group's chance of answering {point:g}-fold"
    change = f"by {_percent_down(point - 1)}" if point < 2 else f"{rounded_down(point, 2):g}-fold"
    return f"holds unless the outcome changes a group's chance of answering {change} or more"


def fragility_warnings(listed: Sequence[Assumption]) -> list[Notice]:
    fragile = [assumption for assumption in listed if assumption.tipping_point is not None and _margin(assumption) < 1]
    return [notice(f"fragile_pass.{assumption.code}", withstands=withstands(assumption)) for assumption in fragile]


def _margin(assumption: Assumption) -> float:
    """The tipping point on a scale on which 1 is the edge of fragile."""
    no_departure = 1 if assumption.code == "nonresponse" else 0
    return ((assumption.tipping_point or 0.0) - no_departure) / _FRAGILE[assumption.code]


def _share_unknown(data: DataFigures) -> str:
    share = data.nonrespondents / data.rows
    return f"{share:.0%}" if 0.095 < share < 0.99 else percent(share)


def _percent_down(fraction: float) -> str:
    return percent(rounded_down(fraction + 1e-12, 2)) if fraction > 0 else "0%"


def _independent_unit(request: AuditRequest | ScoresRequest) -> str:
    if getattr(request.population, "clustered", None):
        return ".persons"
    return ".periods" if getattr(request, "same_people", None) else ""
