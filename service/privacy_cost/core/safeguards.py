"""What keeps large-sample formulas honest in small samples.

Each safeguard has a name here, a line in docs/method.md, and a test that switches it off and sees the harm.
"""

import numpy as np
from scipy.special import gammaincinv, log_ndtr, ndtr

from .numerics.arrays import Array, divide, reciprocal, total

MIN_ROWS = 30
MIN_EVENTS = 5
MIN_PILOT_ROWS = 10
_LARGEST_SECOND_ORDER = 0.25
HARDLY_AN_EVENT = 1.5
UNIFORM_PART = 0.3


def few_rows(rows: float | Array) -> bool | Array:
    """Whether a mean of so many rows may still be far from normal."""
    return rows < MIN_ROWS


def few_events(rows: float | Array, rate: float | Array) -> Array:
    """Whether so many rows at this rate have too few events, or non-events."""
    few: Array = rows * np.minimum(rate, 1 - rate) < MIN_EVENTS
    return few


def needs_exact_test(rows: Array, rate: Array) -> Array:
    """χ² makes too much of one event in a group that expects hardly any."""
    needed: Array = (rows > 0) & few_events(rows, rate)
    return needed


def mass_floor(mass: Array, standard_error: Array) -> Array:
    """Weights are tuned to masses kept above their own noise, so none rests on a cell that happens to be empty."""
    floored = np.maximum(mass, standard_error)
    return np.maximum(floored, 1e-6 * total(floored))


def member_variance(slope: Array, curvature: Array, rate: Array, events: Array, others: Array) -> tuple[Array, Array]:
    """A member's expected (g − Rh)² is fixed by a 0/1 rate R, so the variance uses that and not the observed one.

    `events` and `others` scale the two outcomes. Without noise this turns Fieller's interval into Wilson's (1927).
    """
    possible = np.minimum(np.maximum(rate, 0), 1)
    tilt = (events - others) * possible
    return slope + events * (1 - 2 * rate) + tilt * possible, curvature - 2 * (events - tilt)


def poisson_limit(low: Array, rate: Array, pooled: Array, event_size: Array, z: float | Array) -> Array:
    """A group that expects hardly an event gets one by luck too often for Wilson's lower limit, so up to three
    events take Poisson's (Brown, Cai and DasGupta, 2001). The other side of the interval can't miss, so this one
    takes all of α."""
    events = divide(rate, event_size, 0.0)
    lucky = (events > 0) & (events < 3.5) & (pooled < HARDLY_AN_EVENT * event_size)
    if not lucky.any():
        return low
    lucky, events, alpha, size = np.broadcast_arrays(lucky, events, 2 * ndtr(-z), event_size)
    limit = np.full(lucky.shape, np.inf)
    limit[lucky] = gammaincinv(events[lucky], alpha[lucky]) * size[lucky]
    return np.asarray(np.minimum(low, limit))


def growing_variance(rate: Array, own_variance: Array, pooled_growth: Array) -> tuple[Array, Array]:
    """A sample that misses the rare large values has a low mean and a low variance. So a mean that is never negative
    has a variance in proportion to it, at the group's or the pooled ratio, whichever is larger. This gives what that
    adds at the estimate, and the growth beyond it."""
    growth = np.maximum(divide(own_variance, rate, 0.0), pooled_growth)
    return np.maximum(growth * rate - own_variance, 0), growth


def continuity_margin(rate: Array, event_size: Array) -> Array:
    """With few events Wilson's interval misses on one side up to twice as often as it should. That is no way to earn
    a pass, so a pass allows for half an event more."""
    return np.where(np.minimum(rate, 1 - rate) < MIN_ROWS * event_size, 0.5 * event_size, 0.0)


def unseen_tail(rate: Array, relative_variance: Array, z: float | Array) -> Array:
    """For a pass, a mean that is never negative must also be bounded if its deviation grows in proportion to it, as
    when one group's values are all larger. This gives that upper limit, which is infinite if few rows carry the mean.
    """
    return divide(rate, 1 - z * np.sqrt(relative_variance), np.inf)


def heavy_tail(carriers: Array, rows: Array) -> Array:
    """Where few rows carry a variance, the sample has probably missed larger values still, so there is no pass.
    In normal data a third of the rows carry it, so a small sample is not flagged for being small."""
    return np.asarray(carriers < np.minimum(MIN_ROWS, rows / 5))


def extreme_tail(carriers: Array, rows: Array) -> Array:
    """The same for values that are never negative. `unseen_tail` allows for their ordinary skew, as of pay or of a
    squared error, but not for a tail so long that a handful of rows carry the variance."""
    return np.asarray(carriers < np.minimum(MIN_PILOT_ROWS, rows / 15))


