"""Gaps within bands of a score."""

from benchmarks import departure_studies as studies
from tests.support import ask


def test_a_calibrated_score_shows_no_gap_though_the_groups_scores_differ(rng):
    request = studies.calibrated_score(rng, 2_000_000)
    bands = ask("scores", **request)["calibration"][:4]
    assert all(abs(band["gaps"][0]["estimate"]) < 3.5 * band["gaps"][0]["standard_error"] for band in bands)
    assert all(abs(band["rates"][0]["estimate"] - band["rates"][1]["estimate"]) > 0.02 for band in bands)
