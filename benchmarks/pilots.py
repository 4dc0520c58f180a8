"""Costs and plans from pilots: their variances, intervals and assured sizes, against the people they were drawn from.

Arguments choose among `PARTS`. `coverage` and `assurance` need PUBLIC_DATA, the folder of Adult, COMPAS and Law School.
"""

import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from privacy_cost.core import RandomizedResponse
from privacy_cost.operations.dispatch import respond
from privacy_cost.operations.limits import Limits

from .report import show

FIGURES = ("psi", "sigma2", "sigma2_private", "are")


class People(NamedTuple):
    """A row for each person: their group's position, and the metric's numerator and denominator."""

    group: np.ndarray
    g: np.ndarray
    h: np.ndarray

    @property
    def names(self):
        return [f"g{index}" for index in range(self.group.max() + 1)]

    def rows(self, chosen):
        return People(self.group[chosen], self.g[chosen], self.h[chosen])

    def drawn(self, rng, count):
        return self.rows(rng.integers(len(self.group), size=count))


def answer(route, **request):
    return json.loads(respond(route, json.dumps(request).encode(), Limits()).body)


def moments(people, names, keyed_by="true_group"):
    """A name of None stands for the people with no report."""
    powers = ("g", "h", "gg", "gh", "hh", "gggg", "gggh", "gghh", "ghhh", "hhhh")
    sums = {"count": np.bincount(people.group, minlength=len(names)).tolist()}
    for power in powers:
        terms = people.g ** power.count("g") * people.h ** power.count("h")
        sums[f"sum_{power}"] = np.bincount(people.group, terms, len(names)).tolist()
    groups = [{"name": name} | {field: sums[field][at] for field in sums} for at, name in enumerate(names)]
    return {"type": "moments", "keyed_by": keyed_by, "groups": groups}


def setting(people, epsilon):
    return {"mechanism": {"type": "randomized_response", "epsilon": epsilon, "groups": people.names}, "reference": "g0"}


def pilot(rng, people, rows, epsilon=None, response_rate=1.0):
    """With `epsilon`, the pilot's own groups are randomized."""
    drawn = people.drawn(rng, rows)
    names = people.names
    if epsilon is None:
        return moments(drawn, names)
    reports = RandomizedResponse(epsilon, len(names)).sample(drawn.group, rng.random)
    reports[rng.random(rows) > response_rate] = len(names)
    return moments(drawn._replace(group=reports), [*names, None], "reported_group")


def coverage(rng, people, rows, draws, epsilon=2.0, randomized=False, response_rate=1.0):
    """For each figure, the share of its intervals that hold the truth; and the share of pilots that get limits."""
    request = setting(people, epsilon)
    planned = {"response_rates": dict.fromkeys(people.names, response_rate)} if response_rate < 1 else {}
    truth = answer("cost", **request, **planned, population=moments(people, people.names))
    pilots = [pilot(rng, people, rows, epsilon if randomized else None, response_rate) for _ in range(draws)]
    scenarios = [request | ({} if randomized else planned) | {"population": population} for population in pilots]
    results = [item["result"] for item in answer("cost_batch", scenarios=scenarios)["results"]]
    limited = [result["intervals"] for result in results if result and result["intervals"]["are"]["low"] is not None]

    def covered(figure):
        limits = [(intervals[figure]["low"], intervals[figure]["high"] or np.inf) for intervals in limited]
        return np.mean([low <= truth[figure] <= high for low, high in limits])

    figures = [figure for figure in FIGURES if limited and truth[figure] is not None]
    return {figure: covered(figure) for figure in figures}, len(limited) / draws


def assurance(rng, people, rows, draws, epsilon=2.0, randomized=False, **goal):
    """The share of pilots whose assured size is enough, and its median over the plain size."""
    request = setting(people, epsilon) | goal
    needed = answer("plan_sample_size", **request, population=moments(people, people.names))["sample_size"]
    pilots = (pilot(rng, people, rows, epsilon if randomized else None) for _ in range(draws))
    plans = [answer("plan_sample_size", **request, population=population) for population in pilots]
    sizes = np.array(
        [[plan["assured_sample_size"] or np.inf, plan["sample_size"]] for plan in plans if "summary" in plan]
    )
    return np.mean(sizes[:, 0] >= needed), np.median(sizes[:, 0] / sizes[:, 1])


def made_up(rng, shares, means, spreads=None, size=200_000, weight_spread=0.0):
    """0/1 outcomes or, with `spreads`, skewed real values; and perhaps lognormal sample weights."""
    group = np.repeat(np.arange(len(shares)), np.round(np.multiply(shares, size)).astype(int))
    mean = np.array(means)[group]
    if spreads is None:
        values = 1.0 * (rng.random(len(group)) < mean)
    else:
        values = mean + np.array(spreads)[group] * (rng.gamma(4, size=len(group)) - 4) / 2
    weights = rng.lognormal(0, weight_spread, len(group))
    return People(group, weights * values, weights)


def made_fair(rng, people):
    """0/1 outcomes are dealt out again over everyone, and real values are shifted to each group's having one mean."""
    values = people.g / people.h
    if np.isin(values, (0, 1)).all():
        return people._replace(g=people.h * rng.permutation(values))
    means = np.bincount(people.group, people.g) / np.bincount(people.group, people.h)
    return people._replace(g=people.g - people.h * means[people.group])


