"""Simulated studies with a proxy for everyone and answers from some."""

import csv
from dataclasses import dataclass

import numpy as np

from privacy_cost.core import RandomizedResponse, Reporting, Tally, Tolerance, audit_tally
from privacy_cost.core.data.moments import Moments
from privacy_cost.core.planning.whom_to_ask import Allocation
from privacy_cost.core.sources.proxy import TwoPhase

from .studies import randomized_response_matrix

# After an event and otherwise, for white, Black, Hispanic and other defendants.
SELECTIVE = np.array([[0.45, 0.2, 0.25, 0.3], [0.3, 0.3, 0.35, 0.3], [0.3, 0.3, 0.35, 0.3]])


@dataclass(frozen=True)
class People:
    """`chances` is indexed [outcome, cell, group]. The gap of interest is the second group's minus the first's."""

    groups: list
    proxies: np.ndarray
    chances: np.ndarray

    @property
    def gap(self):
        events, others, _ = self.chances.sum(axis=1)
        return float(np.diff((events / (events + others))[:2])[0])


def from_file(path, outcome):
    """`outcome` gives 0 for a row with an event, 1 for one without, and 2 for one that is not counted."""
    with open(path, encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    groups = [name[2:] for name in rows[0] if name.startswith("p_")]
    proxies, cells = np.unique(
        [[float(row[f"p_{name}"]) for name in groups] for row in rows], axis=0, return_inverse=True
    )
    counts = np.zeros((3, len(proxies), len(groups)))
    for row, cell in zip(rows, cells.ravel(), strict=True):
        counts[outcome(row), cell, groups.index(row["group"])] += int(row["count"])
    return People(groups, proxies, counts / counts.sum())


REAL = {
    "COMPAS, false positive rate": (
        "compas_proxy_counts.csv",
        lambda row: 2 if row["label"] == "1" else int(int(row["score"]) < 5),
    ),
    "COMPAS, score ≥ 10": ("compas_proxy_counts.csv", lambda row: int(int(row["score"]) < 10)),
    "Warfarin": ("warfarin_proxy_counts.csv", lambda row: 1 - int(row["prediction"])),
}


def synthetic(strength, shares=(0.6, 0.25, 0.15), rates=(0.3, 0.2, 0.35), calibrated=True):
    """A signal names the true group with chance `strength`, and is otherwise one of twelve values at random."""
    size, shares, rates = len(shares), np.array(shares), np.array(rates)
    joint = (strength * np.tile(np.eye(size), (4, 1)) / 4 + (1 - strength) / (4 * size)) * shares
    proxies = joint / joint.sum(axis=1, keepdims=True)
    if not calibrated:
        proxies = proxies**2 * np.random.default_rng(1).uniform(0.2, 3, proxies.shape) + 1e-3
        proxies /= proxies.sum(axis=1, keepdims=True)
    return People([f"g{at}" for at in range(size)], proxies, np.array([joint * rates, joint * (1 - rates), 0 * joint]))


def draw(rng, people, rows, answering, epsilon, ask=None):
    """A tally. `answering` is by [outcome, group], and `ask` by [outcome, cell]."""
    answers = (
        people.chances
        * np.broadcast_to(answering, (3, len(people.groups)))[:, None]
        * (1 if ask is None else ask[..., None])
    )
    cells = np.concatenate(
        [
            answers @ randomized_response_matrix(epsilon, len(people.groups)),
            (people.chances - answers).sum(-1, keepdims=True),
        ],
        -1,
    )
    counts = rng.multinomial(rows, cells.ravel().clip(0) / cells.sum()).reshape(cells.shape)
    outcome, cell, report = np.nonzero(counts)
    names, proxies, count = (
        [*people.groups, None],
        list(map(tuple, people.proxies.tolist())),
        counts[outcome, cell, report],
    )
    keys = {"report": [names[at] for at in report], "proxy": [proxies[at] for at in cell]}
    keys |= {} if ask is None else {"ask_chance": ask[outcome, cell].tolist()}
    return Tally(keys, {None: Moments.from_counts(count * (outcome == 0), count * (outcome < 2), count)})


def gaps(rng, people, rows, answering, epsilon, assumption, draws, ask=None):
    """For each draw: the gap, its limits, and whether it passes a tolerance a hair below the truth."""
    mechanism, results = RandomizedResponse(epsilon, len(people.groups)), []
    source = Reporting(mechanism, people.groups)
    if assumption is not None:
        source = TwoPhase(mechanism, people.groups, proxy_groups=people.groups, answering=assumption)
    for _ in range(draws):
        found = audit_tally(draw(rng, people, rows, answering, epsilon, ask), source, reference=people.groups[0]).first
        passed = found.gap_verdicts(Tolerance(max_gap=0.999 * abs(people.gap)))[0] == "pass"
        results.append((found.gaps.estimate.filled(np.nan)[0], found.gaps.low[0], found.gaps.high[0], passed))
    return np.array(results).T


def coverage(people, results):
    return ((results[1] <= people.gap) & (people.gap <= results[2])).mean()


def gain(rng, people, epsilon, draws, rows=400_000, budget=4000):
    """Over uniform sampling with no proxy, in the mean variance of all gaps: as measured, and as the plan says."""
    mechanism = RandomizedResponse(epsilon, len(people.groups))
    plan = Allocation(mechanism, rows * people.chances.sum(axis=-1), people.proxies)

    def variance(source, answering, ask):
        tallies = (draw(rng, people, rows, answering, epsilon, ask) for _ in range(draws))
        found = (audit_tally(tally, source, reference=people.groups[0]).first for tally in tallies)
        return np.var([one.gaps.estimate.data for one in found], axis=0).sum()

    uniform = variance(Reporting(mechanism, people.groups), budget / rows, None)
    source = TwoPhase(mechanism, people.groups, proxy_groups=people.groups, answering="at_random")
    return uniform / variance(source, 1, plan.ask_chances(budget)), plan.gain_over_uniform(budget)
