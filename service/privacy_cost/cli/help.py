"""A command's help: two examples, and then its flags by task."""

import re
import shutil
import textwrap
from argparse import Action, HelpFormatter
from collections.abc import Sequence

from .examples import EXAMPLES

# For each task, the options that the short help explains, and then those that it only lists.
_TASKS = {
    "The groups": (
        "group keyed_by proxy missing",
        "missing_proxy ask_chance patterns bands keep_group combine attributes",
    ),
    "The outcome": (
        "prediction label metric metrics value count events",
        "rate threshold thresholds score_bands below positive negative missing_outcome weight person log",
    ),
    "Rows, segments and dates": (
        "where by adjust_for control period arm",
        "linear segments every date_order date_format horizon same_people",
    ),
    "Privacy": (
        "epsilon epsilons mechanism domain central_epsilon",
        "gamma keep_probability variant subset_size noise_deviation",
    ),
    "The question": (
        "max_gap min_ratio baseline max_widening gap sample_size audit_size budget min_are",
        "reference compare_to confidence simultaneous only_reference exclude exclude_below objective power true_gap"
        " true_ratio",
    ),
    "Nonresponse and misreporting": ("", "response_rates answering max_response_ratio max_misreport"),
    "Reading the file": ("", "sheet no_header encoding decimal"),
    "The report": (
        "rules",
        "title date data_source outcome notes omit_request attribute_names distribution_date median_score",
    ),
    "Output": ("out json", "url"),
}


def help_text(prog: str, purpose: str, actions: Sequence[Action], ending: str | None, in_full: bool) -> str:
    formatter, width = HelpFormatter(prog, max_help_position=28), shutil.get_terminal_size().columns - 2
    flags = {action.dest: action for action in actions if action.option_strings and not action.dest.startswith("help")}
    by_task = {
        title: [[flags.pop(name) for name in names.split() if name in flags] for names in lists]
        for title, lists in _TASKS.items()
    }
    first = [*(action for action in actions if not action.option_strings), *flags.values()]
    shortened = False
    for title, (main, further) in {"Arguments": [first, []], **by_task}.items():
        formatter.start_section(title)
        formatter.add_arguments([*main, *further] if in_full else main)
        if further and not in_full:
            # Non-breaking hyphens keep a flag on one line.
            listed = ", ".join(action.option_strings[0] for action in further).replace("-", "\u2011")
            formatter.add_text("Also " * bool(main) + listed)
            shortened = True
        formatter.end_section()
    formatter.add_text(ending)
    formatter.add_text(f"Run {prog} --help-all to have every flag explained." if shortened else None)
    examples = (_wrapped(f"privacy-cost {one}", width) for one in EXAMPLES[prog.partition(" ")[2]])
    opening = "\n".join([f"{prog}: {purpose}.", "", "Examples:", *examples, "", ""])
    return opening + formatter.format_help().replace("\u2011", "-")


def _wrapped(command: str, width: int) -> str:
    """So that it can be pasted into a shell, with each flag beside its value."""
    glued = re.sub(r"(--\S+) (?!-)", "\\1\u00a0", command)
    lines = textwrap.wrap(
        glued,
        width - 2,
        initial_indent="  ",
        subsequent_indent="      ",
        break_on_hyphens=False,
        break_long_words=False,
    )
    return " \\\n".join(lines).replace("\u00a0", " ")
