"""Adjusted gaps of decisions with sharp cut-offs, on the public tables.

python -m benchmarks.cutoffs [SAMPLES]
"""

import os
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

import privacy_cost

SOURCES = ("true groups", "ε = 2", "a proxy")


class Rule(NamedTuple):
    table: str
    chance: Callable[[pd.DataFrame], Any]
    """Of a yes, from the controls `x` and `z` and from `minority`."""
    tolerance: float
    rows: int = 10_000


def _lowest_quarter(people: pd.DataFrame) -> Any:
    return people.minority & (people.x <= people.x[people.minority].quantile(0.25))


RULES = {
    "Blind: lsat + 10·ugpa ≥ 69": Rule("law", lambda people: people.x + 10 * people.z >= 69, 0.02),
    "Blind: lsat ≥ 40 or ugpa ≥ 3.6": Rule("law", lambda people: (people.x >= 40) | (people.z >= 3.6), 0.02),
    "Blind: age ≥ 30 and hours ≥ 40": Rule("adult", lambda people: (people.x >= 30) & (people.z >= 40), 0.02),
    "Blind: a logistic rule": Rule("law", lambda people: expit((people.x + 10 * people.z - 69) / 3), 0.04),
    "Unfair: a higher cut-off": Rule(
        "law", lambda people: people.x + 10 * people.z >= 69 + 1.5 * people.minority, 0.04
    ),
    "Unfair: −22 points for the lowest quarter": Rule(
        "law",
        lambda people: 0.3 + 0.6 * expit((people.x + 10 * people.z - 66) / 5) - 0.22 * _lowest_quarter(people),
        0.05,
        20_000,
    ),
}


def public_people(table: str, folder: Path) -> pd.DataFrame:
    if table == "law":
        law = pd.read_csv(folder / "law_school.csv")
        return pd.DataFrame({"x": law.lsat, "z": law.ugpa, "minority": law.race != "White"})
    adult = pd.read_csv(folder / "adult.data", header=None, skipinitialspace=True)
    return pd.DataFrame({"x": adult[0], "z": adult[12], "minority": adult[9] == "Female"})


def audit(rng: Generator, people: pd.DataFrame, rule: Rule, source: str) -> Any:
    sample = people.sample(rule.rows, replace=True, random_state=rng).reset_index(drop=True)
    table = sample[["x", "z"]].assign(yes=rng.random(rule.rows) < rule.chance(sample))
    report = sample.minority
    options: dict[str, Any] = {"keyed_by": "true_group"}
    if source == "ε = 2":
        report = report ^ (rng.random(rule.rows) < expit(-2))
        options = {"epsilon": 2, "domain": ["a", "b"]}
    table["group"] = np.where(report, "b", "a")
    if source == "a proxy":
        chance = expit(3 * sample.minority - 3 + rng.normal(0, 1.5, rule.rows))
        table = table.assign(p_a=1 - chance, p_b=chance, group=table.group.where(rng.random(rule.rows) < 0.3))
        options = {"mechanism": "none", "proxy": {"a": "p_a", "b": "p_b"}, "answering": "at_random"}
    with warnings.catch_warnings(action="ignore"):
        return privacy_cost.audit(
            table, group="group", prediction="yes", control=["x", "z"], reference="a", max_gap=rule.tolerance, **options
        )


def true_gap(people: pd.DataFrame, rule: Rule) -> float:
    """What the minority loses by being that."""
    if not people.minority.any() or rule.chance(people).equals(rule.chance(people.assign(minority=False))):
        return 0.0
    lost = 1.0 * rule.chance(people) - 1.0 * rule.chance(people.assign(minority=False))
    return float(lost[people.minority].mean())


def main(samples: int) -> None:
    rng = np.random.default_rng(0)
    print("| Decision | True gap | Tolerance | " + " | ".join(SOURCES) + " |\n" + "| --- " * 6 + "|")
    for name, rule in RULES.items():
        people = public_people(rule.table, Path(os.environ["PUBLIC_DATA"]))
        cells = []
        for source in SOURCES:
            answers = [audit(rng, people, rule, source) for _ in range(samples)]
            gap = 100 * np.mean([answer.adjusted_gaps[0].estimate for answer in answers])
            passes, fails = (np.mean([answer.verdict == verdict for answer in answers]) for verdict in ("pass", "fail"))
            cells.append(f"{gap:z.1f}; {passes:.0%} pass, {fails:.0%} fail")
        print(
            f"| {name} | {100 * true_gap(people, rule):.1f} | {100 * rule.tolerance:g} | {' | '.join(cells)} |",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
