import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.manual import PINNED
from tests.support import ROOT, output_of


@pytest.fixture(scope="session")
def node_project(tmp_path_factory):
    folder = shutil.copytree(Path(__file__).with_name("node"), tmp_path_factory.mktemp("node") / "project")
    output_of("npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", cwd=folder)
    return folder


@pytest.fixture
def installed(tmp_path):
    """Runs a `pip install` in an empty environment, and gives the variables with which no other is found."""
    folder = tmp_path / "venv"

    def installed(command, pinned=True):
        output_of(sys.executable, "-m", "venv", folder)
        own = Path(sys.executable).parent
        others = [place for place in os.environ["PATH"].split(os.pathsep) if Path(place) != own]
        environment = {"PATH": os.pathsep.join([str(folder / "bin"), *others])}
        output_of("sh", "-c", command, cwd=ROOT, env=environment | (PINNED if pinned else {}))
        return environment

    yield installed
    shutil.rmtree(folder, ignore_errors=True)
