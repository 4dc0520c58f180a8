"""People who gave only some attributes."""

import pytest

from tests.operations.withholding import WITHHELD
from tests.support import NONE, ask, randomized, refusal, warning_codes


def population(table):
    rows = [{"values": values, "count": n, "sum_g": hits, "sum_gg": hits} for values, (hits, n) in table.items()]
    return {"type": "moments", "keyed_by": "reported_group", "groups": rows}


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


@pytest.mark.parametrize("text", ["[f, '']", '{f,""}', "[f, ]", "[f, NULL]", '["f", null]', "['f','']"])
def test_an_attribute_that_was_not_given_keeps_its_place_in_any_engines_array(text):
    table = f"values\tcount\tevents\n{text}\t10\t4\n[, b]\t10\t5\n[f, b]\t10\t5\n[m, b]\t10\t6"
    rows = ask("read", text=table, keyed_by="reported_group")["population"]["groups"]
    assert [row["values"] for row in rows[:2]] == [["f", None], [None, "b"]]
