import math
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import anyio
import httpx
import numpy as np
import pytest

from privacy_cost.api.examples import EXAMPLES
from privacy_cost.client import AsyncClient, Client, ServiceError, clients
from privacy_cost.schemas.routes import ROUTES
from tests.support import ask, randomized, rates


@pytest.mark.parametrize("name", ROUTES)
def test_both_clients_call_every_route(server, name):
    async def asynchronously():
        async with AsyncClient(server.url) as client:
            return await getattr(client, name)(ROUTES[name].request.model_validate(EXAMPLES[name]))

    with Client(server.url) as client:
        answer = getattr(client, name)(EXAMPLES[name])
    assert answer == anyio.run(asynchronously)
    assert (answer if isinstance(answer, str) else answer.model_dump()) == ask(name, **EXAMPLES[name])


def test_an_answers_parts_and_numpy_numbers_can_be_sent(server):
    with Client(server.url) as client:
        first = client.cost({"mechanism": randomized(np.int64(1)), "population": rates()})
        assert client.cost({"mechanism": randomized(), "population": first.population}).are == first.are


def test_a_problem_is_raised_and_nan_is_not_sent(server):
    with Client(server.url) as client:
        with pytest.raises(ServiceError, match="/reference") as raised:
            client.cost(EXAMPLES["cost"] | {"reference": "x"})
        with pytest.raises(ValueError, match="JSON"):
            client.audit(EXAMPLES["audit"] | {"confidence": math.nan})
    assert raised.value.problem.code == "unknown_group"
    assert raised.value.request_id


@pytest.fixture(params=["sync", "async"])
def scripted(request, monkeypatch):
    """Calls a service that gives these responses in turn. Returns the outcome and the waits."""
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(clients.time, "sleep", waits.append)
    monkeypatch.setattr(clients.anyio, "sleep", sleep)

    def run(*responses):
        script = iter(responses)

        def handle(sent):
            assert sent.headers["authorization"] == "Bearer key"
            if isinstance(response := next(script), Exception):
                raise response
            return httpx.Response(response.status_code, headers=response.headers, content=response.content)

        options = {"api_key": "key", "retries": 2, "transport": httpx.MockTransport(handle)}
        try:
            if request.param == "sync":
                return Client(**options).cost(EXAMPLES["cost"]), waits
            return anyio.run(AsyncClient(**options).cost, EXAMPLES["cost"]), waits
        except (ServiceError, httpx.HTTPError) as error:
            return error, waits

    return run


def busy(retry_after):
    return httpx.Response(503, headers={"Retry-After": retry_after}, text="<html>")


def test_retry_after_is_honoured_in_seconds_and_as_a_date(scripted):
    later = format_datetime(datetime.now(UTC) + timedelta(seconds=25), usegmt=True)
    answer, waits = scripted(
        busy("3"), busy(later), httpx.Response(200, json=ask("cost", **EXAMPLES["cost"]) | {"new_field": 1})
    )
    assert answer.reference == "majority"
    assert 3 <= waits[0] < 4 < waits[1] < 26


def test_retry_after_is_honoured_in_the_asctime_form(scripted):
    later = (datetime.now(UTC) + timedelta(seconds=25)).ctime()
    _, waits = scripted(busy(later), httpx.Response(200, json=ask("cost", **EXAMPLES["cost"])))
    assert 4 < waits[0] < 26


def test_retries_are_bounded(scripted):
    error, waits = scripted(httpx.ConnectError("refused"), busy("1"), busy("1"))
    assert (error.problem.status, error.problem.code, len(waits)) == (503, "unexpected_response", 2)


@pytest.mark.parametrize(
    "response",
    [busy("3600"), httpx.Response(422, text=""), httpx.Response(200, text="<html>"), httpx.ReadTimeout("slow")],
)
def test_what_is_not_retried(scripted, response):
    error, waits = scripted(response)
    assert isinstance(error, Exception)
    assert not waits
