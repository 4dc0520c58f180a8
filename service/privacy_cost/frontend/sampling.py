"""Drawing the people to ask."""

from pathlib import Path
from typing import Any

from ..definitions.names import printable
from ..tables.sampling import draw_sample
from .data import Given, aggregation_from
from .errors import QuestionError
from .options import READING
from .saving import replacing


def draw(file: str, given: Given, plan: Any, out: str) -> str:
    """Gives a line that says what was done."""
    if "prediction" not in given:
        raise QuestionError(
            "A sample is drawn from a table. Give its --prediction; for a plan alone, use plan whom-to-ask."
        )
    if Path(out).suffix.lower() not in (".csv", ".parquet"):
        raise QuestionError("--out must end in .csv or .parquet.")
    reading = {option.name: given[option.name] for option in READING if option.name in given}
    with replacing(out, file) as path:
        drawn = draw_sample(Path(file), aggregation_from({"group": None, **given}), plan.cells, path, **reading)
    return printable(
        f"Wrote {out}, with {drawn:,} people to ask. Add their answers to it, keep every row, and audit it with"
        " --ask-chance ask_chance, and --answering at_random if they all answer."
    )
