"""Running the application under uvicorn."""

import gc
import ipaddress
import logging
import logging.config
import math
import os
import tempfile
from contextlib import ExitStack

import uvicorn
from starlette.types import ASGIApp

from .logs import logging_config
from .protocol import Protocol
from .settings import Settings

# Longer than the proxy's own keep-alive, so that the proxy never reuses a connection that is being closed.
_KEEP_ALIVE_SECONDS = 75
# More than the requests in flight hold, so that only real garbage starts a collection.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


def serve(settings: Settings) -> None:
    """Workers read their settings from the environment; `settings` decides only where and how many."""
    log_config = logging_config(settings.log_level)
    logging.config.dictConfig(log_config)
    if not settings.api_keys and not _is_loopback(settings.host):
        logging.getLogger("privacy_cost").warning(
            "Listening beyond loopback with no keys: anyone who can reach this port can use the service. "
            "Set PRIVACY_COST_API_KEYS."
        )
    with ExitStack() as stack:
        if settings.workers > 1:
            # prometheus_client reads this when it is imported, which happens only in the workers.
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="privacy-cost-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        uvicorn.run(
            f"{__name__}:own_process_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            log_config=log_config,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            http=Protocol,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=math.ceil(settings.deadline_seconds) + 2,
        )


def own_process_app() -> ASGIApp:
    """The application, where the garbage collector is ours to tune."""
    from .app import create_app

    app = create_app()
    # Under load it would scan all that was imported about once a second, and hold the event loop for 60 ms each time.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    return app


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
