"""A kernel's time on the device comes from its activity record.

Two events around it would also count the Python that runs between them.
"""

from switchboard import CHandler, Site, SourceError, Subscriber

from ..._native.sources.cuda import activities, handlers
from . import _driver as driver
from ._source import CudaSource

_AFTER_THE_TOOLS = -2  # a priority, so that a tool can start a stopwatch at the same enter


def prepare(tool: Subscriber) -> None:
    handler = CHandler(handlers.ON_WORK)
    tool.register("device", "launch", handler, site=Site.ENTER, priority=_AFTER_THE_TOOLS)
    tool.register("device", "completed", handler)


class Stopwatch:
    """A stopwatch times this thread's next launch, or the one whose enter it is handling."""

    def __init__(self, source: CudaSource) -> None:
        self._source, self._timer = source, handlers.Timer()

    def stop(self, stream: int, seconds: float) -> int:
        """Return the nanoseconds. A flush is allowed in the callback of a launch."""
        if not driver.wait_for(stream, seconds):
            raise TimeoutError(f"the kernel did not end in {seconds:g} s")
        activities.flush(False)
        if self._timer.read() is None:  # its buffer may also have another device's running work
            self._source.force_completed()
        if (device_ns := self._timer.read()) is None:
            raise SourceError("CUPTI gave no times for the kernel, as when device memory is short")
        return device_ns
