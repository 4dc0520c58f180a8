"""Each group against the highest rate."""

import numpy as np
import pytest
import scipy.stats

from benchmarks import studies
from tests.operations.hiring import TABLE, column, plain


def test_impact_ratios_are_those_of_a_hand_calculation():
    answer = plain(TABLE | {None: (20, 70)}, compare_to="highest", exclude_below=0.02, min_ratio=0.8)
    assert column(answer["gaps"], "ratio") == pytest.approx([4 / 9 / 0.6, 1, 0.4 / 0.6, 0.9 / 0.6])
    assert column(answer["gaps"], "verdict") == ["fail", "pass", "fail", None]
    assert [(row["events"], row["count"]) for row in answer["rates"]] == list(TABLE.values())
    assert (answer["reference"], answer["unknown_count"], answer["provenance"]["excluded"]) == ("b", 70, ["tiny"])
    wilson = scipy.stats.binomtest(9000, 17_010).proportion_ci(method="wilson")
    assert (answer["rates"][0]["share_low"], answer["rates"][0]["share_high"]) == pytest.approx(wilson)


@pytest.mark.parametrize("true", [(0.4, 0.3), (0.4, 0.4), (0.4,) * 6, (0.4, 0.4, 0.4, 0.3, 0.2, 0.39)])
@pytest.mark.parametrize("epsilon", [1, np.inf])
def test_impact_ratios_cover_when_groups_tie_for_highest(rng, true, epsilon):
    assert studies.impact_ratio_coverage(rng, 20_000, np.ones(len(true)) / len(true), true, epsilon, 3000) >= 0.935


def test_against_a_highest_rate_of_zero_there_is_no_ratio():
    assert column(plain({"a": (0, 500), "b": (0, 400)}, compare_to="highest")["gaps"], "ratio") == [None, None]
    assert column(plain({"a": (50, 500), "b": (0, 400)}, compare_to="highest")["gaps"], "ratio") == [1, 0]
