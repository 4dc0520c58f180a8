"""Which pairs are judged, and the interval that is quoted."""

import numpy as np
import pytest

from tests.operations.passing import audit
from tests.support import NONE, ask, events, refusal


def test_one_ratio_has_one_interval_at_each_level_and_the_sentence_agrees(rng):
    sizes = np.array([5000, 1500, 1800, 900, 120, 60])
    tables = [
        zip("abcdef", zip(rng.binomial(sizes, rng.uniform(0.3, 0.45, 6)), sizes, strict=True), strict=True)
        for _ in range(120)
    ]
    scenarios = [
        {"mechanism": NONE, "population": events(dict(table)), "compare_to": "highest", "min_ratio": 0.8}
        for table in tables
    ]
    answers, same_level = [one["result"] for one in ask("audit_batch", scenarios=scenarios)["results"]], 0
    for answer in answers:
        deciding = answer["deciding"]
        (row,) = (gap for gap in answer["gaps"] if gap["group"] == deciding["groups"][0])
        if deciding["confidence"] == 0.95 and deciding["ratio"] == pytest.approx(row["ratio"]):
            assert (deciding["ratio_low"], deciding["ratio_high"]) == (row["ratio_low"], row["ratio_high"])
            same_level += 1
        if answer["verdict"] == "inconclusive" and not deciding["ratio_low"] < 0.8 < deciding["ratio_high"]:
            assert "That interval is" in answer["summary"]
    assert same_level > 20


def test_only_reference_judges_no_other_pair():
    population = events({"a": (50000, 100_000), "b": (46000, 100_000), "c": (54000, 100_000)})
    assert audit(population, max_gap=0.05, reference="a")["verdict"] == "fail"
    assert audit(population, max_gap=0.05, reference="a", only_reference=True)["verdict"] == "pass"
    for fields in ({"compare_to": "highest"}, {"reference": "a", "exclude": ["a"]}):
        assert (
            refusal("audit", mechanism=NONE, population=population, only_reference=True, **fields)["pointer"]
            == "/only_reference"
        )
