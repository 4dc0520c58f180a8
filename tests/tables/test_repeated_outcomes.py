"""Differences of outcomes, and the same people in several periods."""

import json

import pytest

from privacy_cost.cli.main import main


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
