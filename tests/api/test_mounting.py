"""The service inside someone else's FastAPI app."""

import anyio
import httpx
import pytest
from fastapi import Depends, FastAPI, Header, HTTPException

from privacy_cost.api import Settings, create_app, create_router
from privacy_cost.api.examples import EXAMPLES
from tests.support import ask


def call(app, method, path, **options):
    async def exchange():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://host.test") as client:
            return await client.request(method, path, **options)

    return anyio.run(exchange)


def staff_only(x_staff: str = Header("")):
    if x_staff != "yes":
        raise HTTPException(403)


@pytest.mark.parametrize("router", [create_router, lambda: create_app().router])
def test_included_routes_are_in_the_hosts_document_and_behind_its_dependencies(router):
    host = FastAPI(separate_input_output_schemas=False)
    host.include_router(router(), prefix="/fairness", dependencies=[Depends(staff_only)])
    read = []

    async def body():
        read.append(True)
        yield b"{"

    headers = {"Content-Type": "application/json"}
    assert (call(host, "POST", "/fairness/v1/audit", content=body(), headers=headers).status_code, read) == (403, [])
    headers["X-Staff"] = "yes"
    assert call(host, "POST", "/fairness/v1/audit", content=body(), headers=headers).json()["code"] == "invalid_json"
    answer = call(host, "POST", "/fairness/v1/audit", json=EXAMPLES["audit"], headers=headers)
    assert answer.json() == ask("audit", **EXAMPLES["audit"])
    described = host.openapi()["paths"]["/fairness/v1/audit"]["post"]["requestBody"]["content"]["application/json"]
    assert described["schema"] == {"$ref": "#/components/schemas/AuditRequest"}


def test_a_mounted_app_keeps_its_keys_pages_and_metrics():
    host = FastAPI()
    host.mount("/fairness", create_app(Settings(api_keys=["key"], log_level="warning")))
    statuses = [
        call(host, "POST", "/fairness/v1/cost", json=EXAMPLES["cost"], headers={"Authorization": key}).status_code
        for key in ("Bearer key", "")
    ]
    assert statuses == [200, 401]
    assert "/fairness/openapi.json" in call(host, "GET", "/fairness/docs").text
    assert 'route="/v1/cost",status="401"} 1' in call(host, "GET", "/fairness/metrics").text
