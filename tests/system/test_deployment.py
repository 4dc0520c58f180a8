"""The package as users install it, and the replicas as operators run them."""

import base64
import json
import os
import subprocess
import sys

import httpx
import pytest

from benchmarks.resilience import failover_statuses
from benchmarks.servers import free_port, proxy, running
from privacy_cost import __version__
from privacy_cost.schemas import Problem
from tests.manual import check_readme_example, command_with
from tests.support import ROOT, output_of

pytestmark = pytest.mark.system


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.extended
def test_an_installed_copy_serves_the_readmes_example_from_an_empty_folder(tmp_path, source):
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        output_of(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        target = next(tmp_path.glob("*.whl"))
    output_of(sys.executable, "-m", "venv", tmp_path / "venv")
    output_of(tmp_path / "venv/bin/pip", "install", "--constraint", ROOT / "requirements/runtime.txt", target)
    (empty := tmp_path / "empty").mkdir()
    with running([tmp_path / "venv/bin/privacy-cost", "serve"], cwd=empty) as server:
        check_readme_example(server)
        with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as http:
            pages = ("/", "/docs", "/static/vendor/chart.umd.min.js", "/static/vendor/LICENSE.txt")
            assert [http.get(page).status_code for page in pages] == [200] * 4
            assert http.post("/v1/cost/batch", json={"scenarios": [{}]}).status_code == 200


@pytest.mark.extended
def test_make_run_serves_the_readmes_example():
    output_of("make", ".venv/runtime.installed", cwd=ROOT)
    with running(["make", "run"]) as server:
        check_readme_example(server)


def test_no_request_fails_when_one_replica_is_stopped_and_the_other_killed():
    assert set(failover_statuses(seconds=1)) == {200}


def test_the_proxys_own_errors_are_problem_documents():
    with (
        running() as replica,
        proxy(replica.port, free_port()) as front,
        httpx.Client(base_url=front.url, trust_env=False, headers={"Origin": "https://app.example"}) as http,
    ):
        responses = [http.get("/metrics"), http.post("/v1/cost", content=b" " * (8 * 2**20 + 1))]
        replica.process.kill()
        replica.process.wait()
        responses.append(http.post("/v1/cost", json={}))
        preflight = http.options("/v1/cost", headers={"Access-Control-Request-Method": "POST"})
    assert (preflight.status_code, "Content-Type" in preflight.headers["access-control-allow-headers"]) == (204, True)
    assert {one.headers["access-control-allow-origin"] for one in (*responses[1:], preflight)} == {
        "https://app.example"
    }
    assert (
        [Problem.model_validate_json(one.content).status for one in responses]
        == [one.status_code for one in responses]
        == [404, 413, 503]
    )
    assert {one.headers["content-type"] for one in responses} == {"application/problem+json"}
    assert responses[-1].headers["retry-after"]


def test_every_compose_service_is_confined():
    import yaml

    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert all(
        f"server {name}:8000" in (ROOT / "deploy/nginx.conf").read_text() for name in services.keys() - {"proxy"}
    )
    for service in services.values():
        assert (service["read_only"], service["cap_drop"], "mem_limit" in service) == (True, ["ALL"], True)


def test_the_manuals_compose_command_gives_each_replica_the_keys():
    """As far as Compose goes without an engine: `config` stands in for `up`."""
    for compose in ("docker compose", "docker-compose"):
        if not subprocess.run(f"{compose} version", shell=True, capture_output=True).returncode:
            break
    else:
        pytest.skip("Docker Compose is not installed")
    command = command_with("docker compose up --build", "docs/deployment.md")
    command = command.replace("docker compose up --build", f"{compose} config --format json")
    *replicas, front = sorted(
        json.loads(output_of("sh", "-c", command, cwd=ROOT))["services"].values(), key=lambda one: "ports" in one
    )
    assert [one["environment"]["PRIVACY_COST_API_KEYS"] for one in replicas] == ["first-key,second-key"] * 2
    assert [(one["host_ip"], one["published"]) for one in front["ports"]] == [("127.0.0.1", "8000")]


def test_the_manuals_secret_is_the_one_that_the_manifest_reads(server):
    import yaml

    # kubectl may ask a cluster for its version even in a dry run, so it is given an address of ours.
    command = command_with("kubectl create", "docs/deployment.md") + f" --dry-run=client -o json --server {server.url}"
    secret = json.loads(output_of("sh", "-c", command, env={"KUBECONFIG": os.devnull}))
    deployment, _ = yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text())
    wanted = deployment["spec"]["template"]["spec"]["containers"][0]["env"][0]["valueFrom"]["secretKeyRef"]
    assert (secret["metadata"]["name"], base64.b64decode(secret["data"][wanted["key"]])) == (wanted["name"], b"KEY")


@pytest.mark.filterwarnings("ignore")
def test_the_manifest_fits_kubernetess_schema_and_is_confined():
    import kubernetes_validate
    import yaml

    deployment, service = yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text())
    for resource in (deployment, service):
        kubernetes_validate.validate(resource, "1.32", strict=True)
    pod = deployment["spec"]["template"]
    (container,) = pod["spec"]["containers"]
    assert service["spec"]["selector"] == pod["metadata"]["labels"]
    assert (
        pod["spec"]["securityContext"]["runAsNonRoot"] is container["securityContext"]["readOnlyRootFilesystem"] is True
    )
    assert container["image"].endswith(f":{__version__}")