def laplace_tail(z: float | Array) -> Array:
    """Noise on counts has heavier tails than the normal law. Beyond the usual 95%, its variance is taken this many
    times, which keeps pace with the Laplace law's quantile."""

    def quantile_over(z: float | Array) -> Array:
        return np.asarray((log_ndtr(-z) + np.log(2)) / -z)

    return (quantile_over(np.maximum(z, 1.96)) / quantile_over(1.96)) ** 2


def nonrespondent_bound(by_odds: Array, by_count: Array) -> Array:
    """Where a rate's lower bound comes from counting the nonrespondents: a few of them can move it only a little."""
    tighter: Array = by_count > by_odds
    return tighter


def beyond_noise(error: Array, expected_variance: Array, seen_variance: Array, z: float) -> Array:
    """Whether a recovered count is further from the possible than the mechanism's noise explains. The variance
    that was seen counts too, since one rare report can carry a large weight."""
    beyond: Array = error > z * np.sqrt(np.maximum(expected_variance, seen_variance)) + 1e-6
    return beyond


def half_event_floor(deviation: Array, event_size: Array) -> Array:
    """A group with no events has only the faint noise of the others' reports, and with it a correlation of −1
    however large ε is. Its interval is not that narrow, so half an event is its least scale."""
    return np.maximum(deviation, 0.5 * event_size)


def plain_margins(z: float | Array, variance: Array) -> list[Array]:
    """Two skewed intervals from the same rows can cancel too much, so a comparison also spans estimate ± z·SE."""
    return [z * np.sqrt(variance)]


def small_group_inflation(z: float | Array, curvature: Array) -> Array:
    """A group's own residuals understate its variance when they are few, and one person's is 0. So an adjusted mean's
    variance is taken this many times, as in Fieller's interval. `curvature` is about 1/n, so it acts as Student's t."""
    return reciprocal(1 - z * z * curvature, 1.0)


def cautious_statistic(pooled: Array, own: Array) -> Array:
    """Pooling is wrong when the groups' variances differ, and each report's own squares are too small when it has
    missed the tail. Rejecting only when both agree is valid when either is."""
    return np.minimum(pooled, own)


def confirmed_excess(excess: Array, rates_differ: Array) -> Array:
    """A fail also needs the equality test to reject. In small, noisy samples the intervals alone accuse a fair
    model too often, while that test keeps its level."""
    return np.where(rates_differ[..., None], excess, 0.0)


def minimum_window_events(excess: Array, expected_events: Array) -> Array:
    """A monitor tests thousands of windows, each far out in its tail, where a few rows are nothing like normal. So a
    window raises an alarm only if both groups expect at least 5 events."""
    return np.where(expected_events >= MIN_EVENTS, excess, 0.0)


def overdispersion(seen: Array, expected: Array) -> Array:
    """Repeated people and day effects make a monitor's gaps vary more than sampling does. Its variances are scaled
    by that ratio, and never down."""
    return np.maximum(divide(seen, expected, 1.0), 1)


def uncertain_dispersion(ratio: Array, differences: Array) -> Array:
    """An alarm's windows are far out in their tails, where an overdispersion that is a little too low matters much.
    So it is enlarged by up to a half, until there are many differences to estimate it from."""
    return np.asarray(ratio + np.minimum((ratio - 1) * 150 / np.maximum(differences, 1), ratio / 2))


def placement_variance(one_row: Array) -> Array:
    """A small group that happens to be ranked perfectly shows no variance. So, as in Wilson's interval, an AUC's grows
    towards 1/2 with θ(1 − θ), at the rate that gives Mann and Whitney's (1/m + 1/n)/12 there."""
    return one_row / 3


def segment_freedom(rows: Array, one_row: Array) -> Array:
    """√(n(n − 1)) for n: residuals within a segment are too small, since its own rates were fitted to it."""
    fewer: Array = np.sqrt(rows * np.maximum(rows - one_row, 0))
    return fewer


def noisy_stratum_size(rows: Array, variance: Array) -> Array:
    """Noise can put a small stratum's size near 0, and dividing by that would let it outweigh all the others. So the
    size is kept above five times its own noise."""
    return np.asarray(np.sqrt(rows**2 + 25 * variance))


def noisy_stratum_shift(rows: Array, size: Array, noise: Array) -> Array:
    """A stratum's size shares its noise with the counts that it divides, and that bias adds up over many strata.
    Adding this to each count undoes it to second order (Stein's lemma)."""
    return np.asarray(noise * divide(rows, size**2, 0.0))


def unseen_disagreement(z: float | Array, one_event: Array) -> Array:
    """Two models that agree on all of a small group may still differ on others like them. So their difference gets the
    variance of z²/2 more disagreements, which at 95% is near Bonett and Price's two."""
    return np.asarray(z * z / 2 * one_event)


