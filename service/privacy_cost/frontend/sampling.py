"""Drawing the people to ask."""

from pathlib import Path
from typing import Any

from ..definitions.messages import Message
from ..tables.sampling import draw_sample
from .data import Given, aggregation_from
from .errors import QuestionError
from .options import READING
from .saving import replacing


def draw(file: str, given: Given, plan: Any, out: str) -> Message:
    """Gives a line that says what was done."""
    if "prediction" not in given:
        raise QuestionError(
            "A sample is drawn from a table. Give its `prediction`; for a plan alone, use `/v1/plan/whom-to-ask`."
        )
    if Path(out).suffix.lower() not in (".csv", ".parquet"):
        raise QuestionError("`out` must end in .csv or .parquet.")
    reading = {option.name: given[option.name] for option in READING if option.name in given}
    with replacing(out, file) as path:
        drawn = draw_sample(Path(file), aggregation_from({"group": None, **given}), plan.cells, path, **reading)
    return Message(
        "Wrote {out}, with {drawn:,} people to ask. Add their answers to it, keep every row, and audit it with "
        "`ask_chance=ask_chance`, and `answering=at_random` if they all answer.",
        out=out,
        drawn=drawn,
    )
