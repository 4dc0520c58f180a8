"""The wire format, as pydantic models."""

from .audit import AuditRequest, AuditResult
from .choice import CompareResult, DesignResult, MechanismRequest
from .common import Health, Problem, Scenario
from .cost import BatchRequest, BatchResult, CostResult, CurveRequest, CurveResult
from .experiments import LongTailRequest, LongTailResult, RiskParityRequest, RiskParityResult
from .plans import (
    DetectableGapRequest,
    DetectableGapResult,
    EpsilonRequest,
    EpsilonResult,
    PowerRequest,
    PowerResult,
    SampleSizeRequest,
    SampleSizeResult,
)

__all__ = [
    "AuditRequest",
    "AuditResult",
    "BatchRequest",
    "BatchResult",
    "CompareResult",
    "CostResult",
    "CurveRequest",
    "CurveResult",
    "DesignResult",
    "DetectableGapRequest",
    "DetectableGapResult",
    "EpsilonRequest",
    "EpsilonResult",
    "Health",
    "LongTailRequest",
    "LongTailResult",
    "MechanismRequest",
    "PowerRequest",
    "PowerResult",
    "Problem",
    "RiskParityRequest",
    "RiskParityResult",
    "SampleSizeRequest",
    "SampleSizeResult",
    "Scenario",
]
