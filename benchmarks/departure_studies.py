"""Requests drawn from populations in which one assumption fails mildly. Each function draws one."""

import numpy as np

from .proxy_studies import People
from .studies import randomized_response_matrix

NONE = {"type": "none"}
GROUPS = ["g0", "g1"]


def _mechanism(epsilon):
    return NONE if epsilon == np.inf else {"type": "randomized_response", "epsilon": epsilon, "groups": GROUPS}


def _counted(events, others, **keys):
    return {"count": int(events + others), "sum_g": int(events), "sum_gg": int(events), **keys}


def _request(rows, epsilon=np.inf, facts=None, **options):
    population = {"type": "moments", "keyed_by": "reported_group", "groups": rows, **(facts or {})}
    return {"mechanism": _mechanism(epsilon), "population": population, **options}


def rates(rng, rows, shares, true_rates, epsilon=np.inf, answering=1.0, misreport=0.0):
    """`answering` is by [group, event or not]."""
    people = np.array(shares)[:, None] * np.transpose([true_rates, 1 - np.array(true_rates)])
    channel = ((1 - misreport) * np.eye(2) + misreport / 2) @ randomized_response_matrix(epsilon, 2)
    chances = np.vstack([channel.T @ (people * answering), (people * (1 - np.array(answering))).sum(axis=0)])
    counts = rng.multinomial(rows, chances.ravel()).reshape(3, 2)
    table = [_counted(*cell, name=name) for name, cell in zip([*GROUPS, None], counts, strict=True) if cell.any()]
    return _request(table, epsilon, min_ratio=0.8)


def nonresponse(rng):
    """A true ratio of 0.75. Selected women answer 8/7 times as often as rejected ones."""
    return rates(rng, 30_000, (0.7, 0.3), (0.4, 0.3), answering=[[0.75, 0.75], [0.8, 0.7]])


def misreporting(rng, share, epsilon):
    """A true ratio of 0.78, for a minority of 5%."""
    return rates(rng, 500_000, (0.95, 0.05), (0.5, 0.39), epsilon, misreport=share)


def sums(g, h):
    products = ("g", "gg", "h", "hh", "gh", "gggg", "gggh", "gghh", "ghhh", "hhhh")
    return {"count": len(g)} | {
        f"sum_{one}": float((g ** one.count("g") * h ** one.count("h")).sum()) for one in products
    }


def _two_groups(draw, max_gap, **facts):
    rows = [sums(*draw(group)) | {"name": name} for group, name in enumerate(GROUPS)]
    return _request(rows, facts={"keyed_by": "true_group", **facts}, max_gap=max_gap)


def loan_profit(rng, gap=0.3):
    """Small gains, and a rare loss that is large. The minority's losses are larger, by just the tolerance."""

    def draw(group):
        size = (2700, 300)[group]
        losses = (rng.random(size) < 0.03) * rng.exponential(6 + group * gap / 0.03, size)
        return rng.normal(1, 0.3, size) - losses, np.ones(size)

    return _two_groups(draw, 0.2999)


def one_refund(rng):
    """Lognormal costs, with one negative value in each group."""

    def draw(group):
        costs = rng.lognormal(-1.125, 1.5, (2700, 300)[group]) * (1 + 0.5 * group)
        return np.append(costs, -0.01), np.ones(len(costs) + 1)

    return _two_groups(draw, 0.49)


def unequal_weights(rng):
    """Loan sizes, or a person's rows. The minority's largest ones are approved less often."""
    largest = 0.02

    def draw(group):
        size = (2700, 300)[group]
        is_large = rng.random(size) < largest
        weights = np.where(is_large, 49.0, 1.0)  # The large ones are half of all the weight.
        return weights * (rng.random(size) < np.where(is_large, 0.95 - 0.3 * group, 0.95)), weights

    return _two_groups(draw, 0.1499, binary=True)


def salaries(rng, size=400):
    """Lognormal pay within four job titles, which is 5% lower for the second group. That is just at the tolerance."""
    rows = []
    for title, (pay, share) in enumerate(zip((40e3, 60e3, 90e3, 150e3), (0.7, 0.5, 0.3, 0.2), strict=True)):
        minority = rng.binomial(size, share)
        for name, people, factor in zip(GROUPS, (size - minority, minority), (1, 0.95), strict=True):
            values = pay * factor * rng.lognormal(0, 0.2, people)
            rows.append(sums(values, np.ones(people)) | {"name": name, "segment": str(title)})
    facts = {"keyed_by": "true_group", "nonnegative": True}
    return _request(rows, facts=facts, segments="adjust", reference="g0", min_ratio=0.9501)


