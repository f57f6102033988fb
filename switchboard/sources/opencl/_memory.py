"""This module makes regions of buffers and shared virtual memory, and reads without blocking."""

from __future__ import annotations

import ctypes
import mmap
from collections.abc import Sequence

import numpy as np

from switchboard import SourceError
from switchboard.sources.device import Bytes, Memory, Reading, Region

from ..._native.sources.opencl import hook, inventory, objects
from .._waits import TIMEOUT_SECONDS, poll
from ._api import CL, quiet

_GATED_PATIENCE = 0.05  # seconds, for work that may be waiting for the program itself
_libc = ctypes.CDLL(None)

# The runtime writes into these when it gets to it, whether or not anyone still wants them.
_unfinished: dict[EventReading, None] = {}


def region_of(handle: int) -> Region | None:
    """Return the region of a buffer, or from an address in shared memory to its end.

    An image or a pipe has none.
    """
    if (found := inventory.memory_at(handle)) is None:
        return None
    start, size, context, serial, addressed = found
    if addressed:
        memory = Memory("opencl", context, start, size, True, serial)
        return Region(memory, handle - start, start + size - handle)

    def ask(buffer: int, what: CL) -> int:
        return quiet().number("clGetMemObjectInfo", buffer, what)

    if ask(handle, CL.MEM_TYPE) != CL.MEM_OBJECT_BUFFER:
        return None
    root = ask(handle, CL.MEM_ASSOCIATED_MEMOBJECT) or handle
    memory = Memory(
        "opencl", context, root, ask(root, CL.MEM_SIZE), False, 0, ask(root, CL.MEM_HOST_PTR)
    )
    return Region(memory, ask(handle, CL.MEM_OFFSET), size)


def is_host_address(word: int) -> bool:
    """Return whether a word is a mapped address, which some devices can follow.

    Below 4 GiB it is far more likely to be a number.
    """
    page = ctypes.c_void_p(word - word % mmap.PAGESIZE)
    question = page, ctypes.c_size_t(1), ctypes.create_string_buffer(1)
    return word >= 1 << 32 and _libc.mincore(*question) == 0


class EventReading(Reading):
    """This reads regions in a queue's order. With no regions, it is a marker."""

    def __init__(
        self, queue: int, regions: Sequence[Region], after: Sequence[int], may_be_gated: bool = True
    ) -> None:
        self._may_be_gated = may_be_gated
        self.arrays = [np.empty(region.size, np.uint8) for region in regions]
        self.events: list[int] = []
        self._ended = self._is_flushed = False
        self._queue = queue
        quiet().raw("clRetainCommandQueue", queue)
        self._is_held_up = not all(earlier.wait(0) for earlier in list(_unfinished))
        try:
            for region, array in zip(regions, self.arrays, strict=True):
                self.events.append(_enqueue_read(queue, region, array, after))
            if not regions:
                marker = quiet().enqueue("clEnqueueMarkerWithWaitList", queue, after=after)
                self.events.append(marker)
        except SourceError as error:
            self.problem = str(error)
        finally:
            _unfinished[self] = None

    def wait(self, seconds: float | None = None) -> bool:
        if seconds is None:
            seconds = TIMEOUT_SECONDS
            if objects.has_unset_user_events():
                seconds = 0 if self._is_held_up else _GATED_PATIENCE
                self._is_held_up = True
        if self.events and not self._is_flushed:
            self._flush()
        return poll(self._has_ended, seconds)

    def _flush(self) -> None:
        """Flush the queue, unless Oclgrind would run the work here and wait for a user event."""
        api, queue = quiet(), self._queue
        if self._may_be_gated and objects.has_unset_user_events():
            device = api.number("clGetCommandQueueInfo", queue, CL.QUEUE_DEVICE)
            if api.describe(device)["platform"] == "Oclgrind":
                return
        api.raw("clFlush", queue)
        self._is_flushed = True

    def _has_ended(self) -> bool:
        if not self._ended:
            statuses = [quiet().status_of(event) for event in self.events]
            if any(status < 0 for status in statuses):
                self.problem = f"it waited for an event that failed with {min(statuses)}"
            self._ended = all(status <= CL.COMPLETE for status in statuses)
        if self._ended:
            _unfinished.pop(self, None)
        return self._ended

    def __del__(self) -> None:
        if self._ended and not hook.is_inert():
            for event in self.events:
                quiet().raw("clReleaseEvent", event)
            quiet().raw("clReleaseCommandQueue", self._queue)


def _enqueue_read(queue: int, region: Region, array: Bytes, after: Sequence[int]) -> int:
    api, memory, into = quiet(), region.memory, array.ctypes.data
    if memory.addressed:
        source = memory.handle + region.offset
        return api.enqueue("clEnqueueSVMMemcpy", queue, 0, into, source, region.size, after=after)
    flags = api.number("clGetMemObjectInfo", memory.handle, CL.MEM_FLAGS)
    if not flags & (CL.MEM_HOST_NO_ACCESS | CL.MEM_HOST_WRITE_ONLY):
        place = memory.handle, 0, region.offset, region.size
        return api.enqueue("clEnqueueReadBuffer", queue, *place, into, after=after)
    staging = api.create("clCreateBuffer", memory.context, CL.MEM_READ_WRITE, region.size, None)
    try:
        ends = memory.handle, staging, region.offset, 0, region.size
        copied = api.enqueue("clEnqueueCopyBuffer", queue, *ends, after=after)
        try:
            place = staging, 0, 0, region.size
            return api.enqueue("clEnqueueReadBuffer", queue, *place, into, after=[copied])
        finally:
            api.raw("clReleaseEvent", copied)
    finally:
        api.raw("clReleaseMemObject", staging)


def drain(context: int, seconds: float | None) -> bool:
    """Wait for all that the program has queued in a context."""
    markers = []
    for queue in inventory.retain_queues_of(context, hook.table_below(0)):
        markers.append(EventReading(queue, (), ()))
        quiet().raw("clReleaseCommandQueue", queue)
    return all(marker.wait(seconds) for marker in markers)


def read_now(region: Region) -> Bytes | None:
    """Work that is held up by a user event has not run, so it is not waited for."""
    api, context = quiet(), region.memory.context
    drain(context, None)
    device = api.numbers("clGetContextInfo", context, CL.CONTEXT_DEVICES)[0]
    queue = api.create("clCreateCommandQueue", context, device, 0)
    reading = EventReading(queue, [region], (), may_be_gated=False)
    ended = reading.wait(TIMEOUT_SECONDS)
    api.raw("clReleaseCommandQueue", queue)
    if reading.problem:
        raise SourceError(f"the buffer cannot be read: {reading.problem}")
    return reading.arrays[0] if ended else None
