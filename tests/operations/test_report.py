import hashlib
import html
import json
import re

import pytest

from privacy_cost.api.examples import EXAMPLES
from privacy_cost.cli.main import main
from tests.reports import REPORTS
from tests.support import NONE, ask, berkeley_rows, confusion, events, moments, public_data, randomized, refusal

TAG = "<script>alert(1)</script>\"'&"
CELLS = {("f", "x"): (300, 1000), ("f", TAG): (200, 900), ("m", "x"): (450, 1100), ("m", TAG): (7, 20), None: (5, 33)}
HIRING = {"mechanism": NONE, "population": events(CELLS, key="values")}


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<style>.*?</style>|<[^>]+>", " ", page, flags=re.DOTALL)).split())


def request_in(page):
    return html.unescape(re.search(r'<pre id="request">(.*?)</pre>', page, re.DOTALL)[1])


def test_the_request_inside_gives_the_reports_numbers_again():
    page = ask("report", audit=HIRING, rules="nyc_ll144", attribute_names=["sex", "race"], date="2026-01-31")
    request, text = json.loads(request_in(page)), text_of(page)
    assert hashlib.sha256(request_in(page).encode()).hexdigest() in text
    for attributes in (None, [0], [1]):
        answer = ask("audit", **request, attributes=attributes)
        assert answer["summary"] in text
        for rate, gap in zip(answer["rates"], answer["gaps"], strict=True):
            assert f"{rate['group']} {rate['count']:,.0f} {rate['events']:,.0f} {rate['estimate']:.1%}" in text
            assert f"{gap['ratio']:.3f} {gap['ratio_low']:.3f} to {gap['ratio_high']:.3f}" in text
    expected = [
        "By sex:",
        "By race:",
        "By sex and race:",
        "Group unknown 33",
        f"m × {TAG} 20 0.66% 35.0%",
        "2026-01-31",
    ]
    assert [
        words for words in [*expected, "not legal advice", "silent on randomized attributes"] if words not in text
    ] == []


def test_names_stay_text_and_nothing_is_loaded():
    page = ask("report", audit=HIRING | {"combine": {TAG: ["f × x", "m × x"]}}, title=TAG, notes=[TAG], data_source=TAG)
    assert not re.search(r"<script|<link|<img|\b(src|href)=|url\(", page)
    assert text_of(page).count(TAG) > 6


@pytest.mark.parametrize(
    "audit",
    [
        EXAMPLES["audit"] | {"compare_to": "overall", "max_response_ratio": 1.2},
        {"mechanism": NONE, "population": confusion(metric="equalized_odds"), "exclude_below": 0.02},
        {"mechanism": NONE, "population": moments(berkeley_rows()), "segments": "each", "max_gap": 0.1},
        {"mechanism": NONE, "population": moments(berkeley_rows()), "segments": "adjust", "min_ratio": 0.8},
        {
            "mechanism": NONE,
            "population": moments(
                [row | {"sum_gg": 3 * row["sum_gg"], "segment": None} for row in berkeley_rows()[::6]]
            ),
        },
        {
            "mechanism": randomized(1, ["a", "b"]),
            "population": events({"a": (220, 731), "b": (80, 269)}),
            "min_ratio": 0.8,
        },
    ],
)
def test_every_kind_of_audit_has_a_report(audit):
    answer, page = ask("audit", **audit), ask("report", audit=audit)
    assert f'<meta name="verdict" content="{answer["verdict"] or ""}">' in page
    assert answer["summary"] in text_of(page)
    assert not re.search(r"\b(None|nan|inf)\b", text_of(page))


def test_the_law_asks_for_three_tables():
    assert "Incomplete." in text_of(ask("report", audit=EXAMPLES["audit"] | {"max_gap": None}, rules="nyc_ll144"))