def proxied(rng, people: People, rows, answering, **options):
    """`answering` is by [outcome, cell, group]."""
    answers = people.chances * answering
    proxies, cell_of = np.unique(people.proxies.round(12), axis=0, return_inverse=True)
    chances = np.concatenate([answers, (people.chances - answers).sum(-1, keepdims=True)], -1)
    chances = np.equal.outer(range(len(proxies)), cell_of.ravel()) @ chances
    events, others, uncounted = rng.multinomial(rows, chances.ravel() / chances.sum()).reshape(chances.shape)
    names = [*people.groups, None]
    table = [
        {"name": names[report], "proxy": proxies[cell].tolist(), "tp": int(uncounted[cell, report]), "fn": 0}
        | {"fp": int(events[cell, report]), "tn": int(others[cell, report])}
        for cell, report in zip(*np.nonzero(events + others + uncounted), strict=True)
    ]
    facts = {"type": "confusion_counts", "metric": "false_positive_rate", "proxy_groups": people.groups}
    return _request(table, facts=facts, reference=people.groups[0], **options)


def stream(rng, days, sizes, daily_rates, repeats=1, **options):
    """`sizes` and `daily_rates` are by [day, group]. Each person has `repeats` equal rows."""
    people = rng.poisson(np.broadcast_to(sizes, (days, 2)) / repeats)
    events = rng.binomial(people, np.broadcast_to(daily_rates, (days, 2)))
    return _watched(repeats * events, repeats * (people - events), **options)


def _watched(events, others, **options):
    rows = [
        _counted(events[day, group], others[day, group], name=GROUPS[group], period=day)
        for day, group in np.ndindex(events.shape)
    ]
    return _request(rows, **{"max_gap": 0, "horizon": len(events), **options})


def two_rows_each(rng, days=365):
    return stream(rng, days, (1600, 400), 0.3, repeats=2)


def day_effect(rng, days=365):
    return stream(rng, days, (1600, 400), rng.normal(0.3, 0.02, (days, 2)))


def weekend_mix(rng, days=365):
    weekend = (np.arange(days) % 7 > 4)[:, None]
    return stream(rng, days, np.where(weekend, (1400, 600), (1600, 400)), np.where(weekend, 0.25, 0.3))


def same_people(rng, days=365):
    """A panel in which one person in fifty has a new outcome each day."""
    sizes, events = np.array([1600, 400]), []
    current = rng.binomial(sizes, 0.3)
    for _ in range(days):
        current = current - rng.binomial(current, 0.02 * 0.7) + rng.binomial(sizes - current, 0.02 * 0.3)
        events.append(current)
    return _watched(np.array(events), sizes - np.array(events), same_people=True)


def late_gap(rng, start):
    """A gap of 6 points, at a tolerance of 2."""
    daily = np.where(np.arange(start + 79)[:, None] >= start - 1, (0.312, 0.252), 0.3)
    return stream(rng, start + 79, (1600, 400), daily, max_gap=0.02, horizon=1000)


def calibrated_score(rng, rows=50_000):
    """Perfectly calibrated, with the groups' scores apart."""
    scores = np.linspace(0.0025, 0.9975, 200)
    density = np.array([scores ** (a - 1) * (1 - scores) ** (b - 1) for a, b in ((1.5, 8), (4, 2))])
    people = rng.multinomial(rows, (density / density.sum(axis=1, keepdims=True) / 2).ravel()).reshape(2, -1)
    positives = rng.binomial(people, scores)
    table = [
        {"name": GROUPS[group], "score": scores[at], "positives": int(positives[group, at])}
        | {"negatives": int(people[group, at] - positives[group, at])}
        for group, at in zip(*np.nonzero(people), strict=True)
    ]
    return _request(table, facts={"type": "score_counts"}, bands=[0.2, 0.4, 0.6, 0.8], thresholds=[0.5])


def is_false_pass(answer, code=None, departure=0.0):
    """A pass of an unfair model is false unless its tipping point is at or below the true departure."""
    points = {one["code"]: one["tipping_point"] for one in answer.get("assumptions") or ()}
    return answer["verdict"] == "pass" and (points.get(code) or np.inf) > departure


def covers(answer, gap):
    first = answer["gaps"][0]
    return first["low"] <= gap <= first["high"]


def shows_a_gap(answer):
    """In any band, corrected for their number."""
    p_values = [band["gaps"][0]["p_value"] or 1 for band in answer["calibration"]]
    return min(p_values) < 0.05 / len(p_values)
