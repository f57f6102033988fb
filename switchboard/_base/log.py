"""The package logs these messages, all through the standard logger `switchboard`."""

from __future__ import annotations

from time import monotonic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from structlog.stdlib import BoundLogger

BOARD_NAME = "the board"  # the name of the subscriber that owns a board's own handlers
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
        message = f"{self._handler} failed in {domain}.{callback}"
        if self._failures >= _BURST:
            message += (
                f"; it has failed {self._failures} times, and only one failure in "
                f"{_INTERVAL:g} s is logged now"
            )
        _logger().error(
            message,
            handler=self._handler,
            domain=domain,
            callback=callback,
            failures=self._failures,
            exc_info=error,
        )


def _recipient(subscriber: str) -> str:
    return "the board's handlers" if subscriber == BOARD_NAME else f"the subscriber {subscriber!r}"


def warn_of_drops(subscriber: str) -> None:
    _logger().warning(
        f"events were dropped on their way to {_recipient(subscriber)}, because the queue was full "
        "or they were too large for it; switchboard counts them in stats().dropped",
        subscriber=subscriber,
    )


def warn_of_drops_at_exit(subscriber: str, count: int) -> None:
    events = "1 queued event was" if count == 1 else f"{count} queued events were"
    _logger().warning(
        f"{events} dropped, because the process ended before switchboard could deliver everything "
        f"to {_recipient(subscriber)}; call flush(timeout=None) before the exit to wait for that",
        subscriber=subscriber,
    )


def source_failed(source: str, error: BaseException) -> None:
    _logger().error(f"the source {source!r} failed", source=source, exc_info=error)


def service_failed(error: BaseException) -> None:
    _logger().error("work that was left to the service thread failed", exc_info=error)


def warn_of_gap(trace: str, gap: str) -> None:
    _logger().warning(f"not recorded in {trace}: {gap}")


def source_unusable(source: str, problem: str) -> None:
    _logger().warning(problem, source=source)
