"""Drawing the people to ask."""

from pathlib import Path
from typing import Any

from ..definitions.messages import Message
from ..readers.errors import note
from ..tables.sampling import draw_sample, has_additions
from .data import Given, aggregation_from, among
from .errors import QuestionError
from .options import READING
from .saving import Output, writing


def check_drawing(given: Given, output: Output) -> None:
    if "prediction" not in given:
        raise QuestionError(
            "A sample is drawn from a table. Give its `prediction`; for a plan alone, use `/v1/plan/whom-to-ask`."
        )
    if output.name.suffix.lower() not in (".csv", ".parquet") and not output.is_stream:
        raise QuestionError("`out` must end in .csv or .parquet.")


def draw(file: str, given: Given, plan: Any, output: Output) -> Message:
    """Gives a line that says what was done."""
    aggregation, replaces = aggregation_from({"group": None, **given}), output.replaces
    with writing(output) as (draft,):
        drawn = draw_sample(Path(file), aggregation, plan.cells, draft, **among(given, READING))
        if replaces and has_additions(output.name, draft):
            raise QuestionError(
                "{name} is an earlier sample that differs from this table, so it may hold answers. Choose another "
                "`out`, or move that file away.",
                name=output.name,
            )
    if replaces:
        note(
            "{name} was replaced. If people were asked from an earlier draw, this one does not fit them.",
            name=output.name,
        )
    return Message(
        "Wrote {out}, with {drawn:,} people to ask. Add their answers to it, keep every row, and audit it with "
        "`ask_chance=ask_chance`, and `answering=at_random` if they all answer.",
        out=output.name,
        drawn=drawn,
    )
