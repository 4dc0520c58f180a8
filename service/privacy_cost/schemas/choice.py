"""Choosing a mechanism."""

from .common import Answer, People, ReferenceName
from .fields import Double, Epsilon, PositiveCount, Response
from .mechanisms import Mechanism, TransitionMatrix


class MechanismRequest(People):
    """A population, and the guarantee to give it."""

    epsilon: Epsilon
    """The local privacy guarantee ε."""
    sample_size: PositiveCount | None = None
    """For a comparison: the rows at which to price noise on counts. Default: the data's own count."""


class RankedMechanism(Response):
    """One standard mechanism at this ε."""

    mechanism: Mechanism
    """Ready to send to any route."""
    are: Double
    """Its asymptotic relative efficiency."""
    sample_multiplier: Double
    """1 / `are`."""


class CompareResult(Answer):
    """The standard mechanisms, ranked."""

    reference: ReferenceName
    ranking: list[RankedMechanism]
    """Best first."""
    central: RankedMechanism | None = None
    """Noise on counts at the same ε, which needs a party that may see the true groups. For a 0/1 metric with a sample
    size."""


class DesignResult(Answer):
    """The best mechanism for this population."""

    reference: ReferenceName
    mechanism: TransitionMatrix
    """Ready to send to any route. A report is named after the groups that it favours."""
    epsilon: Double
    """The ε recomputed from the matrix; never above the request's."""
    are: Double
    """Its asymptotic relative efficiency."""
    sample_multiplier: Double
    """1 / `are`."""
    gain_over_randomized_response: Double
    """How many times its rows randomized response needs."""
    optimality_gap: Double
    """Certified: the gaps' mean variance is at most 1 + this times that of any ε-private mechanism."""
