"""The two papers' experiments."""

from typing import Annotated

from pydantic import Field

from .common import Answer
from .fields import Count, Double, Epsilons, Gammas, Probability, Request, Response, integer, number

Vector = Annotated[list[Annotated[float, number(ge=-1000, le=1000)]], Field(min_length=1, max_length=8)]
Seed = Annotated[Count | None, Field(description="The same seed gives the same answer. Default 0.")]
Subpopulations = Annotated[int, *integer(1, 10**15)]


class RiskParityRequest(Request):
    """Regression under equal squared error in two groups. Give `gammas` or `epsilons`."""

    share_0: Annotated[float, number(ge=1e-6, le=0.999999)]
    """Group 0's share π₀."""
    sample_size: Annotated[int, *integer(20, 1_000_000)]
    """The rows in each training set."""
    gammas: Gammas | None = None
    """The chances of reporting the wrong group."""
    epsilons: Epsilons | None = None
    """The same as ε."""
    replicates: Annotated[int, *integer(20, 100_000)] | None = None
    """The training sets. Default 500."""
    seed: Seed = None
    mean_0: Vector | None = None
    """Group 0's mean features. Default [1, 2]."""
    mean_1: Vector | None = None
    """Group 1's mean features. Default [2, 1]."""
    coefficients_0: Vector | None = None
    """Group 0's true coefficients. Default [1, 2]; the paper gives none."""
    coefficients_1: Vector | None = None
    """Group 1's true coefficients. Default [2, 1]."""
    noise: Annotated[float, number(ge=0, le=1000)] | None = None
    """The standard deviation of the outcome's noise. Default 1."""


class RiskParityPoint(Response):
    """Theory and experiment at one γ. The empirical fields are null if fewer than 10 replicates had fits."""

    gamma: Double
    """The chance of reporting the wrong group."""
    epsilon: Double | None
    """The same as ε; null where γ is 0."""
    are: Double
    """The asymptotic relative efficiency."""
    empirical_are: Double | None
    """The variance of the trained models' true gaps, with the true attribute over with the private one."""
    empirical_low: Double | None
    """The lower end of its 95% Monte Carlo interval."""
    empirical_high: Double | None
    """The upper end."""
    inflation_probability: Double
    """In theory, the chance that privacy enlarges the violation."""
    empirical_inflation_probability: Double | None
    """How often it did; a tie counts half."""
    failed_fits: Count
    """The replicates in which either fit had no unique solution. The empirical fields leave them out."""


class RiskParityResult(Answer):
    """Trained models beside the theory."""

    sigma2: Double
    """σ², the limit of n times the variance of the true gap, with the true attribute."""
    empirical_sigma2: Double | None
    """The same, measured."""
    points: list[RiskParityPoint]
    """In the order asked for."""


class LongTailRequest(Request):
    """Learning with a private training set, when a minority is spread over many rare subpopulations."""

    minority_mass: Annotated[float, number(ge=1e-12, lt=1)]
    """p, the minority's share."""
    majority_subpopulations: Subpopulations
    """M, which share 1 − p equally."""
    minority_subpopulations: Subpopulations
    """N, which share p equally."""
    sample_size: Annotated[int, *integer(1, 10**11)]
    """m, the training rows."""
    epsilons: Epsilons
    """The values of ε, for data sets that differ in one replaced row."""
    delta: Annotated[float, number(ge=0, lt=1)] | None = None
    """δ, for the floor; the learner is purely ε-private. Default 0."""
    label_prior: Annotated[list[Probability], Field(min_length=2, max_length=100)] | None = None
    """The chance of each label for a subpopulation, summing to 1. Default [0.5, 0.5]."""
    max_error: Probability | None = None
    """α, the overall error that a learner may have."""
    replicates: Annotated[int, *integer(0, 100_000)] | None = None
    """How many times to really train the learner. Default 0."""
    seed: Seed = None


class GroupErrors(Response):
    majority_error: Double
    """The expected error on the majority."""
    minority_error: Double
    """The expected error on the minority."""
    error: Double
    """The expected error on everyone."""


class LearnerErrors(GroupErrors):
    """One learner's errors."""

    discrepancy: Double
    """The accuracy discrepancy Γ: the minority's error minus everyone's."""


class FloorErrors(GroupErrors):
    """What no (ε, δ)-private learner can beat."""

    discrepancy: Double | None
    """The least Γ of a learner whose error is at most `max_error`; null without it."""
    attainable: bool | None
    """False when `max_error` is below the floor's `error`, so that no such learner exists; true says only
    that the floor does not rule one out. Null without `max_error`."""


class SimulatedErrors(LearnerErrors):
    """The trained learner's mean errors. Standard errors are null for one replicate."""

    majority_standard_error: Double | None
    """The Monte Carlo standard error of `majority_error`."""
    minority_standard_error: Double | None
    """That of `minority_error`."""
    discrepancy_standard_error: Double | None
    """That of `discrepancy`."""


class LongTailPoint(Response):
    """The errors at one ε."""

    epsilon: Double
    """ε."""
    floor: FloorErrors
    """The bound on every private learner."""
    learner: LearnerErrors
    """The exact errors of the exponential-mechanism learner."""
    simulated: SimulatedErrors | None
    """That learner, really trained; null without `replicates`."""


class LongTailResult(Answer):
    """What privacy does to a long-tailed minority."""

    hardness: Double
    """c = N / m."""
    peak_epsilon: Double | None
    """The ε, among all and not only those asked for, at which the learner's discrepancy peaks; null where
    there is no interior peak."""
    without_privacy: LearnerErrors
    """The best learner with no privacy, which errs only on subpopulations that it never saw."""
    points: list[LongTailPoint]
    """In the order asked for."""