def simulated_variance(rng, people, epsilon, rows, draws):
    """n times the mean variance of the corrected gaps, computed from scratch by inverting the mechanism's matrix."""
    size = len(people.names)
    keep = 1 / (1 + (size - 1) * np.exp(-epsilon))
    weights = np.linalg.inv(np.where(np.eye(size), keep, (1 - keep) / (size - 1)))
    gaps = []
    for _ in range(draws):
        drawn = people.drawn(rng, rows)
        reports = (drawn.group + (rng.random(rows) > keep) * rng.integers(1, size, rows)) % size
        rates = (np.bincount(reports, drawn.g) @ weights) / (np.bincount(reports, drawn.h) @ weights)
        gaps.append(rates[1:] - rates[0])
    return rows * np.var(gaps, axis=0).mean()


def variance_ratios(rng, people, epsilon, rows, draws):
    """Each variance that `cost` claims, over the simulated one."""
    cost = answer("cost", **setting(people, epsilon), population=moments(people, people.names))
    ratios = {}
    for model, figures, truth in (("fair", cost, made_fair(rng, people)), ("audited", cost["audited"], people)):
        for field, noise in (("sigma2", np.inf), ("sigma2_private", epsilon)):
            ratios[f"{model} {field}"] = figures[field] / simulated_variance(rng, truth, noise, rows, draws)
    return ratios


def unfair_people(rng):
    two, four = (0.85, 0.15), (0.45, 0.3, 0.15, 0.1)
    return {
        "0/1, 2 groups": made_up(rng, two, (0.4, 0.05)),
        "0/1, 4 groups": made_up(rng, four, (0.5, 0.3, 0.1, 0.7)),
        "real, 2 groups": made_up(rng, two, (0, 3), (1, 2)),
        "real, 4 groups": made_up(rng, four, (0, 3, -2, 1), (1, 2, 0.5, 1)),
        "real, weighted": made_up(rng, two, (0, 3), (1, 2), weight_spread=0.5),
    }


def public_people(rng):
    folder = Path(os.environ["PUBLIC_DATA"])
    adult = pd.read_csv(folder / "adult.data", header=None, skipinitialspace=True)
    compas = pd.read_csv(folder / "compas.csv")
    law = pd.read_csv(folder / "law_school.csv")

    def people(groups, values, weights=1.0):
        order = groups.value_counts().index
        h = np.broadcast_to(np.asarray(weights, float), len(groups))
        return People(order.get_indexer(groups), h * np.asarray(values, float), h)

    def false_positives(races):
        rows = compas[compas.race.isin(races)]
        return people(rows.race, rows.decile_score >= 5, rows.two_year_recid == 0)

    def at_equal_shares(unequal):
        members = [np.flatnonzero(unequal.group == group) for group in range(len(unequal.names))]
        return unequal.rows(np.concatenate([rng.permutation(rows)[: len(members[-1])] for rows in members]))

    income = people(adult[9], adult[14] == ">50K")
    hours = people(adult[9], adult[12])
    return {
        "Adult, income by sex": income,
        "  at equal shares": at_equal_shares(income),
        "  with its sample weights": people(adult[9], adult[14] == ">50K", adult[2]),
        "Adult, hours by sex": hours,
        "  hours, at equal shares": at_equal_shares(hours),
        "  hours, with its sample weights": people(adult[9], adult[12], adult[2]),
        "COMPAS, false positives, 2 races": false_positives(["African-American", "Caucasian"]),
        "COMPAS, false positives, 3 races": false_positives(["African-American", "Caucasian", "Hispanic"]),
        "Law School, bar passage by race": people(law.race, law.pass_bar),
        "Law School, LSAT by race": people(law.race, law.lsat),
        "Adult, capital gain by sex": people(adult[9], adult[10]),
    }


def variances(rng):
    for name, people in unfair_people(rng).items():
        ratios = variance_ratios(rng, people, epsilon=3, rows=5000, draws=40_000)
        worst = max(abs(ratio - 1) for ratio in ratios.values())
        show(
            f"{name}: largest error",
            worst,
            str({key: round(float(one), 3) for key, one in ratios.items()}),
            at_most=0.03,
        )


def coverages(rng):
    kinds = {"true": {}, "randomized": {"randomized": True}, "70% answer": {"randomized": True, "response_rate": 0.7}}
    for name, people in public_people(rng).items():
        for rows, kind in ((200, "true"), *((1000, kind) for kind in kinds), (5000, "true")):
            covered, limited = coverage(rng, people, rows, 2000, **kinds[kind])
            detail = f"{limited:.1%} get limits; " + ", ".join(f"{key} {one:.1%}" for key, one in covered.items())
            target = {"at_least": 0.92} if rows >= 1000 and limited > 0.5 else {}
            show(f"{name}, {rows} rows, {kind}", min(covered.values(), default=np.nan), detail, **target)


def assurances(rng):
    for name, people in list(public_people(rng).items())[:-1]:
        gap = {"gap": 0.02 if np.isin(people.g / np.maximum(people.h, 1e-9), (0, 1)).all() else 0.5}
        cases = [(1000, False, gap), (1000, True, gap)]
        if "income" in name or "3 races" in name:
            cases += [(200, False, gap), (1000, False, {"objective": "verdict", "min_ratio": 0.8})]
        for rows, randomized, goal in cases:
            enough, factor = assurance(rng, people, rows, 600, randomized=randomized, **goal)
            label = f"{name}, {rows} rows{', randomized' if randomized else ''}, {next(iter(goal))}"
            show(label, enough, f"{factor:.2f} times the plain size", at_least=0.75, at_most=0.9)


PARTS = {"variances": variances, "coverage": coverages, "assurance": assurances}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part](np.random.default_rng(0))
