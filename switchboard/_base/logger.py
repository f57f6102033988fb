"""The logger is imported at the first line logged, since structlog is slow to import."""

import logging

import structlog
from structlog.typing import EventDict


def _to_record(_logger: object, _method: str, entry: EventDict) -> tuple[tuple[str], EventDict]:
    """Put the fields onto the record, and into the message unless they are given as `extra`."""
    error, extra = entry.pop("exc_info", None), entry.pop("extra", {})
    message = entry.pop("event")
    fields = "".join(f" {key}={value!r}" for key, value in entry.items())
    return (message + fields,), {"exc_info": error, "extra": entry | extra}


def get() -> structlog.stdlib.BoundLogger:
    logger: structlog.stdlib.BoundLogger = structlog.wrap_logger(
        logging.getLogger("switchboard"),
        processors=[_to_record],
        wrapper_class=structlog.stdlib.BoundLogger,
    )
    return logger
