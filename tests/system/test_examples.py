import re
import sys

import pytest

from tests.support import ROOT, output_of, public_data

pytestmark = pytest.mark.system


def test_training_on_adult_has_the_predicted_efficiency(server):
    options = ["--url", server.url, "--rows", 4000, "--replicates", 200, "--epsilons", 2]
    printed = output_of(sys.executable, ROOT / "examples/adult_fair_training.py", public_data("adult.data"), *options)
    _, predicted, measured = map(float, printed.splitlines()[-1].split()[:3])
    assert measured == pytest.approx(predicted, rel=0.3)


def test_the_private_forest_gets_an_interval_for_each_run(server):
    options = ["--url", server.url, "--runs", 1, "--depth", 5, "--epsilons", 1]
    printed = output_of(sys.executable, ROOT / "examples/law_school_forest.py", public_data("law_school.csv"), *options)
    runs = [tuple(map(float, run)) for run in re.findall(r"([+-][\d.]+)  ([+-][\d.]+) to ([+-][\d.]+)", printed)]
    assert len(runs) == 2
    assert all(0 < low < estimate < high for estimate, low, high in runs)


def test_every_figure_in_the_docs_is_drawn_again(tmp_path):
    output_of(sys.executable, "-m", "benchmarks.figures", tmp_path, cwd=ROOT)
    shown = re.findall(r"\(figures/(\w+\.png)\)", (ROOT / "docs/experiments.md").read_text())
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(shown)
