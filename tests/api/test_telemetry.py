import json
import logging

import anyio
import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from pydantic import ValidationError

from benchmarks.servers import running
from privacy_cost.api import server as serving
from privacy_cost.api.examples import EXAMPLES
from privacy_cost.api.logs import JsonFormatter
from privacy_cost.api.settings import Settings
from privacy_cost.api.telemetry import Observed, Telemetry


@pytest.mark.slow
def test_metrics_add_up_over_workers_and_nothing_private_is_kept():
    request = json.loads(json.dumps(EXAMPLES["cost"]).replace("minority", "SECRET-group"))
    headers = {"Authorization": "Bearer SECRET-key", "Connection": "close"}
    with (
        running(workers=2, api_keys="SECRET-key") as server,
        httpx.Client(base_url=server.url, headers=headers, trust_env=False) as http,
    ):
        for _ in range(60):
            http.post("/v1/cost", json=request)
        named = http.post("/v1/cost", json=request | {"reference": "SECRET-typo"}, headers={"X-Request-ID": "trace-1"})
        unusable = http.get("/SECRET-path?SECRET-query", headers={"X-Request-ID": '"SECRET id"'})
        scrapes = [http.get("/metrics").text for _ in range(8)]
        log = server.log.read_text()
    for scrape in scrapes:
        samples = [sample for family in text_string_to_metric_families(scrape) for sample in family.samples]
        counts = {
            (one.labels["route"], one.labels["status"]): one.value
            for one in samples
            if one.name == "privacy_cost_requests_total"
        }
        assert (counts["/v1/cost", "200"], counts["/v1/cost", "422"], counts["other", "404"]) == (60, 1, 1)
    assert "SECRET" not in log + "".join(scrapes)
    entries = {entry.get("request_id"): entry for entry in map(json.loads, log.splitlines())}
    assert (named.headers["x-request-id"], entries["trace-1"]["status"]) == ("trace-1", 422)
    assert entries[unusable.headers["x-request-id"]]["route"] == "other"


def test_a_fault_gives_a_problem_document_and_logs_no_text_of_the_request(caplog):
    async def faulty(scope, receive, send):
        raise KeyError(scope["path"])

    async def call():
        transport = httpx.ASGITransport(Observed(faulty, Telemetry(), [], log_requests=False))
        async with httpx.AsyncClient(transport=transport) as client:
            return await client.get("http://service.test/SECRET")

    response = anyio.run(call)
    assert (response.status_code, response.json()["code"]) == (500, "internal_error")
    entry = json.loads(JsonFormatter().format(caplog.records[0]))
    assert (entry["exception"], entry["request_id"]) == ("KeyError", response.headers["x-request-id"])
    assert "SECRET" not in str(entry)


@pytest.mark.parametrize(
    ("host", "keys", "warns"),
    [("0.0.0.0", [], True), ("0.0.0.0", ["key"], False), ("::1", [], False), ("localhost", [], False)],
)
def test_listening_beyond_loopback_without_keys_warns(monkeypatch, caplog, host, keys, warns):
    monkeypatch.setattr(serving.uvicorn, "run", lambda *_, **__: None)
    monkeypatch.setattr(logging.config, "dictConfig", lambda _: None)
    serving.serve(Settings(host=host, api_keys=keys))
    assert ("PRIVACY_COST_API_KEYS" in caplog.text) == warns


def test_a_key_list_of_only_commas_does_not_switch_keys_off(monkeypatch):
    monkeypatch.setenv("PRIVACY_COST_API_KEYS", " , ")
    with pytest.raises(ValidationError, match="lists nothing"):
        Settings()
