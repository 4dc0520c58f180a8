"""What people write where there is no answer. The readers, the service and the page all go by these lists."""

import re

NUMBER_CODES = ("-1", "-9", "-99", "-999")
SPREADSHEET_ERRORS = ("#ref!", "#value!", "#div/0!", "#name?", "#num!", "#null!", "#spill!", "#calc!")
SIGNS = ("?", ".", "n/a", "#n/a", "na", "nan", "null", "\\n", "<na>", *SPREADSHEET_ERRORS)
"""Never a class of an outcome."""
_GROUP_SIGNS = (*NUMBER_CODES, *SIGNS, "-", "--", "–", "—", "none", "nd", "n.a", "n.a.")
_CODED_GROUP = re.compile(r"#\w+[!?]|7{3,}|8{3,}|9{3,}")

_REPEATED_DIGITS = [int(digit * length) for digit in "789" for length in range(2, 11)]
_NEARLY_NINES = [10**length - below for length in range(2, 11) for below in (2, 3)]
_HIGH_CODES = [*_REPEATED_DIGITS, *_NEARLY_NINES, 1111, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99, 99999.99]
NUMERIC_CODES = frozenset(map(float, [*_HIGH_CODES, *(-code for code in _HIGH_CODES), *range(-9, 0)]))
"""The numbers that stand for no value in surveys and registers. Each is also an ordinary number."""

_NULL = re.compile(r"|[\[<(]?null[\]>)]?|\\n|ᴺᵁᴸᴸ|\(blank\)", re.IGNORECASE)
_WHOLE_LABELS = re.compile(r"unkn?|nil|blank|empty|(declin|refus|withh[eo]ld)\w*\b.*|not (self|stat|set).*")
_TO_TELL = r"specif|disclos|declar|stated?\b|provid|report|answer|respon|give|record|collect|indicat|identif|self|say"
_PHRASES = re.compile(
    r"\b(missing|unknown|un(specified|disclosed|declared|reported|recorded|answered|available|stated|identified)"
    r"|declined|refused|withheld|non ?(response|respondent|disclosed|disclosure)|opt(s|ed|ing)? ?out"
    r"|no (answer|response|data|report|value|reply|information|selection)|(do not|don.?t) know|i (decline|refuse)"
    r"|(declines?|refuses?) to|(prefer(s|red)?|rather|chose|chooses?|elect(s|ed)?) not|(not|\w*n.t) (wish|want) to"
    rf"|(not|didn.?t) ({_TO_TELL}|avail|known|applic|asked|selected|captured|obtained)\w*|free form text only)\b"
)
_GROUP_WORDS = re.compile(r"\b(asian|black|white|hispanic|latin[oax]|native|pacific|african|mixed|(fe)?male)\b")


def is_null(text: str) -> bool:
    """Whether this is how a database's client or a pivot table prints an absent value."""
    return _NULL.fullmatch(text) is not None


def is_non_answer(label: str) -> bool:
    """Whether its words say that no answer was given. They count anywhere, as in "Race Not Available"."""
    words = _words(label)
    return _says_no_answer(words) and not _GROUP_WORDS.search(words)


def may_be_missing_code(label: str) -> bool:
    """Whether it could be a group or no answer: NA may be Native American, and so may "Native, tribe not stated"."""
    return looks_missing(label) and not is_non_answer(label)


def looks_missing(label: str) -> bool:
    text = " ".join(label.casefold().split())
    bare = re.sub(r"\.0+$", "", text.strip("()[]<> "))
    is_sign = not bare or text in _GROUP_SIGNS or bare in _GROUP_SIGNS or _CODED_GROUP.fullmatch(bare)
    return bool(is_sign) or _says_no_answer(_words(label))


def _words(label: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", label)
    return " ".join(spaced.casefold().split()).strip("()[]<> ")


def _says_no_answer(words: str) -> bool:
    return bool(_WHOLE_LABELS.fullmatch(words) or _PHRASES.search(words))
