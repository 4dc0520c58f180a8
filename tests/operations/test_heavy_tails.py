"""Heavy tails withhold a pass."""

import numpy as np
import pytest

from tests.operations.passing import audit
from tests.support import NONE, refusal, warning_codes


def test_heavy_tails_withhold_a_pass_and_normal_values_do_not(rng):
    def audited(values, keep=lambda field: True):
        rows = [
            {"name": name, "count": len(values)}
            | {f"sum_{'g' * power}": (values**power).sum() for power in range(1, 5)}
            for name in "ab"
        ]
        rows = [{field: row[field] for field in row if keep(field)} for row in rows]
        answer = audit({"type": "moments", "keyed_by": "true_group", "groups": rows}, max_gap=0.5)
        return answer["verdict"], "heavy_tails" in warning_codes(answer)

    normal = rng.normal(5, 1, 3000)
    assert audited(normal) == ("pass", False)
    assert audited(np.append(normal, -40)) == ("inconclusive", True)
    assert audited(normal, lambda field: "ggg" not in field) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("powers", "code"), [({"sum_gggg": 99}, "conflicting_fields"), ({"sum_ggg": 9, "sum_gggg": 1}, "impossible_sums")]
)
def test_fourth_powers_that_are_incomplete_or_impossible_are_refused(powers, code):
    rows = [{"name": name, "count": 10, "sum_g": 5, "sum_gg": 20, **powers} for name in "ab"]
    assert (
        refusal("audit", mechanism=NONE, population={"type": "moments", "keyed_by": "true_group", "groups": rows})[
            "code"
        ]
        == code
    )
