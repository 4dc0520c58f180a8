"""JSON logs, one object a line on standard error. No part of a request's body or headers is ever passed in."""

import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

import orjson


def line(level: str, message: str, fields: dict[str, Any]) -> str:
    entry = {"time": datetime.now(UTC), "level": level, "message": message, **fields}
    return orjson.dumps(entry).decode()


def log_request(fields: dict[str, Any]) -> None:
    """Written directly: `logging` costs several times what writing the line does."""
    sys.stderr.write(line("info", "request", fields) + "\n")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, Any] = {"logger": record.name}
        if hasattr(record, "request_id"):
            fields["request_id"] = record.request_id
        if record.exc_info and record.exc_info[0]:
            # An exception's own text may quote the request, so only its type and place are kept.
            frames = traceback.extract_tb(record.exc_info[2])
            fields["exception"] = record.exc_info[0].__name__
            fields["stack"] = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames]
        return line(record.levelname.lower(), record.getMessage().strip(), fields)


def logging_config(level: str) -> dict[str, Any]:
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": f"{__name__}.JsonFormatter"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"handlers": ["stderr"], "level": level.upper()},
    }
