"""uvicorn's HTTP protocol, changed in three ways.

An answer's head and body go together. uvicorn writes them apart. If the process is killed in between, a proxy has
already accepted the head, and can no longer send the request to another replica.

An offer to upgrade, which Java's client makes by default, is ignored. uvicorn would drop the request's body.

A request's head is limited in size and in time. uvicorn would keep all of it, and wait for ever.
"""

import asyncio
from functools import cache
from http import HTTPStatus
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ..operations.problems import problem, serialise
from .settings import Settings

_LONGEST_HEAD = 4096
MAX_REQUEST_HEAD_BYTES = 64 * 1024


class PairedWrites:
    """A transport that holds a short write until the next one, or until the event loop's next turn."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._held = b""
        self._call_soon = asyncio.get_running_loop().call_soon

    def write(self, data: bytes) -> None:
        due = bool(self._held) or len(data) > _LONGEST_HEAD
        self._held += data
        if due:
            self._flush()
        else:
            self._call_soon(self._flush)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        data = self._held
        self._held = b""
        if data and not self._transport.is_closing():
            self._transport.write(data)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


@cache
def _deadline_seconds() -> float:
    return Settings().deadline_seconds


class Protocol(HttpToolsProtocol):
    _head_bytes = 0
    """Since the parser last finished a head, a piece of a body or a message, so trailers count too."""
    _head_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, PairedWrites(transport)))
        # uvicorn starts this only after a first answer.
        self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.timeout_keep_alive_handler)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_head_timer()
        self._unset_keepalive_if_required()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        while data and not self.transport.is_closing():
            room = MAX_REQUEST_HEAD_BYTES - self._head_bytes
            if room <= 0:
                detail = f"The limit for a request's line and headers is {MAX_REQUEST_HEAD_BYTES:,} bytes."
                self._refuse(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, "head_too_large", detail)
                break
            piece = data[:room]
            data = data[room:]
            self._head_bytes += len(piece)
            self._feed(piece)
        if self._is_idle and self._head_timer is None and not self.transport.is_closing():
            self._head_timer = self.loop.call_later(_deadline_seconds(), self._head_timed_out)

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        self._stop_head_timer()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    @property
    def _is_idle(self) -> bool:
        """While a request is in hand, its own deadline applies."""
        return self.cycle is None or self.cycle.response_complete

    def _head_timed_out(self) -> None:
        if self._head_bytes:
            self._refuse(HTTPStatus.REQUEST_TIMEOUT, "request_timeout", "The head did not arrive before the deadline.")
        else:  # These were the last bytes of a request that had its answer already.
            self.transport.close()

    def _stop_head_timer(self) -> None:
        if self._head_timer is not None:
            self._head_timer.cancel()
            self._head_timer = None

    def _refuse(self, status: HTTPStatus, code: str, detail: str) -> None:
        body = serialise(problem(status.value, code, detail))
        fields = f"content-type: application/problem+json\r\ncontent-length: {len(body)}\r\nconnection: close"
        if self._is_idle:
            self.transport.write(f"HTTP/1.1 {status.value} {status.phrase}\r\n{fields}\r\n\r\n".encode() + body)
        self.transport.close()

    def _feed(self, data: bytes) -> None:
        while data:
            try:
                self.parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as upgrade:
                data = self._head_without_upgrade() + data[upgrade.args[0] :]
                if self.scope["method"] == "CONNECT":
                    self.send_400_response("This is not a proxy.")
                    break
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
            except httptools.HttpParserError:
                self.send_400_response("Invalid HTTP request received.")
                break

    def _should_upgrade(self) -> bool:
        """So uvicorn starts no request for the first reading of such a head."""
        return True

    def _head_without_upgrade(self) -> bytes:
        start = b"%b %b HTTP/%b" % (self.scope["method"].encode(), self.url, self.scope["http_version"].encode())
        fields = (b"%b: %b" % field for field in self.headers if field[0] != b"upgrade")
        return b"\r\n".join([start, *fields, b"", b""])
