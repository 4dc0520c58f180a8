import json
import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import httpx
import numpy as np
import pytest
from hypothesis import settings

from benchmarks.servers import running
from privacy_cost.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def server():
    with running() as live:
        yield live


@pytest.fixture(scope="session")
def http(server):
    with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture
def run(capsys):
    """The command's status, standard output and standard error."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def saved(tmp_path):
    def saved(document, encoding="utf-8"):
        (path := tmp_path / f"{len(list(tmp_path.iterdir()))}.json").write_text(json.dumps(document), encoding)
        return path

    return saved
