"""Evidence against a verdict withholds it, wherever that verdict is shown."""

import pytest

from benchmarks import trouble as studies
from tests.operations.passing import audit, keyed
from tests.support import NONE, ask, events, moments

OPPOSITE = keyed("segment", {"x": {"F": (600, 2000), "M": (1200, 2000)}, "y": {"F": (1200, 2000), "M": (600, 2000)}})
APART = keyed("segment", {"x": {"F": (500, 1000), "M": (500, 1000)}, "y": {"F": (900, 9000)}, "z": {"M": (80, 9000)}})
ROUNDED = [{"name": name, "count": 600_000, "sum_g": 12_000, "sum_gg": 12_000, "rounding": 3000} for name in "ab"]
CASES = {
    "segment_fails": {"population": OPPOSITE, "segments": "adjust"},
    "little_overlap": {"population": APART, "segments": "adjust"},
    "member_fails": {
        "population": events({"a": (4000, 10_000), "b": (2100, 5000), "c": (60, 400)}),
        "combine": {"d": ["b", "c"]},
    },
    "selective_answering": {"population": events({"a": (4400, 10_000), "b": (2580, 6250), None: (7300, 23_750)})},
    "heavy_tails": {"population": moments([{"name": n, "count": 900, "sum_g": 4500, "sum_gg": 23_400} for n in "ab"])},
    "constant_outcome": {"population": events({"a": (900, 900), "b": (800, 800)})},
    "rounded_rates": {"population": moments(ROUNDED)},
}


def codes(answer):
    return [reason["code"] for reason in answer["withheld"]]


@pytest.mark.parametrize("code", CASES)
def test_it_withholds_a_pass_unless_it_is_accepted(code):
    answer = audit(**CASES[code], min_ratio=0.8)
    assert (answer["verdict"], codes(answer)) == ("inconclusive", [code])
    assert answer["summary"].startswith("The verdict is withheld.")
    assert "pass" not in [gap["verdict"] for gap in answer["adjusted_gaps"] or answer["gaps"]]
    accepted = audit(**CASES[code], min_ratio=0.8, accept=[code, "short_rows"])
    assert (accepted["verdict"], accepted["provenance"]["accepted"]) == ("pass", [code])


@pytest.mark.parametrize("code", CASES)
def test_a_batch_a_report_and_the_exit_status_follow(code, run, saved):
    request = {"mechanism": NONE, "min_ratio": 0.8, **CASES[code]}
    assert codes(ask("audit_batch", scenarios=[request])["results"][0]["result"]) == [code]
    assert run("audit", saved(request))[0] == 3
    first_page = ask("report", audit=request).partition("</section>")[0]
    assert first_page.index("The verdict is withheld.") < first_page.index("<h2>")
    assert code in ask("report", audit=request, accept=[code]).partition("</section>")[0]


def test_a_monitor_follows(run, saved):
    rows = [row | {"period": day} for day in (1, 2, 3) for row in OPPOSITE["groups"]]
    request = {"mechanism": NONE, "population": moments(rows), "segments": "adjust", "min_ratio": 0.8}
    assert codes(ask("monitor", **request)) == ["segment_fails"]
    assert run("monitor", saved(request))[0] == 3


def test_a_choice_among_models_follows():
    rows = [{"name": name, "count": 900, "predicted": [900]} for name in "ab"]
    population = {"type": "model_counts", "keyed_by": "true_group", "metric": "selection_rate", "models": ["all"]}
    answer = ask("models", mechanism=NONE, population=population | {"groups": rows}, min_ratio=0.8)
    assert (answer["selected"], codes(answer)) == (None, ["constant_outcome"])


def test_the_departure_is_the_odds_ratio_of_the_respondents_and_everyone():
    respondents = 6980 / 16_250
    everyone = 14_280 / 40_000
    odds_ratio = respondents / (1 - respondents) * (1 - everyone) / everyone
    assert f"at least {odds_ratio:.3g} times" in audit(**CASES["selective_answering"], min_ratio=0.8)["summary"]
    assert audit(**CASES["selective_answering"], min_ratio=0.8, max_response_ratio=1.02)["verdict"] == "pass"


@pytest.mark.parametrize("name", studies.FAIR)
def test_a_fair_model_keeps_its_chance_to_pass(rng, name):
    accepted, default = studies.lost_passes(studies.FAIR[name], rng, 120)
    assert 0.5 < accepted <= default + 0.02
