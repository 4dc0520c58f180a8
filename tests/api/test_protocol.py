"""An answer's head never leaves without its body, and a request's head has limits."""

import asyncio
import json
import socket
from contextlib import suppress
from http.client import HTTPResponse
from unittest.mock import Mock, call

import pytest

from benchmarks.servers import running
from privacy_cost.api.examples import EXAMPLES
from privacy_cost.api.protocol import PairedWrites
from tests.support import output_of


def test_writes_go_in_pairs_and_none_is_lost():
    async def exchange():
        paired = PairedWrites(transport)
        for data in (b"head ", b"body", b"continue"):
            paired.write(data)
        assert transport.write.mock_calls == [call(b"head body")]
        await asyncio.sleep(0)
        paired.write(b"last")
        paired.close()

    transport = Mock(is_closing=lambda: False)
    asyncio.run(exchange())
    assert transport.mock_calls == [*map(call.write, (b"head body", b"continue", b"last")), call.close()]


def test_a_client_that_waits_for_100_continue_gets_it_and_then_a_whole_answer(server):
    body = json.dumps(EXAMPLES["cost"]).encode()
    head = b"POST /v1/cost HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        for _ in range(50):
            connection.sendall(head + b"Content-Length: %d\r\n\r\n" % len(body))
            assert connection.recv(65536) == b"HTTP/1.1 100 Continue\r\n\r\n"
            connection.sendall(body)
            assert "are" in json.loads(connection.recv(65536).partition(b"\r\n\r\n")[2])


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("together", [False, True])
def test_an_offer_to_upgrade_is_ignored(server, together, chunked):
    body = json.dumps(EXAMPLES["cost"]).encode()
    length = b"Transfer-Encoding: chunked" if chunked else b"Content-Length: %d" % len(body)
    body = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body) if chunked else body
    head = (
        b"POST /v1/cost HTTP/1.1\r\nHost: a\r\nConnection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings:"
        b" AA\r\n"
    )
    head += (
        b"Content-Type: application/json\r\n"
        + length
        + b"\r\n"
        + b"Expect: 100-continue\r\n" * (not together)
        + b"\r\n"
    )
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        for _ in range(2):
            connection.sendall(head + body * together)
            if not together:
                assert b"100 Continue" in connection.recv(65536)
                connection.sendall(body)
            response = HTTPResponse(connection)
            response.begin()
            assert "are" in json.loads(response.read())


def test_curl_with_http2(server):
    options = [
        "-s",
        "--noproxy",
        "*",
        "--http2",
        "-H",
        "Content-Type: application/json",
        "-d",
        json.dumps(EXAMPLES["cost"]),
    ]
    assert "are" in json.loads(output_of("curl", *options, f"{server.url}/v1/cost"))


START = b"GET /healthz HTTP/1.1\r\nHost: a\r\n"


def response_to(connection, *pieces):
    with suppress(ConnectionError):  # A refusal may come before all is sent.
        for piece in pieces:
            connection.sendall(piece)
    response = HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read()).get("code")


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        (b"X: " + b"x" * 65_000 + b"\r\n", (200, None)),
        (b"X: " + b"x" * 66_000 + b"\r\n", (431, "head_too_large")),
        (b"X: y\r\n" * 11_000, (431, "head_too_large")),
    ],
    ids=["within", "one field", "many fields"],
)
def test_a_head_has_a_limit_that_each_request_gets_anew(server, field, expected):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        assert response_to(connection, START + b"X: " + b"x" * 60_000 + b"\r\n\r\n") == (200, None)
        assert response_to(connection, START + field + b"\r\n") == expected


def test_trailers_have_the_same_limit(server):
    head = b"POST /v1/cost HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n"
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection, pytest.raises(ConnectionError):
        response_to(connection, head + b"2\r\n{}\r\n0\r\nX: " + b"x" * 200_000 + b"\r\n\r\n")


def test_half_a_head_is_ended_at_the_deadline():
    with running(deadline_seconds=0.05) as server:
        for half in (START, b"\r\n"):
            with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
                assert response_to(connection, half) == (408, "request_timeout")
