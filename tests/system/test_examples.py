import re
import sys

import numpy as np
import pytest

from examples.private_learning.random_trees import forest_predictions
from tests.support import ROOT, output_of, public_data

pytestmark = pytest.mark.system


def test_training_on_adult_has_the_predicted_efficiency(server):
    options = ["--url", server.url, "--rows", 4000, "--replicates", 200, "--epsilons", 2]
    printed = output_of(sys.executable, ROOT / "examples/adult_fair_training.py", public_data("adult.data"), *options)
    _, predicted, measured = map(float, printed.splitlines()[-1].split()[:3])
    assert measured == pytest.approx(predicted, rel=0.3)


def test_the_law_school_experiment_runs_and_resumes(tmp_path):
    command = [sys.executable, "-m", "examples.private_learning.law_school", public_data("law_school.csv")]
    first, again = (output_of(*command, "--repeats", 2, "--cache", tmp_path, cwd=ROOT) for _ in range(2))
    assert first == again
    assert len(re.findall(r"discrepancy \S+ ± ", first)) == 3 * 3 * 17


@pytest.mark.filterwarnings("ignore")
def test_our_forest_errs_as_diffprivlibs_does(rng):
    from diffprivlib.models import RandomForestClassifier

    features, tested, bounds = rng.random((600, 3)), rng.random((2000, 3)), (np.zeros(3), np.ones(3))
    labels, truth = ((rows[:, 0] + rows[:, 1] > 0.8) * 1 for rows in (features, tested))
    options = {"epsilon": 0.3, "bounds": bounds, "classes": [0, 1], "max_depth": 4, "shuffle": True}
    theirs = [
        RandomForestClassifier(10, random_state=seed, **options).fit(features, labels).predict(tested)
        for seed in range(60)
    ]
    ours = [forest_predictions(rng, features, labels, tested, [0.3], bounds=bounds, depth=4)[0] for _ in range(300)]
    assert np.mean(np.array(ours) == truth) == pytest.approx(np.mean(np.array(theirs) == truth), abs=0.015)


def test_every_figure_in_the_docs_is_drawn_again(tmp_path):
    output_of(sys.executable, "-m", "benchmarks.figures", tmp_path, cwd=ROOT)
    shown = re.findall(r"\(figures/(\w+\.png)\)", (ROOT / "docs/experiments.md").read_text())
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(shown)
