import shutil
from pathlib import Path

import pytest

from tests.support import output_of


@pytest.fixture(scope="session")
def node_project(tmp_path_factory):
    folder = shutil.copytree(Path(__file__).with_name("node"), tmp_path_factory.mktemp("node") / "project")
    output_of("npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", cwd=folder)
    return folder
