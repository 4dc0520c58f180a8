"""What a column's title suggests that it holds."""

import re

COUNT_FORMS = (
    ("tp", "fp", "fn", "tn"),
    ("score", "positives", "negatives"),
    ("models", "count", "predicted"),
    ("count", "sum_g", "sum_gg"),
    ("count", "events"),
    ("events", "others"),
)
"""The columns that make a table one of counts."""
_SYNONYMS = {
    "count": ("counted", "applicants", "applications", "candidates", "people", "employees"),
    "events": ("selected,_or_events", "selected", "hired", "hires", "approved", "accepted", "admitted", "promoted"),
    "tp": ("true_positives",),
    "fp": ("false_positives",),
    "fn": ("false_negatives",),
    "tn": ("true_negatives",),
    "omitted_rows": ("left_out",),
}
FIELD_OF_TITLE = {title: field for field, titles in _SYNONYMS.items() for title in titles}

_PEOPLE = "people|persons|applicants|candidates|employees|staff|workers|customers|students|patients|respondents"
_HEAD_COUNT = re.compile(
    rf"counts?|cnt|freq|frequency|n|head ?count|((n|no|nr|num|number|count|total)( of)? )?({_PEOPLE})"
    r"|(applicant|candidate|employee|person|people|staff|row|record) count"
)
_PERSON = (
    "employee|emp|staff|worker|personnel|person|applicant|candidate|customer|client|patient|student|member|user"
    "|borrower|subject|respondent|participant|defendant|individual"
)
_PERSON_IDENTIFIER = re.compile(
    rf"(({_PERSON}) ?)?(id|uuid|guid|e ?mail|ssn)|({_PERSON})( ?(no|nr|num|number|key|code|ref|#))?|id ({_PERSON})"
)
_ETHNICITY = re.compile("hisp|latin[oax]|ethnic")
_PAY = "wages?|salary|pay|income|earnings"
_LOGARITHM = re.compile(rf"\b(log(2|10|1p)?|ln|logged|logarithm)\b|^(log|ln|l)({_PAY})$")
_AVERAGE = re.compile(r"\b(avg|average|mean|median)\b|^(avg|average)")
_LOG_LOSS = re.compile(r"\blog (loss|lik\w*|score)|nll")


TITLE_RULES = {
    "countForms": COUNT_FORMS,
    "fieldOfTitle": FIELD_OF_TITLE,
    "headCount": _HEAD_COUNT.pattern,
    "person": _PERSON_IDENTIFIER.pattern,
    "ethnicity": _ETHNICITY.pattern,
}
"""The page judges a header before anything is sent, so it needs these in the browser."""


def _words(title: str) -> str:
    """Whether it is written as two_words, twoWords or "Two words"."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[^\w#]|_", " ", title).casefold().split())


def names_a_head_count(title: str) -> bool:
    return _HEAD_COUNT.fullmatch(_words(title)) is not None


def names_a_person(title: str) -> bool:
    """As against any identifier, such as a branch's."""
    return _PERSON_IDENTIFIER.fullmatch(_words(title)) is not None


def names_an_identifier(title: str) -> bool:
    return names_a_person(title) or re.search(r"\b(id|uuid|guid|e ?mail|ssn)$", _words(title)) is not None


def names_a_logarithm(title: str) -> bool:
    """A log loss is a loss like any other."""
    return bool(_LOGARITHM.search(_words(title)) and not _LOG_LOSS.search(_words(title)))


def names_an_average(title: str) -> bool:
    return _AVERAGE.search(_words(title)) is not None


def names_ethnicity(title: str) -> bool:
    return _ETHNICITY.search(_words(title)) is not None
