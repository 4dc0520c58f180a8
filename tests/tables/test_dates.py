"""Dates as people write them, and the periods that they are added up to."""

import json
import warnings

import duckdb
import pandas as pd
import pytest

import privacy_cost
from privacy_cost import PrivacyCostError
from privacy_cost.tables import dates


def read_periods(texts, date_order=None, **options):
    return dates.read_periods(texts, dates.DateOptions(date_order=date_order, **options))


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-31",
        "2026/1/31",
        "20260131",
        "31.01.2026",
        "1/31/2026",
        "1/31/26",
        "31 Jan 2026",
        "31-Jan-26",
        "Saturday, January 31st, 2026",
        "2026-01-31T23:59:59+02:00",
        "1/31/2026 11:59 PM",
    ],
)
def test_a_date_as_people_write_it(text):
    assert str(read_periods([text])[text]) == "2026-01-31"


def test_one_order_must_fit_all_the_dates():
    assert [str(day) for day in read_periods(["01/02/2026", "13/02/2026"]).values()] == ["2026-02-01", "2026-02-13"]
    assert [str(day) for day in read_periods(["2026-03", "Apr 2026", "2026-W02", "2026Q3"]).values()] == [
        "2026-03-01",
        "2026-04-01",
        "2026-01-05",
        "2026-07-01",
    ]
    assert str(read_periods(["01/02/2026"], "mdy")["01/02/2026"]) == "2026-01-02"
    for texts in (
        ["01/02/2026"],
        ["13/01/2026", "01/13/2026"],
        ["2026-02-30"],
        ["Total"],
        ["7", "2026-01-01"],
        ["10-11-12"],
    ):
        with pytest.raises(PrivacyCostError):
            read_periods(texts)


@pytest.mark.parametrize(
    ("texts", "options", "days"),
    [
        (["30/12/99", "13/01/00"], {}, ["1999-12-30", "2000-01-13"]),
        (["31-Dec-99"], {}, ["1999-12-31"]),
        (["31012026", "1022026"], {"date_order": "dmy"}, ["2026-01-31", "2026-02-01"]),
        (["01312026", "02012026"], {}, ["2026-01-31", "2026-02-01"]),
        (["20012026"], {"date_order": "dmy"}, ["2026-01-20"]),
        (["310126", "10226"], {"date_order": "dmy"}, ["2026-01-31", "2026-02-01"]),
        (["46053", "36525"], {"date_order": "dmy"}, ["2026-01-31", "1999-12-31"]),
        (["46053.75"], {}, ["2026-01-31"]),
        (["202601"], {"date_format": "%Y%m"}, ["2026-01-01"]),
        (["2026/31/01"], {"date_format": "%Y/%d/%m %H:%M:%S"}, ["2026-01-31"]),
        (["2026-01-05/2026-01-11"], {}, ["2026-01-05"]),
        (["202601", "7"], {}, ["202601", "7"]),
    ],
)
def test_other_spellings(texts, options, days):
    read = read_periods(texts, **options)
    assert [str(read[text]) for text in texts] == days


@pytest.mark.parametrize(
    ("texts", "options", "cause"),
    [
        (["01022026"], {}, "date_order"),
        (["13/01/2026"], {"date_order": "mdy"}, "not a date"),
        (["Jan 26"], {}, "date_format"),
        (["1", "2"], {"every": "month"}, "whole numbers"),
        (["31.01"], {"date_format": "%d.%m"}, "needs a year"),
        (["2026-01"], {"date_format": "%Y%m%Q"}, "does not fit"),
    ],
)
def test_nothing_is_guessed(texts, options, cause):
    with pytest.raises(PrivacyCostError, match=cause):
        read_periods(texts, **options)


@pytest.mark.parametrize(("texts", "options"), [(["1", "2"], {"date_order": "dmy"}), (["46053"], {})])
def test_numbers_that_may_be_dates_get_a_note(texts, options):
    assert list(read_periods(texts, **options).values()) == [*map(int, texts)]
    (warning,) = dates.numbered_period_warnings(texts, dates.DateOptions(**options))
    assert "whole numbers" in warning.message


INSTANTS = pd.date_range("2025-10-01", "2026-06-30 23:00", freq="7h")
YEAR = pd.DataFrame(
    {"t": INSTANTS, "g": ["a", "b"] * (len(INSTANTS) // 2), "p": INSTANTS.day % 3 == 0, "branch": 45001}
)
COLUMNS = {"group": "g", "prediction": "p", "keyed_by": "true_group"}


@pytest.mark.parametrize(("every", "frequency"), [("month", "M"), ("quarter", "Q"), ("year", "Y")])
def test_every_cuts_a_date_that_is_a_segment(every, frequency):
    rows = privacy_cost.aggregate(YEAR, **COLUMNS, by=["branch", "t"], every=every)["groups"]
    expected = YEAR.groupby([YEAR.t.dt.to_period(frequency), "g"]).p.agg(["size", "sum"])
    assert [
        (row["segment"], row["name"], row["count"], row["sum_g"])
        for row in sorted(rows, key=lambda row: (row["segment"], row["name"]))
    ] == [
        (f"45001 × {period}".replace("Q", "-Q"), group, size, events)
        for (period, group), size, events in expected.itertuples()
    ]


def test_a_querys_days_are_cut_when_it_is_audited(run, tmp_path):
    flags = ["--group=g", "--prediction=p", "--by=t", "--every=quarter"]
    duckdb.sql(run("sql", "--table=YEAR", *flags)[1]).write_csv(str(tmp_path / "result.csv"))
    answer = json.loads(run("audit", tmp_path / "result.csv", *flags, "--keyed-by=true_group", "--json")[1])
    assert [one["segment"] for one in answer["segments"]] == ["2025-Q4", "2026-Q1", "2026-Q2"]


def test_every_needs_a_date():
    for options in ({}, {"by": "p", "prediction": "branch", "threshold": 1, "accept": "threshold_outside"}):
        with pytest.raises(privacy_cost.QuestionError, match="`every`"):
            privacy_cost.audit(YEAR, **COLUMNS | options, every="year")


@pytest.mark.parametrize("column", [YEAR.t, YEAR.t.dt.to_period("M"), YEAR.t.dt.to_period("Q").astype("category")])
def test_a_monitor_by_quarter(column):
    with warnings.catch_warnings(action="ignore"):
        answer = privacy_cost.monitor(YEAR.assign(t=column), **COLUMNS, period="t", every="quarter", max_gap=0.1)
    assert [one.period for one in answer.periods] == ["2025-10-01", "2026-01-01", "2026-04-01"]
