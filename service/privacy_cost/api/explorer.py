"""Serving the explorer's files."""

import json
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles

from ..definitions.metrics import NO, YES
from ..definitions.titles import TITLE_RULES
from ..operations.convert.nyc_rules import NYC_LL144

_WEB = Path(__file__).parent.parent / "web"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    # The reader of workbooks unzips them in a worker of its own making.
    "worker-src 'self' blob:; img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
# The page gets these from the service, so that it keeps no copy that could drift.
_RULES = {**TITLE_RULES, "localLaw144": NYC_LL144, "yesOrNo": YES + NO}


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_HEADERS)
        return response


def add_explorer(app: FastAPI) -> None:
    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def explorer() -> Response:
        return FileResponse(_WEB / "index.html", headers=_HEADERS)

    @app.get("/static/rules.js", include_in_schema=False)
    async def rules() -> Response:
        module = f"export default {json.dumps(_RULES)};"
        return Response(module, headers=_HEADERS, media_type="text/javascript")

    app.mount("/static", _Files(directory=_WEB))
