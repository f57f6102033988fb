"""This module reads memory at an operation's place in its stream."""

from __future__ import annotations

import threading
from collections.abc import Sequence

from switchboard import SourceError
from switchboard.sources.device import Reading, Region

from ..._native.sources.cuda import maps
from ..._native.sources.shared import calls
from .._waits import TIMEOUT_SECONDS
from . import _driver as driver
from ._driver import CU
from ._memory import read


class _Thread(threading.local):
    def __init__(self) -> None:
        self.group: list[AfterGroup] = []


_thread = _Thread()


def is_collective(symbol: str | None) -> bool:
    """Return whether it is NCCL's kernel, which waits for ranks that this thread may yet launch."""
    return (symbol or "").removeprefix("_Z").lstrip("0123456789").startswith("nccl")


def read_when_idle(stream: int, regions: Sequence[Region]) -> Reading:
    try:
        if not driver.wait_for(stream, TIMEOUT_SECONDS):
            return Reading(problem=f"the stream's work did not end in {TIMEOUT_SECONDS:g} s")
        return Reading([read(region) for region in regions])
    except SourceError as error:
        return Reading(problem=str(error))


def end_group(if_in: int | None = None) -> None:
    """Finish this thread's readings of collectives. With `if_in`, one must be in that context."""
    if if_in is None or any(reading.context == if_in for reading in _thread.group):
        while _thread.group:
            _thread.group.pop(0).finish(TIMEOUT_SECONDS)


class AfterGroup(Reading):
    """This reading is made once a collective has ended, and before the thread's next work."""

    def __init__(self, context: int, stream: int, regions: Sequence[Region]) -> None:
        super().__init__()
        self.context, self._regions = context, regions
        with driver.inside(context):
            self._event = driver.get("cuEventCreate", CU.EVENT_DISABLE_TIMING)
            driver.call("cuEventRecord", self._event, stream)
        self._lock = threading.Lock()
        _thread.group.append(self)

    def wait(self, seconds: float | None = None) -> bool:
        if self._event and not maps.is_anything_capturing():
            call = calls.call()
            may_block = self in _thread.group and not (call and is_collective(call[3]))
            self.finish(TIMEOUT_SECONDS if may_block and seconds != 0 else 0)
        return not self._event

    def finish(self, seconds: float) -> None:
        """Wait for the collective, and read. With no seconds, read only if it has ended."""
        with self._lock:
            if not self._event:
                return
            try:
                if driver.wait_for(self._event, seconds, "cuEventQuery"):
                    self.arrays = [read(region) for region in self._regions]
                elif seconds:
                    self.problem = f"the collective did not end in {seconds:g} s"
                else:
                    return
            except SourceError as error:
                self.problem = str(error)
            driver.raw("cuEventDestroy_v2", self._event)
            self._event = 0
