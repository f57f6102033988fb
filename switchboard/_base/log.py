"""The package logs these messages, all through the standard logger `switchboard`."""

from __future__ import annotations

from time import monotonic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from structlog.stdlib import BoundLogger

_BURST = 5  # a handler's first failures are all logged
_INTERVAL = 10.0  # seconds between the later ones


def _logger() -> BoundLogger:
    from .logger import get

    return get()


class FailureLog:
    """This logs one handler's failures, at a limited rate."""

    __slots__ = ("_failures", "_handler", "_quiet_until")

    def __init__(self, handler: str) -> None:
        self._handler = handler
        self._failures = 0
        self._quiet_until = 0.0

    def report(self, domain: str, callback: str, error: BaseException) -> None:
        self._failures += 1
        if self._failures > _BURST and monotonic() < self._quiet_until:
            return
        self._quiet_until = monotonic() + _INTERVAL
        _logger().error(
            "a handler failed",
            handler=self._handler,
            domain=domain,
            callback=callback,
            failures=self._failures,
            exc_info=error,
        )


def warn_of_drops(subscriber: str) -> None:
    _logger().warning(
        "events were dropped because the queue was full or they were too large for it; "
        "stats().dropped counts them",
        subscriber=subscriber,
    )


def warn_of_drops_at_exit(subscriber: str, count: int) -> None:
    _logger().warning(
        f"{count} queued events were dropped, because the process ended before their handlers "
        "had taken them; call flush(timeout=None) before the exit to wait for all",
        subscriber=subscriber,
    )


def source_failed(source: str, error: BaseException) -> None:
    _logger().error("a source failed", source=source, exc_info=error)


def service_failed(error: BaseException) -> None:
    _logger().error("work that was left to the service thread failed", exc_info=error)


def warn_of_gap(trace: str, gap: str) -> None:
    _logger().warning(f"not recorded in {trace}: {gap}")


def source_unusable(source: str, problem: str) -> None:
    _logger().warning(problem, source=source)
