"""An endpoint for the example form, which it serves too: `uvicorn --factory examples.form.server:create_app`.

It keeps one report for each sender and mechanism in reports.db. Where people sign in, take the sender from the session.
"""

import hashlib
import sqlite3
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from typing import Annotated
from uuid import UUID

from fastapi import FastAPI, HTTPException
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

FOLDER = Path(__file__).parent
WEB = Path(str(files("privacy_cost") / "web"))


class Submission(BaseModel):
    sender: UUID
    version: str
    report: Annotated[str, Field(max_length=2000)] | None


def create_app(mechanism: Path = FOLDER / "mechanism.json", database: Path = Path("reports.db")) -> FastAPI:
    app = FastAPI(openapi_url=None)
    served = {
        "": WEB / "form.html",
        "form.js": WEB / "form.js",
        "mechanism.json": mechanism,
        "randomize.js": WEB / "randomize.js",
    }

    @app.post("/reports", status_code=204)
    def keep(submission: Submission) -> None:
        if submission.version != hashlib.sha256(mechanism.read_bytes()).hexdigest():
            raise HTTPException(409, "The mechanism has changed.")
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute("CREATE TABLE IF NOT EXISTS reports (sender, version, report, UNIQUE (sender, version))")
            row = (str(submission.sender), submission.version, submission.report)
            if submission.report is None:  # Declining also withdraws what was said under any earlier mechanism.
                connection.execute("UPDATE reports SET report = NULL WHERE sender = ?", row[:1])
            connection.execute("INSERT OR REPLACE INTO reports VALUES (?, ?, ?)", row)

    @app.get("/{name:path}")
    def page(name: str) -> FileResponse:
        if name not in served or not served[name].is_file():
            raise HTTPException(404)
        return FileResponse(served[name])

    return app
