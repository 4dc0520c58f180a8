"""`python -m privacy_cost.api.openapi` prints the document that FastAPI makes of the service."""

import json
from typing import Any

from .app import create_app


def build_document() -> dict[str, Any]:
    return create_app().openapi()


if __name__ == "__main__":
    print(json.dumps(build_document(), indent=2))