def residual_freedom(leverage: Array, left: Array, fitted: int) -> Array:
    """The factor on a regression's squared residuals: for the fixed effects' `leverage`, and for the other things
    that were `fitted`, out of the degrees of freedom that the strata have `left`."""
    return np.asarray(reciprocal(1 - leverage, 1.0) * left / np.maximum(left - fitted, 1e-9))


def pooled_residual_floor(shortfall: Array, events: Array) -> Array:
    """A group with hardly an event, or hardly a non-event, has tiny residuals and so a tiny variance. Until it has 30,
    it gets at least the variance that everyone's residuals would give it."""
    return np.where(events < MIN_ROWS, shortfall.clip(0), 0.0)


def cautious_spread(among_answers: Array, among_everyone: Array, answers: Array) -> Array:
    """A few answers can miss a whole range of the proxy, and a line through them goes wild there. So some answers'
    worth of everyone's spread is added, as a ridge."""
    spread: Array = among_answers + among_everyone * MIN_EVENTS / answers
    return spread


def trust_in_fit(explained: Array, by_chance: Array) -> Array:
    """A fit to a useless proxy only adds noise, so it is shrunk by the part of it that chance explains."""
    return (1 - divide(by_chance, explained, 1.0)).clip(0)


def left_out_residuals(residuals: Array, leverage: Array) -> Array:
    """A fit to few answers comes too close to them. Each one's residual is taken as if it had been left out."""
    larger: Array = residuals / np.maximum(1 - leverage, 0.1)[..., None]
    return larger


def steady_inverse(second_order: Array) -> Array:
    """Where a proxy hardly tells the groups apart, inverting it has heavy-tailed errors that no variance describes.
    That shows as a second-order variance that is no longer small beside the first-order one."""
    return second_order < _LARGEST_SECOND_ORDER


def possible_rate(rate: Array, variance: Array) -> Array:
    """A rate far outside [0, 1] refutes what was assumed of nonresponse. Clipped, it would look exactly known."""
    possible: Array = (rate - rate.clip(0, 1)) ** 2 <= 9 * variance
    return possible


def with_uniform_part(ideal: Array, uniform: float) -> Array:
    """A plan made from a wrong proxy would ask almost nobody where it matters, so part is spread evenly."""
    return (1 - UNIFORM_PART) * ideal + UNIFORM_PART * uniform


def small_pilot(variance_rows: float | Array) -> bool | Array:
    """A pilot whose variance rests on so few rows has probably missed larger values, so it bounds nothing."""
    return variance_rows < MIN_PILOT_ROWS


def uncertain_pilot_size(size: Array, standard_error: Array) -> Array:
    """Costs divide by a group's recovered size, so they are rough unless that is well clear of 0."""
    return np.asarray(size < 3 * standard_error)


def inverse_square_limits(estimate: Array, margin: Array) -> tuple[Array, Array]:
    """In a randomized pilot, σ̃² goes as 1/w² for a mass w whose error is normal. So its limits follow from w's, and
    there is no upper one if w may be 0."""
    return estimate / (1 + margin / 2) ** 2, divide(estimate, np.maximum(1 - margin / 2, 0) ** 2, np.inf)


def second_order_limits(first_order: Array, at_share_limits: Array) -> Array:
    """ψ and the ARE peak at equal shares, where the delta method sees no error. So their intervals also span their
    values at each share's own limits."""
    return np.concatenate([first_order, at_share_limits])


def overlapping_deviation(fair: Array, unfair: Array, combined: Array) -> Array:
    """Against everyone, the audit's interval spans estimate ± z·SE, and combines two rates with the correlation that
    they have when they differ. A plan must clear the widest of those."""
    widest: Array = np.maximum(fair, np.maximum(unfair, combined))
    return widest


def deviation_at_limits(at_truth: Array, at_limits: Array) -> Array:
    """A rate's interval is as wide as the variance at its limit makes it, which for a low rate is far more than at
    the truth. A plan for a verdict takes the larger."""
    return np.maximum(at_truth, at_limits)


def lucky_event_allowance(expected_events: Array) -> Array:
    """Where `poisson_limit` discounts a few events, a plan asks for up to one more. It fades out, so that power
    never falls as the rows grow."""
    allowance: Array = (2 - expected_events / HARDLY_AN_EVENT).clip(0, 1)
    return allowance


def share_lost_in_noise(z: float, rows: float | Array, relative_variance: Array) -> Array:
    """The chance that an audit can't tell a group's denominator from 0, and so can't tell its rate at all."""
    chance: Array = ndtr(z - np.sqrt(rows / relative_variance))
    return chance
