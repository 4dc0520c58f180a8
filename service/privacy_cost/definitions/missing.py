"""What people write where there is no answer. The reader, the service and the page all go by this one list."""

import re

NUMBER_CODES = ("-1", "-9", "-99", "-999")
HIGH_NUMBER_CODES = ("999", "9999", "99999")
SPREADSHEET_ERRORS = ("#ref!", "#value!", "#div/0!", "#name?", "#num!", "#null!", "#spill!", "#calc!")
SIGNS = ("?", ".", "n/a", "#n/a", "na", "nan", "null", "\\n", "<na>", *SPREADSHEET_ERRORS)
"""Never a class of an outcome, and so seldom a group that a table's reader stops at them."""
GROUP_SIGNS = (*NUMBER_CODES, *SIGNS, "-", "--", "–", "—", "none")
_NULL = re.compile(r"|[\[<(]?null[\]>)]?|\\n|ᴺᵁᴸᴸ|\(blank\)", re.IGNORECASE)
_WHOLE_LABELS = re.compile(
    r"unk|nil|nd|n\.a\.?|blank|empty|#\w+[!?]|7{3,}|8{3,}|9{3,}"
    r"|(declin|refus|withh[eo]ld)\w*\b.*|(did )?not (self|stat|set).*"
)
_PHRASES = re.compile(
    r"\b(missing|unknown|un(specified|disclosed|reported|answered|available|stated)|declined|refused|withheld"
    r"|no (answer|response|data|report|value|reply|information)|(do not|don.?t) know|i (decline|refuse)|declines? to"
    r"|(prefers?|rather|chose|choose|elect(ed)?) not|(not|\w*n.t) (wish|want) to"
    r"|not (specif|disclos|stated|provid|report|avail|known|applic|answer|given|record|collect|indicat)\w*)\b"
)


def is_null(text: str) -> bool:
    """Whether this is how a database's client or a pivot table prints an absent value."""
    return _NULL.fullmatch(text) is not None


def looks_missing(name: str) -> bool:
    """A phrase counts anywhere in the name, as in "Race Not Available"."""
    text = " ".join(name.casefold().replace("_", " ").split())
    plain = re.sub(r"\.0+$", "", text.strip("()[]<> "))
    is_sign = not plain or text in GROUP_SIGNS or plain in GROUP_SIGNS
    return is_sign or bool(_WHOLE_LABELS.fullmatch(plain) or _PHRASES.search(plain))
