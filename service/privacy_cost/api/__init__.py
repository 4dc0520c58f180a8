"""HTTP only. `create_app` is the whole service, and `create_router` its routes for an app of your own."""

from typing import TYPE_CHECKING, Any

from ..lazy import exported

if TYPE_CHECKING:
    from .app import create_app
    from .routes import create_router
    from .settings import Settings

__all__ = ["Settings", "create_app", "create_router"]


def __getattr__(name: str) -> Any:
    # prometheus_client must not load before `serve` has chosen its folder.
    return exported(__name__, name, {"create_app": "app", "create_router": "routes", "Settings": "settings"})
