"""The service's settings, from `PRIVACY_COST_*` variables. docs/deployment.md explains each."""

from dataclasses import fields
from typing import Annotated, Literal

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ..operations.limits import MAX_BODY_BYTES, Limits

PREFIX = "PRIVACY_COST_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, hide_input_in_errors=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    workers: int = Field(1, ge=1)
    api_keys: Annotated[list[SecretStr], NoDecode] = []
    cors_origins: Annotated[list[str], NoDecode] = []
    log_level: Literal["info", "warning", "error"] = "info"

    pool_size: int = Field(1, ge=1)
    pool_queue: int = Field(8, ge=0)
    deadline_seconds: float = Field(30, gt=0, allow_inf_nan=False)

    max_body_bytes: int = Field(MAX_BODY_BYTES, ge=1)
    max_groups: int = Field(Limits.max_groups, ge=2, le=Limits.max_groups)
    max_report_rows: int = Field(Limits.max_report_rows, ge=2, le=Limits.max_report_rows)
    max_name_length: int = Field(Limits.max_name_length, ge=1, le=Limits.max_name_length)
    max_scenarios: int = Field(Limits.max_scenarios, ge=1, le=Limits.max_scenarios)
    max_points: int = Field(Limits.max_points, ge=1, le=Limits.max_points)
    max_matrix_cells: int = Field(Limits.max_matrix_cells, ge=4)
    max_simulation_work: int = Field(Limits.max_simulation_work, ge=0)

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, value: object) -> object:
        """Beside a Service called privacy-cost, Kubernetes sets this variable to that Service's address."""
        return cls.model_fields["port"].default if isinstance(value, str) and value.startswith("tcp://") else value

    @field_validator("api_keys", "cors_origins", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        entries = [entry.strip() for entry in value.split(",") if entry.strip()]
        if not entries:
            # A template that expanded to "," must not quietly switch the keys off.
            raise ValueError("is set, but lists nothing")
        return entries

    def limits(self) -> Limits:
        return Limits(**{field.name: getattr(self, field.name) for field in fields(Limits)})
