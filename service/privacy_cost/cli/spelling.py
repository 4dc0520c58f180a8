"""Messages in the command's own terms."""

from collections.abc import Mapping
from functools import cache

from ..definitions.messages import Spelling, is_quoted
from ..definitions.names import printable


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


@cache
def _flags() -> dict[str, str]:
    from ..questions.options import QUESTIONS

    flags = {name: flag_of(name) for name in ("out", "table", "from")}
    for question in QUESTIONS.values():
        flags |= {name: flag_of(option.flag_name) for name, option in question.options.items()}
    return flags


class FlagSpelling(Spelling):
    """A name that is no option, such as a field of a saved population, stays as it is."""

    def option(self, name: str, value: str) -> str:
        flag = _flags().get(name)
        if flag is None:
            return super().option(name, value)
        if value in ("", "True"):
            return flag
        # After a space, a value that starts with a dash would be read as another flag.
        return f"{flag}={value}" if is_quoted(value) else f"{flag} {value}"

    def fill(self, template: str, values: Mapping[str, object]) -> str:
        """Only a template may start a line, and never a name in it."""
        return "\n".join(printable(line.format_map(values)) for line in template.split("\n"))

    def route(self, path: str) -> str:
        return f"`privacy-cost {path.removeprefix('/v1/').replace('/', ' ')}`"


FLAGS = FlagSpelling()
