"""What a user's type checker sees of the one-call functions."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.system
PROGRAM = """\
import privacy_cost

answer = privacy_cost.audit("loans.csv", group=["sex", "race"], prediction="approved", min_ratio=0.8)
ratio: float | None = answer.gaps[0].ratio
privacy_cost.audit("loans.csv", min_ration=0.8)
privacy_cost.plan_power({}, gap="2 points")
page: int = privacy_cost.report("loans.csv")
"""


def test_mypy_checks_keywords_and_answers(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "program.py"]
    lines = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.splitlines()
    errors = [(line.split(":")[1], line.rpartition(" ")[2]) for line in lines if ": error:" in line]
    assert errors == [("5", "[call-arg]"), ("6", "[arg-type]"), ("7", "[assignment]")]
