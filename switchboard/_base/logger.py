"""The logger is imported at the first line logged, since structlog is slow to import."""

import logging

import structlog


def get() -> structlog.stdlib.BoundLogger:
    """Return the logger. Its keyword arguments become attributes of the standard record."""
    logger: structlog.stdlib.BoundLogger = structlog.wrap_logger(
        logging.getLogger("switchboard"),
        processors=[structlog.stdlib.render_to_log_kwargs],
        wrapper_class=structlog.stdlib.BoundLogger,
    )
    return logger
