"""Plans for a 0/1 metric whose rows do not count alike, against the delta method's closed form."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import privacy_cost

# The events and then the others of one group, with the variance per row (or person) of its rate.
F1 = {"p": [1] * 4 + [1] * 16 + [0] * 80, "y": [1] * 4 + [0] * 16 + [1] * 16 + [0] * 64}, 0.2 * 0.8 * (2 - 0.2) / 0.4
WEIGHTS = {"p": [1] * 10 + [0] * 90, "w": [3] * 10 + [1] * 90}, (0.1 * 9 * 0.75**2 + 0.9 * 0.25**2) / 1.2**2
PERSONS = {"p": [1, 1, 1, 0, 0, 1, 0, 0] * 25, "i": np.repeat(range(100), 2)}, 0.25 / 2


@pytest.mark.parametrize(
    ("case", "options"), [(F1, {"label": "y", "metric": "f1"}), (WEIGHTS, {"weight": "w"}), (PERSONS, {"person": "i"})]
)
def test_the_sample_size_follows_the_variance_when_weights_go_with_the_outcome(case, options):
    one, variance = pd.DataFrame(case[0]), case[1]
    other = one.assign(i=one.i + 100) if "i" in one else one
    frame = pd.concat([one.assign(g="a"), other.assign(g="b")])
    asked = {"group": "g", "prediction": "p", "keyed_by": "true_group", "mechanism": "none", **options}
    for goal, power in (("gap", 0.8), ("max_gap", 0.9)):  # A pass needs both ends of the interval inside.
        expected = (norm.ppf(0.975) + norm.ppf(power)) ** 2 * 4 * variance / 0.005**2
        plan = privacy_cost.plan_sample_size(frame, **asked, **{goal: 0.005})
        assert plan.sample_size == pytest.approx(expected, rel=0.02)
