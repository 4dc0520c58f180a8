"""What adjusting and merging can hide."""

import numpy as np
import pytest

from benchmarks import departure_studies as studies
from tests.operations.passing import audit, keyed
from tests.support import events, warning_codes


def test_segments_that_fail_withhold_an_adjusted_pass():
    parts = {"North": {"w": (3200, 4000), "b": (1200, 2000)}, "South": {"w": (2000, 4000), "b": (1400, 2000)}}
    answer = audit(keyed("segment", parts), segments="adjust", max_gap=0.05)
    assert (answer["verdict"], answer["compared_share"]) == ("inconclusive", 1)
    assert "segment_fails" in warning_codes(answer)
    assert "'North', 'South' fails when judged alone" in answer["summary"]


@pytest.mark.parametrize(("hits", "warned"), [((600, 1400), True), ((1000, 1000), False)])
def test_a_member_that_fails_withholds_a_merged_pass(hits, warned):
    population = events({"a": (5000, 10000), "b": (hits[0], 2000), "c": (hits[1], 2000)}, "true_group")
    answer = audit(population, combine={"rest": ["b", "c"]}, max_gap=0.05)
    assert (answer["verdict"], "member_fails" in warning_codes(answer)) == (
        "inconclusive" if warned else "pass",
        warned,
    )


def test_an_adjusted_salary_gap_is_as_narrow_as_a_regressions(rng):
    sizes = {("analyst", "f"): 60, ("analyst", "m"): 40, ("lead", "f"): 30, ("lead", "m"): 60}
    sizes |= {("nurse", "f"): 700, ("driver", "m"): 600}
    pay = {"analyst": 60e3, "lead": 120e3, "nurse": 50e3, "driver": 45e3}
    salaries = {cell: rng.normal(pay[cell[0]], 5000, size) for cell, size in sizes.items()}
    rows = [
        studies.sums(one, np.ones(len(one))) | {"segment": job, "name": sex} for (job, sex), one in salaries.items()
    ]
    population = {"type": "moments", "keyed_by": "true_group", "nonnegative": True, "groups": rows}
    answer = audit(population, segments="adjust", reference="m", min_ratio=0.95)

    design = np.array(
        [[sex == "f", *(job == one for one in pay)] for (job, sex), size in sizes.items() for _ in range(size)], float
    )
    values, inverse = np.concatenate([*salaries.values()]), np.linalg.pinv(design)
    error = np.linalg.norm(inverse[0] * (values - design @ inverse @ values))
    (gap,) = answer["adjusted_gaps"]
    assert gap["estimate"] == pytest.approx(inverse[0] @ values)
    assert gap["high"] - gap["low"] == pytest.approx(2 * 1.96 * error, rel=0.05)
    assert answer["compared_share"] == pytest.approx(190 / 1490)
    assert "little_overlap" in warning_codes(answer)
