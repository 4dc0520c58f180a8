"""A typed HTTP client for the service."""

from .clients import AsyncClient, Client
from .errors import ServiceError

__all__ = ["AsyncClient", "Client", "ServiceError"]
