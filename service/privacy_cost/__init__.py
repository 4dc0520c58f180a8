"""What privatized or missing protected attributes cost a fairness study.

Each function here answers one question, with no server. The other public modules are `privacy_cost.api`,
`.client`, `.core`, `.schemas`, `.tables` and `.training`, and of each only the names in its `__all__`.
"""

from typing import TYPE_CHECKING, Any

from .definitions.errors import PrivacyCostError, QuestionError
from .lazy import exported

if TYPE_CHECKING:
    from .questions.functions import (
        aggregate,
        audit,
        compare_mechanisms,
        cost,
        curve,
        design_mechanism,
        models,
        monitor,
        plan_detectable_gap,
        plan_epsilon,
        plan_power,
        plan_sample_size,
        plan_training,
        plan_whom_to_ask,
        report,
        run,
        scores,
    )

__version__ = "1.3.0"
__all__ = [
    "PrivacyCostError",
    "QuestionError",
    "aggregate",
    "audit",
    "compare_mechanisms",
    "cost",
    "curve",
    "design_mechanism",
    "models",
    "monitor",
    "plan_detectable_gap",
    "plan_epsilon",
    "plan_power",
    "plan_sample_size",
    "plan_training",
    "plan_whom_to_ask",
    "report",
    "run",
    "scores",
]


def __getattr__(name: str) -> Any:
    return exported(__name__, name, dict.fromkeys(__all__, "questions.functions"))


def __dir__() -> list[str]:
    return [*globals(), *__all__]
