"""The HTTP contract, against a live server."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from benchmarks.servers import running
from privacy_cost.api.examples import EXAMPLES
from privacy_cost.schemas import Problem
from privacy_cost.schemas.routes import ROUTES
from tests.support import ask, examples_in, randomized, rates, reply

JSON = {"Content-Type": "application/json"}
COST = json.dumps(EXAMPLES["cost"])


def assert_problem(response, status, code):
    assert response.headers["content-type"] == "application/problem+json"
    problem = Problem.model_validate_json(response.content)
    assert (response.status_code, problem.status, problem.code) == (status, status, code)


@pytest.mark.parametrize("name", ROUTES)
def test_each_published_example_works(http, name):
    operation = http.get("/openapi.json").json()["paths"][ROUTES[name].path]["post"]
    examples, media_type = examples_in(operation["requestBody"]["content"]), ROUTES[name].media_type
    assert examples
    for example in examples:
        response = http.post(ROUTES[name].path, json=example)
        assert response.headers["content-type"].startswith(media_type)
        assert (response.text if media_type == "text/html" else response.json()) == ask(name, **example)


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ("", 400, "invalid_json"),
        ("{", 400, "invalid_json"),
        (b'{"reference": "\xff"}', 400, "invalid_json"),
        ('{"reference": "\\ud800"}', 400, "invalid_json"),
        (COST.replace("1.0", "NaN"), 400, "invalid_json"),
        (COST.replace("1.0", "1e999"), 422, "out_of_range"),
        (COST.replace("1.0", "9" * 400), 422, "wrong_type"),
        (COST.replace('"epsilon"', '"epsilon": 9, "epsilon"'), 400, "duplicate_key"),
        ("[" * 1000, 400, "nested_too_deeply"),
        ("[" * 1_000_000, 400, "nested_too_deeply"),
        ("[]", 422, "wrong_type"),
        ("null", 422, "wrong_type"),
    ],
    ids=range(12),
)
def test_unreadable_bodies(http, body, status, code):
    assert_problem(http.post("/v1/cost", content=body, headers=JSON), status, code)


def test_routing_and_media_errors(http):
    assert_problem(http.get("/v1/nothing"), 404, "not_found")
    assert_problem(wrong_method := http.get("/v1/cost"), 405, "method_not_allowed")
    assert wrong_method.headers["allow"] == "POST"
    assert_problem(http.post("/v1/cost", content=COST), 415, "unsupported_media_type")
    assert_problem(
        http.post("/v1/cost", content=COST, headers=JSON | {"Content-Encoding": "gzip"}), 415, "unsupported_media_type"
    )


@pytest.mark.parametrize("chunked", [False, True])
def test_the_body_limit_is_exact(http, chunked):
    def post(size):
        body = COST.encode().ljust(size)
        return http.post("/v1/cost", content=iter([body[:100], body[100:]]) if chunked else body, headers=JSON)

    assert post(8 * 2**20).status_code == 200
    assert_problem(post(8 * 2**20 + 1), 413, "body_too_large")


def test_a_byte_order_mark_and_a_charset_are_taken(http):
    assert (
        http.post(
            "/v1/cost", content="\ufeff" + COST, headers={"Content-Type": "Application/JSON; charset=utf-8"}
        ).status_code
        == 200
    )


def test_concurrent_requests_each_get_their_own_answer(http):
    shares = [(0.5, 0.5), (0.7, 0.2, 0.1), (0.9, 0.9), [0.05] * 20]
    requests = [
        {"mechanism": randomized(0.1 + index / 50), "population": rates(shares[index % 7 % 4])} for index in range(200)
    ]
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda request: http.post("/v1/cost", json=request).json(), requests))
    assert answers == [reply("cost", request)[1] for request in requests]


@pytest.mark.parametrize("page", ["/docs", "/"])
def test_pages_load_everything_from_the_service(http, page):
    links = re.findall(r'(?:src|href)="([^"]+)"', http.get(page).text)
    assert len(links) >= 3
    assert not any("//" in link for link in links)
    assert all(http.get(link).status_code == 200 for link in links)


def test_keys_and_cors_are_off_by_default(http):
    response = http.post("/v1/cost", json=EXAMPLES["cost"], headers={"Origin": "https://app.example"})
    assert response.status_code == 200
    assert "access-control-allow-origin" not in response.headers


def test_keys_cors_and_limits_come_from_the_environment():
    settings = {
        "api_keys": "first, second",
        "cors_origins": "https://app.example",
        "max_body_bytes": 2000,
        "max_points": 2,
    }
    with running(**settings) as server, httpx.Client(base_url=server.url, trust_env=False) as http:

        def post(key, path="/v1/cost", request=EXAMPLES["cost"], origin="https://app.example"):
            return http.post(path, json=request, headers={"Authorization": key, "Origin": origin})

        for wrong in ("", "Bearer", "Bearer firs", "Basic first", "Bearer first, second"):
            assert_problem(post(wrong), 401, "unauthorized")
        assert post("Bearer first").headers["access-control-allow-origin"] == "https://app.example"
        assert post("bearer second").status_code == http.get("/healthz").status_code == 200
        assert "access-control-allow-origin" not in post("Bearer first", origin="https://other.example").headers
        assert_problem(post("Bearer first", "/v1/curve", EXAMPLES["curve"]), 422, "limit_exceeded")
        assert_problem(post("Bearer first", request="x" * 2000), 413, "body_too_large")
