"""The baseline: a bare FastAPI app whose route validates the same body and returns a constant answer."""

import json
import os
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from privacy_cost.schemas import CostResult, Scenario

app = FastAPI()
ANSWER = CostResult.model_validate(json.loads(Path(os.environ["PRIVACY_COST_ANSWER_FILE"]).read_text()))


@app.post("/v1/cost")
async def cost(scenario: Scenario) -> CostResult:
    return ANSWER


@app.get("/healthz")
async def health() -> dict[str, str]:
    return {"status": "ok"}


if __name__ == "__main__":
    uvicorn.run(app, port=int(os.environ["PRIVACY_COST_PORT"]), access_log=False, ws="none")
