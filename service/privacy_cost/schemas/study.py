"""The answer to a study file. No route gives it."""

from pydantic import BaseModel, SerializeAsAny

from .audit import Verdict
from .common import Answer, Notice


class Stopped(BaseModel):
    """In place of the answer to a question that stopped."""

    error: Notice

    def __str__(self) -> str:
        return f"Stopped: {self.error.message}"


class StudyResult(BaseModel):
    """Each audit is judged at its own level."""

    verdict: Verdict | None
    """The gravest. A question that stopped counts as inconclusive."""
    results: dict[str, SerializeAsAny[Answer] | Stopped]
    """By the names of the file's tables."""

    def __str__(self) -> str:
        blocks = [f"== {name} ==\n{result}" for name, result in self.results.items()]
        if self.verdict:
            blocks.append(f"The study's verdict is {self.verdict}.")
        return "\n\n".join(blocks)
