"""Getting a request answered, here or by a service."""

import json
import os
from typing import Any

from .errors import UsageError

_FLAGS = {"/mechanism/groups": "--domain, once for each group", "/response_rates": "--response-rate"}


def ask(route: str, request: dict[str, Any], url: str | None) -> dict[str, Any]:
    return _ask_here(route, request) if url is None else _ask_service(route, request, url)


def _ask_here(route: str, request: dict[str, Any]) -> dict[str, Any]:
    from ..operations.dispatch import respond
    from ..operations.limits import Limits

    reply = respond(route, json.dumps(request).encode(), Limits())
    document: dict[str, Any] = json.loads(reply.body)
    if reply.status != 200:
        raise _refused(document)
    return document


def _ask_service(route: str, request: dict[str, Any], url: str) -> dict[str, Any]:
    import httpx

    from ..client import Client, ServiceError

    try:
        with Client(url, api_key=os.environ.get("PRIVACY_COST_API_KEY")) as client:
            document: dict[str, Any] = getattr(client, route)(request).model_dump()
            return document
    except ServiceError as error:
        if error.problem.status == 401:
            raise UsageError("The service needs a key. Put a valid one in PRIVACY_COST_API_KEY.") from None
        raise _refused(error.problem.model_dump()) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UsageError(f"The service at --url did not answer: {error or type(error).__name__}") from None


def _refused(problem: dict[str, Any]) -> UsageError:
    lines = []
    for error in problem["errors"]:
        pointer = error["pointer"]
        flag = f" (On the command line: {_FLAGS[pointer]}.)" if pointer in _FLAGS else ""
        lines.append(f"{pointer}: {error['message']}{flag}" if pointer else error["message"])
    return UsageError("\n".join(lines) or problem["detail"])
