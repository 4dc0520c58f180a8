"""Why a command does not take a flag."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches

from ..definitions.support import Feature, first_conflict
from .spelling import FLAGS

_OF_COMMAND = {"monitor": Feature.MONITOR, "scores": Feature.SCORES}
_OF_FLAG = {
    **dict.fromkeys(("--by", "--segments"), Feature.EACH_SEGMENT),
    "--adjust-for": Feature.ADJUSTMENT,
    **dict.fromkeys(("--control", "--linear"), Feature.CONTROLS),
    "--value": Feature.REAL_VALUES,
    "--person": Feature.PERSONS,
    "--exclude-below": Feature.EXCLUDE_BELOW,
    "--noise-deviation": Feature.NOISY_COUNTS,
    "--period": Feature.MONITOR,
}
_TOLERANCES = ("--max-gap", "--min-ratio", "--max-response-ratio", "--max-misreport", "--only-reference", "--exclude")
_MECHANISM = ("--mechanism", "--epsilon", "--gamma", "--keep-probability", "--variant", "--subset-size", "--domain")
_REASONS = (
    (("scores", "cost", "curve", "compare", "design"), _TOLERANCES, "It gives no verdict."),
    (("sql", "aggregate"), (*_TOLERANCES, *_MECHANISM), "It only counts, so give that when you audit its result."),
    (("cost", "curve", "plan", "compare", "design", "ask"), ("--by", "--adjust-for"), "It is about everyone together."),
    (("compare", "design"), _MECHANISM, "It chooses the mechanism itself."),
    (("audit",), ("--out", "--title", "--rules", "--note", "--date"), "It prints its answer, and writes no page."),
    (
        ("audit", "report"),
        ("--period", "--horizon", "--same-people"),
        "It looks once; for each period alone, give --by.",
    ),
    (("audit", "report", "monitor", "scores"), ("--gap", "--power", "--sample-size"), "That is for planning a study."),
    (("models",), ("--by", "--adjust-for", "--control", "--value"), "It compares 0/1 rates over everyone together."),
    (("report",), ("--json",), "It writes a page."),
    (("batch",), None, "Its JSON file holds every option."),
    (("privatize",), None, "It copies every row and column, and only replaces the group."),
)


def why_unknown(command: str, words: list[str], flags_by_command: Mapping[str, Collection[str]]) -> str:
    flag = next((word.partition("=")[0] for word in words if word.startswith("-")), None)
    if flag is None:
        return f"{words[0]!r} is not expected. Repeat a flag for each of its values, and quote a value that has spaces."
    if flag in flags_by_command[command]:
        return f"Give {flag} after the command's name."
    owners = [name for name, flags in flags_by_command.items() if flag in flags]
    if not owners:
        close = get_close_matches(flag.lower().replace("_", "-"), flags_by_command[command], 1)
        return f"There is no flag {flag}." + (f" Did you mean {close[0]}?" if close else "")
    owners = list(dict.fromkeys(name.split()[0] if name.split()[0] not in command else name for name in owners))
    return " ".join(
        filter(None, [f"This command has no {flag}.", _reason(command, flag), f"The flag is for: {', '.join(owners)}."])
    )


def _reason(command: str, flag: str) -> str | None:
    if command in _OF_COMMAND and flag in _OF_FLAG:
        conflict = first_conflict({_OF_COMMAND[command], _OF_FLAG[flag]})
        if conflict:
            return conflict.message.render(FLAGS)
    fitting = (why for commands, flags, why in _REASONS if command.split()[0] in commands and flag in (flags or [flag]))
    return next(fitting, None)
