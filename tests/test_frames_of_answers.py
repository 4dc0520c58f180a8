"""An answer as a pandas frame, and in a notebook."""

import pytest

import privacy_cost
from privacy_cost.api.examples import EXAMPLES
from tests.support import NONE, berkeley_rows, events, moments

BERKELEY = {"mechanism": NONE, "population": moments(berkeley_rows())}


def test_the_main_table_is_what_the_verdict_rests_on():
    adjusted = privacy_cost.audit(BERKELEY, segments="adjust")
    assert adjusted.to_frame().estimate.tolist() == [adjusted.adjusted_gaps[0].estimate]
    each = privacy_cost.audit(BERKELEY, segments="each")
    assert each.to_frame().set_index("segment").estimate["A"] == pytest.approx(89 / 108 - 512 / 825)
    assert each.to_frame("rates").set_index("group").events.to_dict() == {"men": 1198, "women": 557}
    with pytest.raises(privacy_cost.QuestionError, match=r"It has: .*rates"):
        each.to_frame("rate")


@pytest.mark.parametrize("name", [name for name in privacy_cost.__all__ if name in EXAMPLES and name != "report"])
def test_every_answer_has_a_frame_and_html(name):
    answer = getattr(privacy_cost, name)(EXAMPLES[name])
    assert len(answer.to_frame()) > 0
    assert "<table" in answer._repr_html_()


def test_users_text_stays_text():
    page = privacy_cost.audit(events({"<b>a</b>": (4, 10), "b & c": (5, 12)}, "true_group"))._repr_html_()
    assert ("<b>" in page, "&lt;b&gt;a" in page, "b &amp; c" in page) == (False, True, True)
