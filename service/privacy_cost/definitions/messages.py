"""Errors, warnings and notes as templates with parameters, which each front end renders in its own terms.

A template is written for `str.format`. In backticks it names an option (`max_gap`), an option with a value
(`keyed_by=true_group`) or a route (`/v1/audit`). Whatever came from a user is a parameter, and is never interpreted.
"""

import re
from collections.abc import Iterable, Mapping
from string import Formatter

_SINGULARS = {"rows": "row", "periods": "period", "people": "person"}


class Spelling:
    """How a front end writes options and routes. This one writes them as a Python program would."""

    def option(self, name: str, value: str) -> str:
        """`value` is empty, a word, or quoted text."""
        if not value:
            return f"`{name}`"
        return f"{name}={value if value == 'True' or is_quoted(value) else repr(value)}"

    def route(self, path: str) -> str:
        return f"`privacy_cost.{path.removeprefix('/v1/').replace('/', '_').replace('-', '_')}`"

    def fill(self, template: str, values: Mapping[str, object]) -> str:
        return template.format_map(values)

    def lacks(self, name: str) -> bool:
        """Whether advice that names this option or route would be of no use here."""
        return False


class FieldSpelling(Spelling):
    """The API's terms. It takes aggregates, so it has none of the options that make them from a table."""

    def option(self, name: str, value: str) -> str:
        return f"`{name}: {value}`" if value else f"`{name}`"

    def route(self, path: str) -> str:
        return path

    def lacks(self, name: str) -> bool:
        return name in ("missing_outcome", "positive", "threshold")


class ReaderSpelling(FieldSpelling):
    """The reader of a report or a summary can set no option, and so gets no advice that names one."""

    def option(self, name: str, value: str) -> str:
        return f"“{name.replace('_', ' ')}”"

    def lacks(self, name: str) -> bool:
        return True


READERS = ReaderSpelling()
KEYWORDS = Spelling()
FIELDS = FieldSpelling()


def is_quoted(value: str) -> bool:
    return value.startswith(("'", '"'))


def _in_the_singular(template: str, name: str) -> str:
    """With the noun that follows this parameter."""
    return re.sub(
        rf"(\{{{name}(?::[^}}]*)?\}}) (rows|periods|people)\b",
        lambda found: f"{found[1]} {_SINGULARS[found[2]]}",
        template,
    )


class Message:
    """A parameter may be a message itself. With no parameters, braces in the template are plain text."""

    def __init__(self, template: str, /, **parameters: object) -> None:
        self.template = template
        self.parameters = parameters
        for name, value in parameters.items():
            if isinstance(value, int | float) and value == 1:
                self.template = _in_the_singular(self.template, name)

    @classmethod
    def of(cls, text: object, /, **parameters: object) -> "Message":
        return text if isinstance(text, Message) else cls(str(text), **parameters)

    @classmethod
    def joined(cls, separator: str, parts: Iterable["Message"]) -> "Message":
        named = {f"part_{position}": part for position, part in enumerate(parts)}
        return cls(separator.join(f"{{{name}}}" for name in named), **named)

    def render(self, spelling: Spelling = KEYWORDS) -> str:
        """After the first sentence, any that names something which the front end lacks is left out."""
        values = {
            name: value.render(spelling) if isinstance(value, Message) else value
            for name, value in self.parameters.items()
        }
        sentences = []
        for position, sentence in enumerate(self.template.split(". ")):
            pieces = [spelling.fill(piece, values) if values else piece for piece in sentence.split("`")]
            references = [piece.partition("=") for piece in pieces[1::2]]
            if position == 0 or not any(spelling.lacks(name) for name, _, _ in references):
                pieces[1::2] = [
                    spelling.route(name) if name.startswith("/v1/") else spelling.option(name, value)
                    for name, _, value in references
                ]
                sentences.append("".join(pieces))
        text = ". ".join(sentences)
        return text + "." if self.template.endswith(".") and not text.endswith(".") else text

    def with_text_parameters(self) -> tuple[str, dict[str, str]]:
        """The same message for a program in any language: each parameter is text, and each placeholder a bare name."""
        if not self.parameters:
            return self.template, {}
        template = ""
        parameters: dict[str, str] = {}
        formatter = Formatter()
        for text, name, style, conversion in formatter.parse(self.template):
            template += text
            if name is None:
                continue
            value = self.parameters[name]
            if isinstance(value, Message):  # It may name options, so it becomes part of the template.
                inner, of_inner = value.with_text_parameters()
                template += inner.format_map({key: f"{{{name}_{key}}}" for key in of_inner}) if of_inner else inner
                parameters |= {f"{name}_{key}": text for key, text in of_inner.items()}
            else:
                template += f"{{{name}}}"
                parameters[name] = format(formatter.convert_field(value, conversion), style or "")
        return template, parameters

    def __str__(self) -> str:
        return self.render()
