"""Merged and excluded groups."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import studies
from privacy_cost.core import Population, Product, RandomizedResponse, SubsetSelection, design
from privacy_cost.core.auditing.audit import Audit
from privacy_cost.core.inference.contrast import Contrast
from privacy_cost.core.inference.level import Level
from privacy_cost.core.sources.merging import merged, new_names
from privacy_cost.core.sources.weighted import weigh
from tests.operations.hiring import TABLE, column, plain
from tests.support import (
    ask,
    events,
    randomized,
)

SHARES, TRUE = np.array([0.3, 0.25, 0.2, 0.1, 0.1, 0.05]), np.array([0.45, 0.35, 0.3, 0.2, 0.5, 0.25])


NAMES = [f"{race} × {sex}" for race in "xyz" for sex in "fm"]


@pytest.mark.parametrize("kind", ["randomized", "subsets", "product", "design"])
@pytest.mark.parametrize("how", [([1], None), ([0], None), (None, {"small": NAMES[3:]})])
def test_merged_groups_and_single_attributes_cover(rng, kind, how):
    mechanism = {
        "randomized": lambda: RandomizedResponse(2, 6),
        "subsets": lambda: SubsetSelection(2, 6, 2),
        "product": lambda: Product([RandomizedResponse(2, 3), RandomizedResponse(1, 2)]),
        "design": lambda: design(Population(SHARES, 1), 1.5).mechanism,
    }[kind]()
    patterns = (
        np.array([np.isin(range(6), pair) for pair in itertools.combinations(range(6), 2)])
        if kind == "subsets"
        else None
    )
    matrix = mechanism.square_matrix() if kind == "randomized" else getattr(mechanism, "matrix", None)
    if kind == "subsets":
        matrix = np.where(patterns.T, np.exp(2), 1) / (5 * np.exp(2) + 10)
    answering = np.array([0.9, 0.5, 0.8, 0.6, 1, 0.7])
    reported, _ = studies.draw(rng, 10_000, SHARES, studies.coin(TRUE), matrix, 3000, answering[:, None])
    names = new_names(NAMES, *how)
    weighted = merged(
        replace(
            weigh(mechanism, NAMES, [*map(str, range(matrix.shape[1]))], reported, patterns), response_rates=answering
        ),
        names,
    )
    found = Audit(weighted, Contrast("highest", np.ones(len(weighted.groups), bool)), Level(), np.zeros(1, bool))
    member = np.equal.outer(weighted.groups, names) * SHARES
    truth = member @ TRUE / member.sum(axis=1)
    for interval, true in (
        (found.rates, truth),
        (found.ratios, truth / truth.max()),
        (found.shares, member.sum(axis=1)),
    ):
        assert studies.covers(interval, true).mean(axis=0).min() >= 0.935


def test_without_noise_merging_is_adding_rows():
    whole = plain({"a": TABLE["a"], "b": TABLE["b"], "rest": (1609, 4010)}, max_gap=0.1)
    combined = plain(combine={"rest": ["c", "tiny"]}, max_gap=0.1)
    for part in ("rates", "gaps"):
        assert combined[part] == [pytest.approx(row) for row in whole[part]]
    assert combined["equality_test"] == pytest.approx(whole["equality_test"])


def test_a_tiny_group_is_shown_and_not_judged_and_the_summary_says_what_that_changed():
    table = {"a": (4000, 9000), "b": (1800, 4000), "tiny": (4, 10)}
    assert plain(table, max_gap=0.05)["verdict"] == "inconclusive"
    for how in ({"exclude": ["tiny"]}, {"exclude_below": 0.02}):
        answer = plain(table, max_gap=0.05, **how)
        assert (answer["verdict"], column(answer["rates"], "excluded")) == ("pass", [False, False, True])
        assert "leaves out 'tiny'; with every group, the verdict would be inconclusive" in answer["summary"]
        assert answer["equality_test"] == pytest.approx(plain({"a": table["a"], "b": table["b"]})["equality_test"])


def test_under_noise_a_group_is_below_only_if_its_interval_is():
    def tiny(scale):
        table = {"a": (1200 * scale, 4204 * scale), "b": (1100 * scale, 3640 * scale), "c": (640 * scale, 2156 * scale)}
        return ask("audit", mechanism=randomized(1, list("abc")), population=events(table), exclude_below=0.02)[
            "rates"
        ][2]

    assert tiny(1)["share"] < 0.02 < tiny(1)["share_high"]
    assert (tiny(1)["excluded"], tiny(100)["excluded"]) == (False, True)
