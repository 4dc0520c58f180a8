"""The sync and the async client, with a method for each route."""

import random
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property, partial
from typing import Any, Generic, Self, overload

import anyio
import httpx
from pydantic import BaseModel, ValidationError

from ..schemas import routes
from ..schemas.encoding import encoded
from ..schemas.routes import AnswerT, RequestT, Route
from .errors import error_from

Body = Mapping[str, Any]
# A read timeout is left out: the work may still be running, and the caller's patience is spent.
_TRANSIENT_FAULTS = (httpx.NetworkError, httpx.RemoteProtocolError, httpx.ConnectTimeout)
_TRANSIENT_STATUSES = frozenset({429, 502, 503, 504})


@dataclass(frozen=True)
class _Retries:
    limit: int
    longest_wait: float

    def wait(self, attempt: int, response: httpx.Response | None) -> float | None:
        """Seconds to wait after this attempt, counted from 0; None to give up."""
        if attempt >= self.limit or (response is not None and response.status_code not in _TRANSIENT_STATUSES):
            return None
        asked = 0.0 if response is None else _retry_after(response.headers.get("retry-after", ""))
        if asked > self.longest_wait:
            return None  # Coming back early would ignore the server.
        # The jitter keeps clients that were refused together from returning together.
        return min(asked + random.uniform(0.1, 0.3) * 2.0 ** min(attempt, 10), self.longest_wait)


def _retry_after(header: str) -> float:
    if header.strip().isdecimal():
        return float(header)
    try:
        moment = parsedate_to_datetime(header)
    except ValueError:
        return 0.0
    # The asctime form names no zone, and every HTTP date is in UTC.
    return max((moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0)


class _Method(Generic[RequestT, AnswerT]):
    """A route as a method, typed as a plain call on `Client` and as a coroutine on `AsyncClient`."""

    def __init__(self, route: Route[RequestT, AnswerT]) -> None:
        self._route = route

    @overload
    def __get__(self, client: "Client", owner: type) -> Callable[[RequestT | Body], AnswerT]: ...

    @overload
    def __get__(self, client: "AsyncClient", owner: type) -> Callable[[RequestT | Body], Awaitable[AnswerT]]: ...

    def __get__(self, client: Any, owner: type) -> Any:
        return self if client is None else partial(client._call, self._route)


class _Routes:
    """Each method takes its request model from `privacy_cost.schemas`, or the same as a dictionary."""

    cost = _Method(routes.COST)
    cost_batch = _Method(routes.COST_BATCH)
    curve = _Method(routes.CURVE)
    audit = _Method(routes.AUDIT)
    audit_batch = _Method(routes.AUDIT_BATCH)
    monitor = _Method(routes.MONITOR)
    scores = _Method(routes.SCORES)
    models = _Method(routes.MODELS)
    report = _Method(routes.REPORT)
    read = _Method(routes.READ)
    plan_sample_size = _Method(routes.PLAN_SAMPLE_SIZE)
    plan_epsilon = _Method(routes.PLAN_EPSILON)
    plan_detectable_gap = _Method(routes.PLAN_DETECTABLE_GAP)
    plan_power = _Method(routes.PLAN_POWER)
    plan_whom_to_ask = _Method(routes.PLAN_WHOM_TO_ASK)
    plan_training = _Method(routes.PLAN_TRAINING)
    compare_mechanisms = _Method(routes.COMPARE_MECHANISMS)
    design_mechanism = _Method(routes.DESIGN_MECHANISM)
    risk_parity = _Method(routes.RISK_PARITY)
    long_tail = _Method(routes.LONG_TAIL)

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        api_key: str | None = None,
        timeout: float = 40.0,
        retries: int = 3,
        longest_wait: float = 30.0,
        **httpx_options: Any,
    ) -> None:
        """`timeout` is for one attempt, and exceeds the service's deadline. Other options go to httpx."""
        headers = httpx.Headers(httpx_options.pop("headers", None))
        headers["content-type"] = "application/json"
        if api_key:
            headers["authorization"] = f"Bearer {api_key}"
        self._options = {"base_url": url, "headers": headers, "timeout": timeout, **httpx_options}
        self._retries = _Retries(retries, longest_wait)


class Client(_Routes):
    """Calls the service. Refusals are raised as `ServiceError`."""

    @cached_property
    def _http(self) -> httpx.Client:
        return httpx.Client(**self._options)

    def _call(self, route: Route[RequestT, AnswerT], request: BaseModel | Body) -> AnswerT:
        content = encoded(request)
        attempt = 0
        while True:
            try:
                response = self._http.post(route.path, content=content)
            except _TRANSIENT_FAULTS:
                wait = self._retries.wait(attempt, None)
                if wait is None:
                    raise
            else:
                wait = self._retries.wait(attempt, response)
                if wait is None:
                    return _decoded(route, response)
            time.sleep(wait)
            attempt += 1

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Routes):
    """`Client`, with coroutines for methods."""

    @cached_property
    def _http(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(**self._options)

    async def _call(self, route: Route[RequestT, AnswerT], request: BaseModel | Body) -> AnswerT:
        content = encoded(request)
        attempt = 0
        while True:
            try:
                response = await self._http.post(route.path, content=content)
            except _TRANSIENT_FAULTS:
                wait = self._retries.wait(attempt, None)
                if wait is None:
                    raise
            else:
                wait = self._retries.wait(attempt, response)
                if wait is None:
                    return _decoded(route, response)
            await anyio.sleep(wait)
            attempt += 1

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _decoded(route: Route[RequestT, AnswerT], response: httpx.Response) -> AnswerT:
    if response.status_code != 200:
        raise error_from(response)
    try:
        return route.decoded(response.content)
    except ValidationError as error:
        raise error_from(response) from error
