"""What people write where there is no answer. The reader, the service and the page all go by this one list."""

import re

NUMBER_CODES = ("-1", "-9", "-99", "-999")
HIGH_NUMBER_CODES = ("999", "9999", "99999")
SIGNS = ("?", ".", "n/a", "#n/a", "na", "nan", "null", "\\n", "<na>")
"""Never a class of an outcome, and so seldom a group that a table's reader stops at them."""
GROUP_SIGNS = (*NUMBER_CODES, *SIGNS, "-", "--", "–", "—", "none")
_WORDS = re.compile(
    r"unk|nil|nd|n\.a\.?|blank|empty|missing|#\w+[!?]|(unknown|un(specified|disclosed|reported|answered|available|stated))\b.*"
    r"|(declin|refus|withh[eo]ld)\w*\b.*|no (answer|response|data|report|value|reply)|(do not|don.?t) know"
    r"|.*\b(prefers?|rather|chose|choose|elect(ed)?) not\b.*|.*\b(not|n.t) (wish|want) to\b.*|i (decline|refuse)\b.*"
    r"|(did |information )?not"
    r" (specif|disclos|stat|provid|report|avail|known|applic|answer|given|record|set|collect|indicat|self).*"
)


def looks_missing(name: str) -> bool:
    text = " ".join(name.casefold().replace("_", " ").split())
    plain = re.sub(r"\.0+$", "", text.strip("()[]<> "))
    return not plain or text in GROUP_SIGNS or plain in GROUP_SIGNS or _WORDS.fullmatch(plain) is not None