@pytest.mark.parametrize(
    ("change", "pointer"),
    [
        ({"audit": HIRING | {"min_ratio": 0.7}}, "/audit/min_ratio"),
        ({"audit": HIRING | {"max_gap": 0.1}}, "/audit/max_gap"),
        ({"audit": {"mechanism": NONE, "population": confusion()}}, "/audit/population"),
        ({"audit": HIRING | {"reference": "x"}}, "/audit/reference"),
        ({"date": "2026-02-30"}, "/date"),
        ({"attribute_names": ["sex"]}, "/attribute_names"),
    ],
)
def test_refusals(change, pointer):
    assert refusal("report", **{"audit": HIRING, "rules": "nyc_ll144"} | change)["pointer"] == pointer


def test_one_command_goes_from_adults_rows_to_the_report(tmp_path):
    flags = "--no-header --group 10 --group 9 --keyed-by true_group --prediction 15 --positive >50K --rules nyc_ll144"
    assert main(["report", str(public_data("adult.data")), *flags.split(), "--out", str(tmp_path / "report.html")]) == 1
    assert "Female 10,771 1,179 10.9%" in text_of((tmp_path / "report.html").read_text(encoding="utf-8"))


def part_of(kind, pattern):
    return [text_of(one) for one in re.findall(pattern, ask("report", **REPORTS[kind]), re.DOTALL)]


def test_the_banner_says_what_passed_and_what_did_not_count():
    (law,), (adjusted,) = (part_of(kind, r'<div class="verdict pass">.*?</div>') for kind in ("law", "adjusted"))
    assert "Among the groups that were judged, every comparison of the selection rate" in law
    assert "does not cover 'Two or more races'" in law
    assert f"a ratio of {0.11 / 0.4:.3f}" in law
    assert "Every adjusted comparison" in adjusted
    assert "The unadjusted figures were not judged, and reach a gap of −17 points" in adjusted


def test_an_adjusted_table_has_no_unadjusted_rates_and_the_unadjusted_one_no_verdict():
    adjusted, raw = part_of("adjusted", r"<table>.*?</table>")
    assert (adjusted.startswith("Adjusted for the segments: pass"), "%" in adjusted) == (True, False)
    assert (raw.startswith("Unadjusted, not judged"), "−17" in raw, "pass" in raw) == (True, True, False)
    assert "By group" in part_of("adjusted", r"<h2>.*?</h2>")


def test_money_is_in_plain_digits_and_neither_a_rate_nor_a_models():
    (text,) = part_of("pay", r"<body>.*?<pre")
    assert "71,500" in text
    assert "−12,810" in text
    assert re.findall(r"\de\+|\brates?\b|\bmodel\b", text) == []


def test_an_unlabelled_total_never_doubles_the_people():
    table = {"a": (500, 1000), "b": (300, 800), None: (800, 1800)}
    assert refusal("report", audit={"mechanism": NONE, "population": events(table)})["code"] == "possible_total"
    assert "People 3,600" in text_of(
        ask("report", audit={"mechanism": NONE, "population": events(table) | {"no_totals": True}})
    )
    read = ask("read", text="name,count,events\na,1000,500\nb,800,300\nTotal,1800,800", keyed_by="reported_group")
    assert ([row["name"] for row in read["population"]["groups"]], read["warnings"][0]["code"]) == (
        ["a", "b"],
        "total_left_out",
    )


def test_a_monitors_report_follows_the_pair_that_raised_the_alarm_to_the_last_period():
    captions, rows = (part_of("monitor", pattern) for pattern in (r"<figcaption>.*?</figcaption>", r"<tr>.*?</tr>"))
    assert captions == ["“c” minus “b” (raised the alarm)", "“b” minus “a”", "“c” minus “a”"]
    assert (rows[0].split()[-1], rows[1].split()[-4]) == ("2026-03-28", f"−{9 * 19 / 28:.2f}")
    assert "may still be there" in part_of("monitor", r'<div class="verdict fail">.*?</div>')[0]
    assert part_of("segments", r"<figcaption>.*?</figcaption>")[::4] == [
        "“c” minus “b” in north (raised the alarm)",
        "“c” minus “a” in south",
    ]
