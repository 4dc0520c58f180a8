"""Each `pip install` of the manual, in an empty environment, is enough for what the manual says that it is for."""

import json
import os
import shutil

import pytest

from benchmarks.servers import running
from tests.manual import GUIDES, PAGES, PINNED, blocks, check_page, check_readme_example, command_with, commands
from tests.support import ROOT, output_of

pytestmark = pytest.mark.extended
WITH_MORE_EXTRAS = [ROOT / "docs/mechanisms.md", ROOT / "docs/guides/fair-model.md"]
SPARK = """
import json, privacy_cost
from pyspark.sql import SparkSession

spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
frame = spark.sql("SELECT * FROM VALUES ('a', 1), ('a', 0), ('b', 1) AS people(race, hired)")
print(json.dumps(privacy_cost.aggregate(frame, group="race", prediction="hired", keyed_by="true_group")["groups"]))
"""


def test_each_installation_has_a_test():
    """`examples` and `training` are in test_examples.py."""
    named = {one for page in PAGES for one in commands(page) if one.startswith("pip install ")}
    extras = ("sql", "files", "frames", "spark", "files,central", "files,fairlearn", "examples", "training")
    assert named == {"pip install .", *(f"pip install '.[{extra}]'" for extra in extras)}


def test_the_service_alone(installed):
    path = installed(command_with("pip install", "docs/deployment.md"))["PATH"]
    with running([shutil.which("privacy-cost", path=path), "serve"]) as server:
        check_readme_example(server)


def test_the_tutorial_from_its_first_line_and_then_the_guides(tmp_path):
    project = tmp_path / "project"
    shutil.copytree(ROOT / "service", project / "service")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, project)
    check_page("docs/tutorial.md", cwd=project, env=PINNED | {"TMPDIR": str(tmp_path)})
    for guide in [*set(GUIDES) - set(WITH_MORE_EXTRAS)]:
        assert command_with("pip install", guide) == command_with("pip install", "docs/tutorial.md")
        (folder := tmp_path / guide.stem).mkdir()
        check_page(guide, cwd=folder, env={"PATH": f"{project}/.venv/bin{os.pathsep}{os.defpath}"})


@pytest.mark.parametrize("guide", WITH_MORE_EXTRAS, ids=lambda page: page.stem)
def test_a_guide_that_needs_more(installed, tmp_path, guide):
    check_page(guide, cwd=tmp_path, env=installed(command_with("pip install", guide)))


def test_a_query(installed):
    environment = installed(command_with("[sql]", "docs/tables.md"))
    assert '"lending"."decisions"' in output_of(
        "sh", "-c", command_with("sql --dialect postgres", "docs/tables.md"), env=environment
    )


def test_a_data_frame(installed, tmp_path):
    environment = installed(command_with("pip install", "docs/library.md") + " pandas")
    (tmp_path / "first.txt").write_text(blocks("docs/library.md", "pycon")[0])
    assert "Test passed" in output_of("sh", "-c", "python -m doctest -v first.txt", cwd=tmp_path, env=environment)


def test_a_local_spark(installed, tmp_path):
    environment = installed(command_with("[spark]", "docs/tables.md")) | {"SPARK_LOCAL_IP": "127.0.0.1"}
    rows = json.loads(output_of("sh", "-c", 'python -c "$0"', SPARK, cwd=tmp_path, env=environment))
    assert [(row["name"], row["count"], row["sum_g"]) for row in rows] == [("a", 2, 1), ("b", 1, 1)]
