"""A command that the page suggests asks the page's own question."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

from tests.web.steps import choose, fill, give_meanings, opened, settled

pytestmark = pytest.mark.system
RANDOMIZED = {"type": "randomized_response", "epsilon": 1, "groups": ["f", "m"]}
KEEP_CHANCE = np.e / (1 + np.e)


@pytest.fixture
def run_suggestion(page, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_it():
        return run(*shlex.split(settled(page, ".offer code"))[1:], "--json")

    return run_it


@pytest.fixture
def pay(page, tmp_path):
    """Half the reports are of each sex, so the true gap is the reported one over 2 · KEEP_CHANCE − 1."""
    frame = pd.DataFrame({"sex": ["f", "m"] * 1000, "base pay": range(40_000, 60_000, 10)})
    frame.to_csv(tmp_path / "pay.csv", index=False)
    opened(page, tmp_path / "pay.csv")
    choose(page, "sex", outcome="base pay")
    page.locator(".offer code").wait_for()


def size_of_gap(printed):
    return abs(json.loads(printed)["gaps"][0]["estimate"])


@pytest.mark.usefixtures("pay")
def test_pay_leads_to_a_command_that_assumes_no_mechanism_until_one_is_chosen(page, run_suggestion):
    assert "Choose below how the groups were collected" in settled(page, ".offer")
    assert "reported_group for privatized or incomplete data" in run_suggestion()[2]
    fill(page, mechanism="none")
    assert size_of_gap(run_suggestion()[1]) == pytest.approx(10)


@pytest.mark.usefixtures("pay")
def test_the_command_corrects_for_randomized_response(page, run_suggestion):
    fill(page, mechanism="randomized_response", epsilon=1, domain="f\nm")
    assert size_of_gap(run_suggestion()[1]) == pytest.approx(10 / (2 * KEEP_CHANCE - 1))


@pytest.mark.usefixtures("pay")
def test_the_command_names_the_mechanisms_file(page, run_suggestion, tmp_path):
    (tmp_path / "our form.json").write_text(json.dumps(RANDOMIZED))
    fill(page, mechanism="file")
    page.set_input_files("#mechanism-picker", tmp_path / "our form.json")
    page.get_by_text("our form.json").wait_for()
    assert size_of_gap(run_suggestion()[1]) == pytest.approx(10 / (2 * KEEP_CHANCE - 1))


def test_the_command_keeps_the_meanings_the_non_answers_and_the_tolerance(page, run_suggestion, tmp_path):
    people = {("f", "No"): 100, ("f", "Yes"): 900, ("m", "No"): 200, ("m", "Yes"): 800, ("-x", "Yes"): 10}
    rows = [kind for kind, times in people.items() for _ in range(times)]
    frame = pd.DataFrame(rows, columns=["sex", "rejected"]).rename_axis("employee_id")
    pd.concat([frame, frame]).to_csv(tmp_path / "people.csv")
    opened(page, tmp_path / "people.csv")
    fill(page, mechanism="none", rule="min_ratio", tolerance=80)
    choose(page, "sex", outcome="rejected")
    give_meanings(page, {"No": "selected", "Yes": "other"})
    page.get_by_label("-x").check()
    answer = json.loads(run_suggestion()[1])
    # As rates of rejection, these are 0.9 and 0.8, which would pass.
    assert {rate["group"]: rate["estimate"] for rate in answer["rates"]} == pytest.approx({"f": 0.1, "m": 0.2})
    assert answer["verdict"] == "fail"
