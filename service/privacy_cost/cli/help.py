"""A command's help: two examples, and then its flags by task."""

import re
import shutil
import textwrap
from argparse import Action, HelpFormatter
from collections.abc import Mapping, Sequence

FIRST_SECTION = "Arguments"
_ORDER = (FIRST_SECTION, "The groups", "The outcome", "Rows, segments and dates", "Privacy", "The question")
# The short help explains these, and only lists the others.
_MAIN = {
    *("group", "keyed_by", "proxy", "missing", "prediction", "label", "metric", "value", "count", "events"),
    *("where", "by", "adjust_for", "control", "period", "arm", "epsilon", "epsilons", "mechanism", "domain"),
    *("central_epsilon", "max_gap", "min_ratio", "baseline", "max_widening", "gap", "sample_size", "audit_size"),
    *("budget", "min_are", "rules"),
}
_UNBREAKABLE_HYPHEN = "\u2011"
_UNBREAKABLE_SPACE = "\u00a0"


def help_text(
    prog: str,
    purpose: str,
    examples: Sequence[str],
    sections: Mapping[str, Sequence[Action]],
    ending: str | None,
    in_full: bool,
) -> str:
    formatter = HelpFormatter(prog, max_help_position=28)
    is_shortened = False
    for title in dict.fromkeys([*_ORDER, *sections]):
        actions = sections.get(title, ())
        explained = [action for action in actions if in_full or title == FIRST_SECTION or action.dest in _MAIN]
        flags = ", ".join(action.option_strings[0] for action in actions if action not in explained)
        formatter.start_section(title)
        formatter.add_arguments(explained)
        if flags:
            formatter.add_text(("Also " if explained else "") + flags.replace("-", _UNBREAKABLE_HYPHEN))
            is_shortened = True
        formatter.end_section()
    formatter.add_text(ending)
    if is_shortened:
        formatter.add_text(f"Run {prog} --help-all to have every flag explained.")
    commands = [_wrapped(f"privacy-cost {example}") for example in examples]
    opening = "\n".join([f"{prog}: {purpose}.", "", "Examples:", *commands, "", ""])
    return opening + formatter.format_help().replace(_UNBREAKABLE_HYPHEN, "-")


def _wrapped(command: str) -> str:
    """So that it can be pasted into a shell, with each flag beside its value."""
    lines = textwrap.wrap(
        re.sub(r"(--\S+) (?!-)", rf"\1{_UNBREAKABLE_SPACE}", command),
        shutil.get_terminal_size().columns - 4,
        initial_indent="  ",
        subsequent_indent="      ",
        break_on_hyphens=False,
        break_long_words=False,
    )
    return " \\\n".join(lines).replace(_UNBREAKABLE_SPACE, " ")
