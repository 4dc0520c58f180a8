import json
import re
import shutil
import sys
import tarfile
from itertools import product

import numpy as np
import pytest

from examples.private_learning.random_trees import forest_predictions
from tests.manual import command_with
from tests.support import ROOT, output_of, public_data

pytestmark = pytest.mark.extended


def experiment(words, options, folder, environment):
    """The manual's command with `options` that shorten it, in a folder that has its data."""
    command = f"{command_with(words, 'docs/experiments.md')} {options}"
    return output_of("sh", "-c", command, cwd=folder, env=environment)


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(ROOT / "examples", tmp_path / "project/examples").parent


def test_training_on_adult_has_the_predicted_efficiency(server, installed, project):
    shutil.copy(public_data("adult.data"), project)
    environment = installed(command_with("[examples]", "docs/experiments.md"))
    printed = experiment(
        "adult_fair", f"--url {server.url} --rows 4000 --replicates 200 --epsilons 2", project, environment
    )
    _, predicted, measured = map(float, printed.splitlines()[-1].split()[:3])
    assert measured == pytest.approx(predicted, rel=0.3)


def test_the_law_school_experiment_runs_and_resumes(project):
    shutil.copy(public_data("law_school.csv"), project)
    first, again = (experiment(".law_school", "--repeats 2", project, {}) for _ in range(2))
    assert first == again
    assert len(re.findall(r"discrepancy \S+ ± ", first)) == 3 * 3 * 17


def write_pictures(path, rng):
    """Red and blue pictures, and a few pairs of twins, in training and in test, that have the other colour's class."""
    from PIL import Image

    with tarfile.open(path, "w:xz") as archive:

        def add(name, colour, seed):
            pixels = np.random.default_rng(seed).integers(0, 120, (8, 8, 3), np.uint8).repeat(4, 0).repeat(4, 1)
            pixels[..., 2 * colour] += 130
            Image.fromarray(pixels).save(picture := path.with_name("picture.jpg"))
            archive.add(picture, name)

        for split, colour, at in product(("train", "test"), (0, 1), range(200)):
            add(f"{split}/{colour}/{at}.jpg", colour, rng.integers(2**32))
        for split, at in product(("train", "test"), range(20)):
            add(f"{split}/{at % 2}/twin-{at}.jpg", 1 - at % 2, at)


def test_the_pytorch_experiments_find_that_the_minority_pays(installed, project, rng):
    # No pins are kept for PyTorch, whose build differs from machine to machine.
    environment = installed(command_with("[training]", "docs/experiments.md"), pinned=False)

    experiment(".clusters", "--repeats 2 --epochs 10 --hardness 0.1 --epsilons 1", project, environment)
    private, plain = json.loads((project / ".experiments/clusters.json").read_text())
    assert private["minority_accuracy"][0] < min(plain["minority_accuracy"][0], private["floor"]["minority_accuracy"])
    assert private["accuracy"][0] > 0.8
    assert private["discrepancy"][0] > 0.2

    write_pictures(project / "cifar10-jpeg.tar.xz", rng)
    printed = experiment(".cifar10", "--repeats 2 --heads 400 --size 32 --epsilons 3", project, environment)
    assert float(re.search(r"The minority is (\S+)%", printed)[1]) == pytest.approx(100 * 20 / 420, abs=1)
    private, _ = json.loads((project / ".experiments/cifar10.json").read_text())
    assert private["accuracy"][0] > 0.8 > 0.3 > private["minority_accuracy"][0]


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
