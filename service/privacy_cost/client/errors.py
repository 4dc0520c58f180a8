"""What the client raises. A failure to connect at all stays httpx's own `TransportError`."""

import httpx
from pydantic import ValidationError

from ..definitions.errors import PrivacyCostError
from ..schemas import Problem


class ServiceError(PrivacyCostError):
    """The service refused a request, or failed. `problem` is its problem document."""

    def __init__(self, problem: Problem, request_id: str | None = None) -> None:
        super().__init__("{detail}", detail=problem.detail)
        self.code = problem.code
        self.problem = problem
        self.request_id = request_id
        self.args = (problem, request_id)

    def __str__(self) -> str:
        return f"{self.problem.status} {self.problem.code}: {self.problem.detail}"


def error_from(response: httpx.Response) -> ServiceError:
    try:
        problem = Problem.model_validate_json(response.content)
    except ValidationError:
        problem = Problem(
            type="about:blank",
            title=response.reason_phrase,
            status=response.status_code,
            detail="The answer is not one of privacy-cost's. Check the URL, and any proxy in between.",
            code="unexpected_response",
            errors=[],
        )
    return ServiceError(problem, response.headers.get("x-request-id"))
