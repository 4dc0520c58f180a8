"""What New York City's rule asks of a report."""

import pytest

from privacy_cost.cli.main import main
from tests.operations.withholding import WITHHELD

LAW = ["--group", "sex", "--group", "race", "--count", "n", "--mechanism", "none", "--rules", "nyc_ll144"]


@pytest.fixture
def report(tmp_path, capsys):
    def run(table, *flags, scores=(1, 0)):
        lines = [
            f"{sex},{race or ''},{score},{n}"
            for (sex, race), (hits, people) in table.items()
            for score, n in zip(scores, (hits, people - hits), strict=True)
        ]
        (tmp_path / "in.csv").write_text("\n".join(["sex,race,invited,n", *lines]), encoding="utf-8")
        page = tmp_path / "report.html"
        status = main(["report", str(tmp_path / "in.csv"), *LAW, "--prediction=invited", f"--out={page}", *flags])
        return status, page.read_text(encoding="utf-8") if page.exists() else "", capsys.readouterr().err

    return run


def test_an_attributes_table_counts_everyone_who_gave_it(report):
    status, page, terminal = report(WITHHELD)
    assert (status, "is 0.727 (95%" in page) == (1, True)  # (2000 / 5500) / (2500 / 5000)
    assert "Of those, 2,500 gave some attributes" in terminal


def test_a_category_of_two_percent_or_more_cannot_be_excluded(report):
    status, page, terminal = report(WITHHELD, "--exclude=female × Black")
    assert (status, page, "only if it is under 2%" in terminal) == (2, "", True)
    assert report(WITHHELD | {("female", "Black"): (10, 100)}, "--exclude=female × Black")[1]


def test_a_split_at_the_median_is_a_scoring_rate(report):
    _, page, _ = report(WITHHELD, "--threshold=median", "--distribution-date=2025-03-01", scores=(80, 62.5))
    assert all(text in page for text in ("Scoring rate", "whole sample is 62.5", "2025-03-01", "as adopted in 1978"))
    assert "Selection rate" not in page


def test_attributes_other_than_sex_and_race_are_pointed_out(report):
    assert "These attributes are called" not in report(WITHHELD)[2]
    _, page, terminal = report(WITHHELD, "--attribute-name=sex", "--attribute-name=age")
    assert all("These attributes are called" in text for text in (page, terminal))
