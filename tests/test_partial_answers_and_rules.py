"""People who gave only some attributes, and what New York City's rule asks of a report."""

import json

import pytest

from privacy_cost.cli.main import main
from tests.support import NONE, ask, randomized, refusal, warning_codes

WITHHELD = {
    ("female", "White"): (900, 2000),
    ("female", "Black"): (900, 2000),
    ("male", "White"): (1000, 2000),
    ("male", "Black"): (1000, 2000),
    ("female", None): (200, 1500),
    ("male", None): (500, 1000),
}
LAW = ["--group", "sex", "--group", "race", "--count", "n", "--mechanism", "none", "--rules", "nyc_ll144"]


def population(table):
    rows = [{"values": values, "count": n, "sum_g": hits, "sum_gg": hits} for values, (hits, n) in table.items()]
    return {"type": "moments", "keyed_by": "reported_group", "groups": rows}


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
    assert "Warning: By race: The pass is fragile" in terminal


def test_a_product_mechanism_gives_the_audit_of_that_attribute_alone():
    sex, race = randomized(2, ["female", "male"]), randomized(3, ["White", "Black"])
    product = {
        "type": "product",
        "attributes": [{"name": "sex", "mechanism": sex}, {"name": "race", "mechanism": race}],
    }
    answer = ask("audit", mechanism=product, population=population(WITHHELD), attributes=[0])
    alone = ask("audit", mechanism=sex, population=population({("female",): (2000, 5500), ("male",): (2500, 5000)}))
    assert answer["gaps"] == [pytest.approx(gap) for gap in alone["gaps"]]
    assert answer["unknown_count"] == 0


def test_under_one_mechanism_for_the_whole_intersection_they_count_as_unknown():
    whole = randomized(3, [" × ".join(values) for values in WITHHELD if all(values)])
    answer = ask("audit", mechanism=whole, population=population(WITHHELD), attributes=[0])
    assert (answer["unknown_count"], "partial_answers" in warning_codes(answer)) == (2500, True)


def test_a_repeated_partial_row_or_a_position_that_is_not_there_is_refused():
    twice = population(WITHHELD | {("male", ""): (1, 2)})
    assert refusal("audit", mechanism=NONE, population=twice)["code"] == "duplicate_group"
    assert refusal("audit", mechanism=NONE, population=population(WITHHELD), attributes=[2])["pointer"] == "/attributes"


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


@pytest.mark.parametrize(("values", "noted"), [((-1, 0, 1), False), ((-1, 0.4, 1), True)])
def test_differences_of_outcomes_are_not_taken_for_a_missing_code(tmp_path, capsys, values, noted):
    (tmp_path / "in.csv").write_text("\n".join(["sex,change", *(f"{s},{v}" for s in "fm" for v in values * 5)]))
    main(["audit", str(tmp_path / "in.csv"), "--group=sex", "--keyed-by=true_group", "--value=change"])
    assert ("--missing-outcome" in capsys.readouterr().err) == noted


def test_with_same_people_a_person_is_one_unit_in_each_period(tmp_path, capsys):
    rows = (f"{'fm'[who % 2]},{who},{day},{int(who % 3 == 0)}" for who in range(60) for day in (1, 1, 2))
    (tmp_path / "in.csv").write_text("\n".join(["sex,id,day,hired", *rows]))
    flags = [
        "--group=sex",
        "--mechanism=none",
        "--prediction=hired",
        "--person=id",
        "--period=day",
        "--max-gap=0.1",
        "--json",
    ]
    assert main(["monitor", str(tmp_path / "in.csv"), *flags]) == 2
    assert "--same-people" in capsys.readouterr().err
    assert main(["monitor", str(tmp_path / "in.csv"), *flags, "--same-people"]) == 0
    assert json.loads(capsys.readouterr().out)["sample_size"] == 120
    assert main(["monitor", str(tmp_path / "in.csv"), *flags, "--same-people", "--every=week"]) == 2
    assert "several times" in capsys.readouterr().err


@pytest.mark.parametrize("text", ["[f, '']", '{f,""}', "[f, ]", "[f, NULL]", '["f", null]', "['f','']"])
def test_an_attribute_that_was_not_given_keeps_its_place_in_any_engines_array(text):
    table = f"values\tcount\tevents\n{text}\t10\t4\n[, b]\t10\t5\n[f, b]\t10\t5\n[m, b]\t10\t6"
    rows = ask("read", text=table, keyed_by="reported_group")["population"]["groups"]
    assert [row["values"] for row in rows[:2]] == [["f", None], [None, "b"]]
