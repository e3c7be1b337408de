"""A server's log: one JSON object a line, on standard error."""

import logging
import traceback
from datetime import UTC, datetime
from typing import Any

import orjson

from mailstore.api.observing import request_id


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage().encode(errors="replace").decode(),
            **getattr(record, "fields", {}),
        }
        if id := request_id.get():
            line["request_id"] = id
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's own message may quote mail or a token, so only its kind and place.
            line["error"] = type(error).__name__
            frames = traceback.extract_tb(error.__traceback__)
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return orjson.dumps(line, option=orjson.OPT_UTC_Z).decode()


def configuration(*, requests: bool) -> dict[str, Any]:
    """For `logging.config.dictConfig`. Libraries only warn, since their chatter quotes mail."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": f"{__name__}.JsonLines"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "mailstore.api.observing": {"level": "INFO" if requests else "WARNING"},
            "mailstore.service.delivery.journal": {"level": "INFO"},
        },
    }
