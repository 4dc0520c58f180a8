"""Messages in the command's own terms."""

from collections.abc import Mapping

from ..definitions.messages import Spelling, is_quoted
from ..definitions.names import printable
from ..frontend.options import AGGREGATE, QUESTIONS

_FLAGS = {
    **{name: option.flag for question in (*QUESTIONS.values(), AGGREGATE) for name, option in question.options.items()},
    **{name: f"--{name}" for name in ("out", "url", "table", "from")},
}


class FlagSpelling(Spelling):
    """A name that is no option, such as a field of a saved population, stays as it is."""

    def option(self, name: str, value: str) -> str:
        if (flag := _FLAGS.get(name)) is None:
            return super().option(name, value)
        # After a space, a value that starts with a dash would be read as another flag.
        return flag if value in ("", "True") else f"{flag}={value}" if is_quoted(value) else f"{flag} {value}"

    def fill(self, template: str, values: Mapping[str, object]) -> str:
        """Only a template may start a line, and never a name in it."""
        return "\n".join(printable(line.format_map(values)) for line in template.split("\n"))

    def route(self, path: str) -> str:
        return f"`privacy-cost {path.removeprefix('/v1/').replace('/', ' ')}`"


FLAGS = FlagSpelling()
