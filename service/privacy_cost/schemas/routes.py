"""Each computing route's path, request and answer. The server, the client and the command line share it."""

from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar, cast

from pydantic import Field

from .audit import AuditBatchRequest, AuditBatchResult, AuditRequest, AuditResult
from .choice import CompareResult, DesignResult, MechanismRequest
from .common import Answer, Scenario
from .cost import BatchRequest, BatchResult, CostResult, CurveRequest, CurveResult
from .experiments import LongTailRequest, LongTailResult, RiskParityRequest, RiskParityResult
from .fields import MAX_SCENARIOS, Request
from .models import ModelsRequest, ModelsResult
from .monitor import MonitorRequest, MonitorResult
from .plans import (
    DetectableGapRequest,
    DetectableGapResult,
    EpsilonRequest,
    EpsilonResult,
    PowerRequest,
    PowerResult,
    SampleSizeRequest,
    SampleSizeResult,
    TrainingRequest,
    TrainingResult,
    WhomToAskRequest,
    WhomToAskResult,
)
from .read import ReadRequest, ReadResult
from .report import ReportRequest
from .scores import ScoresRequest, ScoresResult

RequestT = TypeVar("RequestT", bound=Request, covariant=True)
AnswerT = TypeVar("AnswerT", bound=Answer | str, covariant=True)


class Envelope(Request):
    """A batch whose scenarios are not validated yet, since each must be able to fail alone."""

    scenarios: Annotated[list[Any], Field(min_length=1, max_length=MAX_SCENARIOS)]


@dataclass(frozen=True)
class Route(Generic[RequestT, AnswerT]):
    name: str
    path: str
    request: type[RequestT]
    answer: type[AnswerT]
    """`str` for a page of HTML."""
    tag: str
    summary: str

    @property
    def media_type(self) -> str:
        return "text/html" if self.answer is str else "application/json"

    def decoded(self, body: bytes) -> AnswerT:
        answer = self.answer.model_validate_json(body) if issubclass(self.answer, Answer) else body.decode()
        return cast(AnswerT, answer)


COST = Route("cost", "/v1/cost", Scenario, CostResult, "cost", "What privacy costs")
COST_BATCH = Route("cost_batch", "/v1/cost/batch", BatchRequest, BatchResult, "cost", "The cost of many scenarios")
CURVE = Route("curve", "/v1/curve", CurveRequest, CurveResult, "cost", "The cost over a range of ε")
AUDIT = Route("audit", "/v1/audit", AuditRequest, AuditResult, "audit", "How unfair a model really is")
AUDIT_BATCH = Route("audit_batch", "/v1/audit/batch", AuditBatchRequest, AuditBatchResult, "audit", "Many audits")
MONITOR = Route("monitor", "/v1/monitor", MonitorRequest, MonitorResult, "audit", "Watch a model over time")
SCORES = Route("scores", "/v1/scores", ScoresRequest, ScoresResult, "audit", "AUC, calibration and thresholds")
MODELS = Route("models", "/v1/models", ModelsRequest, ModelsResult, "audit", "Choose among models, or gate a new one")
REPORT = Route("report", "/v1/report", ReportRequest, str, "audit", "An audit as a report to sign")
READ = Route("read", "/v1/read", ReadRequest, ReadResult, "audit", "A query's result as a population")
PLAN_SAMPLE_SIZE = Route(
    "plan_sample_size", "/v1/plan/sample-size", SampleSizeRequest, SampleSizeResult, "plans", "The rows needed"
)
PLAN_EPSILON = Route(
    "plan_epsilon", "/v1/plan/epsilon", EpsilonRequest, EpsilonResult, "plans", "The smallest ε that will do"
)
PLAN_DETECTABLE_GAP = Route(
    "plan_detectable_gap",
    "/v1/plan/detectable-gap",
    DetectableGapRequest,
    DetectableGapResult,
    "plans",
    "The smallest gap that a study can see",
)
PLAN_POWER = Route("plan_power", "/v1/plan/power", PowerRequest, PowerResult, "plans", "A study's power")
PLAN_WHOM_TO_ASK = Route(
    "plan_whom_to_ask",
    "/v1/plan/whom-to-ask",
    WhomToAskRequest,
    WhomToAskResult,
    "plans",
    "Whom to ask for their group",
)
PLAN_TRAINING = Route(
    "plan_training",
    "/v1/plan/training",
    TrainingRequest,
    TrainingResult,
    "plans",
    "The bound to train a fair model with",
)
COMPARE_MECHANISMS = Route(
    "compare_mechanisms",
    "/v1/mechanisms/compare",
    MechanismRequest,
    CompareResult,
    "mechanisms",
    "Rank the standard mechanisms",
)
DESIGN_MECHANISM = Route(
    "design_mechanism",
    "/v1/mechanisms/design",
    MechanismRequest,
    DesignResult,
    "mechanisms",
    "Design the best mechanism",
)
RISK_PARITY = Route(
    "risk_parity",
    "/v1/simulations/risk-parity",
    RiskParityRequest,
    RiskParityResult,
    "experiments",
    "Train fair regressions, with and without privacy",
)
LONG_TAIL = Route(
    "long_tail", "/v1/long-tail", LongTailRequest, LongTailResult, "experiments", "Private learning on long-tailed data"
)

ROUTES: dict[str, Route[Request, Answer | str]] = {
    route.name: route
    for route in (
        COST,
        COST_BATCH,
        CURVE,
        AUDIT,
        AUDIT_BATCH,
        MONITOR,
        SCORES,
        MODELS,
        REPORT,
        READ,
        PLAN_SAMPLE_SIZE,
        PLAN_EPSILON,
        PLAN_DETECTABLE_GAP,
        PLAN_POWER,
        PLAN_WHOM_TO_ASK,
        PLAN_TRAINING,
        COMPARE_MECHANISMS,
        DESIGN_MECHANISM,
        RISK_PARITY,
        LONG_TAIL,
    )
}
