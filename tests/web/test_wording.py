"""Whatever the service says reaches the page in the page's own fields and units."""

import json
import re
import string

import pytest

from privacy_cost.definitions.warnings import MESSAGES
from privacy_cost.schemas.common import notice
from tests.web.steps import fill, fill_groups, open_link, settled

pytestmark = pytest.mark.system
JARGON = re.compile(r"`|/v1/|--\w|\b[a-z]+_[a-z_]+\b|\bnull\b|\[0, 1\]|fraction|Σ|NaN|undefined")
# The page never makes the requests that earn these.
NEVER_MET = (
    "domain_from_data",
    "missing_equally",
    "response_rates_mismatch",
    "unused_field",
    "unattainable",
)


def test_every_warning(page):
    def example(key):
        fields = string.Formatter().parse(MESSAGES[key])
        return notice(key, **{name: 0.99 if style else "'a'" for _, name, style, _ in fields if name}).model_dump()

    warnings = [example(key) for key in MESSAGES if not key.startswith(NEVER_MET)]
    worded = page.evaluate("async all => all.map((await import('./static/wording.js')).warningText)", warnings)
    assert [text for text in worded if JARGON.search(text)] == []
    # An option that the page has no label for is rendered in quotes.
    labels = page.evaluate("document.querySelector('main').textContent")
    assert [
        name
        for text in worded
        for name in re.findall("“(.*?)”", text)
        if name not in labels + "negative rows, did not say"
    ] == []
    assert "The shares add up to 99%, and were rescaled to 100%." in worded


def by_file(**mechanism):
    return {"mechanism": "file", "mechanism_file": json.dumps(mechanism)}


PLAIN, AB = "name,count,events\na,100,60\nb,100,40", ["a", "b"]
LOSS = "name,count,sum_g,sum_gg\n"
PROXY = "name,p_a,p_b,count,events\n"
NOISY = "name,events,others\na,60,40\nb,40,60"
AUDITS = [
    ("no_rows", "name,count,events", {}),
    ("no_names", "race,sex,count,events\na,x,9,1\nb,y,9,1", {}),
    ("duplicate_column", "name,count,count,events\na,1,1,1", {}),
    ("not_a_number", PLAIN + "\nc,10,many", {}),
    ("not_a_count", PLAIN + "\nc,10.5,1", {}),
    ("lost_digits", PLAIN + "\nc,1.2E+08,1", {}),
    ("not_an_array", "values,count,events\na,9,1", {}),
    ("unclear_number", LOSS + "a,100,10.500,25.300\nb,100,950,9900", {}),
    ("unreadable_result", '[{"count", "events"', {}),
    ("ragged_row", PLAIN + "\nc,1,1,1", {}),
    ("cut_off", PLAIN + "\n(3 rows)", {}),
    ("possible_total", PLAIN + "\nc,200,100", {}),
    ("duplicate_group", PLAIN + "\na,7,1", {}),
    ("too_few_groups", "name,count,events\na,100,60", {}),
    ("no_reports", "name,count,events\na,0,0\nb,0,0", {}),
    ("out_of_range", PLAIN + "\nc,10,-1", {}),
    ("limit_exceeded", PLAIN + f"\n{'c' * 201},10,1", {}),
    ("impossible_sums", LOSS + "a,100,50,3\nb,100,40,90", {}),
    ("invalid_rows", "name,count,events,invalid_rows\na,9,1,0\nb,9,1,2", {}),
    ("conflicting_fields", "name,count,sum_g,sum_gg,sum_h\na,9,3,3,9\nb,9,2,2,9", {}),
    ("negative_weight", "name,count,sum_g,sum_gg,sum_h,sum_hh,sum_gh\na,9,0,0,-9,9,0\nb,9,2,2,9,9,2", {}),
    ("missing_field", NOISY, {}),
    ("missing_field", "name,count,sum_g,sum_gg,sum_h,sum_hh,sum_gh\na,9,6,8,18,36,12\nb,9,5,7,18,36,10", {}),
    ("missing_field", "name,proxy,count,events\na,[1],9,1", {}),
    ("missing_field", "segment,name,count,events\nx,a,9,1\n,b,9,1", {}),
    ("missing_field", PLAIN, by_file(epsilon=1)),
    ("missing_field", PLAIN, by_file(type="randomized_response", epsilon=1)),
    ("conflicting_fields", PLAIN, by_file(type="central", epsilon=1)),
    ("pattern_required", PLAIN, by_file(type="unary_encoding", epsilon=1, groups=AB)),
    ("unknown_field", "pattern,count,events\n01,9,1\n10,9,1", {}),
    ("bad_pattern", "pattern,count,events\n1,9,1", by_file(type="unary_encoding", epsilon=1, groups=AB)),
    ("no_information", PLAIN, by_file(type="transition_matrix", groups=AB, matrix=[[0.5, 0.5]] * 2)),
    ("unknown_group", PLAIN, {"mechanism": "randomized_response", "domain": "a\nc"}),
    ("unknown_group", PLAIN, {"reference": "c"}),
    ("unknown_excluded", PLAIN, {"exclude": "c"}),
    ("too_few_included", PLAIN, {"exclude": "a"}),
    ("impossible_gap", PLAIN, {"tolerance": 150}),
    ("not_a_distribution", PROXY + "a,0.5,0.1,9,1\nb,0.5,0.5,9,2", {}),
    ("unknown_proxy_group", PROXY + "a,0.5,0.5,9,1\nc,0.5,0.5,9,2", {}),
    ("answering_required", "name,p_a,p_b,count,sum_g,sum_gg\na,0.5,0.5,9,3,7\nb,0.5,0.5,9,2,7", {"rule": "min_ratio"}),
    ("never_asked", "name,ask_chance,count,events\na,0,9,1\nb,0.5,9,2", {}),
    ("unasked_missing", "name,ask_chance,count,events\na,0.1,900,100\nb,0.2,900,200", {"answering": "at_random"}),
]
PLANS = [
    ("shares_sum", {"share": (80, 50)}, {}),
    ("duplicate_group", {"name": ("a", "a")}, {}),
    ("impossible_gap", {}, {"gap": 99}),
    ("impossible_gap", {}, {"question": "pass", "rule": "max_gap", "tolerance": 150}),
    ("on_the_edge", {}, {"question": "pass", "tolerance": 100}),
    ("out_of_range", {"share": (99.9999, 0.0001)}, {"epsilon": 0.001, "gap": 0.001}),
]


def refusals_on(page):
    refused = []
    page.on("response", lambda response: response.status == 422 and refused.append(response))
    return refused


def test_every_error_of_an_audit(page):
    refused, wrong = refusals_on(page), []
    page.click("#audit-tab")
    example = page.evaluate("location.hash")
    for code, counts, values in AUDITS:
        open_link(page, f"{example}&case={code}")
        fill(page, **{"mechanism": "none", "counts": counts, **values})
        page.locator("#audit[aria-busy=false]").wait_for()
        shown = " ".join(page.locator("#audit .field :is(.error, .offer)").all_inner_texts())
        # A message may quote a column that the user pasted.
        foreign = [word for word in JARGON.findall(shown) if word not in counts]
        if not shown or foreign or refused[-1].json()["code"] != code:
            wrong.append((code, shown))
    assert wrong == []


@pytest.mark.parametrize(("code", "groups", "values"), PLANS)
def test_every_error_of_a_plan(page, code, groups, values):
    refused = refusals_on(page)
    for name, column in groups.items():
        fill_groups(page, name, *column)
    fill(page, **values)
    assert not JARGON.search(settled(page, ".field .error"))
    assert refused[-1].json()["code"] == code
