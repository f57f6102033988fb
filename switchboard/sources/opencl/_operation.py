"""This module puts reads around a command that the program is enqueueing.

The reads never block. They join the command's wait list, or wait for its event. While any user
event is unset, a tool waits for them only briefly, since the program may be about to set it.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from ctypes import c_uint64
from typing import Any

from switchboard.sources.device import ADDRESSES, Extent, Operation, Reading, Region

from ..._native.sources.opencl import additions
from ..._native.sources.shared import calls
from ._api import CL, LAYOUTS, NAMES, quiet, words
from ._memory import EventReading, region_of

# The ends of a copy: a buffer's field and its offset's, and the pointers' fields.
_BUFFERS = {"buffer": "offset", "src_buffer": "src_offset", "dst_buffer": "dst_offset"}
_POINTERS = ("ptr", "src_ptr", "dst_ptr", "svm_ptr")


class Command(Operation):
    """This edits a call's arguments on their way down, and `close` puts the program's own back."""

    def __init__(self) -> None:
        call = calls.call()
        assert call is not None
        self.function = NAMES[call[0]]
        self.args: Any = LAYOUTS[self.function].from_address(call[1])
        self._given = bytes(self.args)
        self.queue: int = self.args.command_queue
        self.context = quiet().number("clGetCommandQueueInfo", self.queue, CL.QUEUE_CONTEXT)
        self.properties = quiet().number("clGetCommandQueueInfo", self.queue, CL.QUEUE_PROPERTIES)
        self._own_event = c_uint64()
        self._kept: list[object] = []

    def ask_for_event(self) -> None:
        """Have the call return an event.

        The caller must keep this object alive through the call.
        """
        if not self.args.event:
            self._point("event", self._own_event)

    @property
    def event(self) -> int:
        """This is the command's event, at the exit of a call that succeeded."""
        event: int = self.args.event[0]
        return event

    @property
    def waits(self) -> list[int]:
        listed = self.args.event_wait_list
        return listed[: self.args.num_events_in_wait_list] if listed else []

    def extents(self) -> list[Extent]:
        size = getattr(self.args, "size", None)  # rectangles and images have none
        found = [
            Extent(ADDRESSES, getattr(self.args, name) or 0, size)
            for name in _POINTERS
            if hasattr(self.args, name)
        ]
        for name, offset in _BUFFERS.items():
            if region := region_of(getattr(self.args, name, None) or 0):
                if size is not None:
                    region = Region(region.memory, region.offset + getattr(self.args, offset), size)
                found.append(region.extent)
        return found

    def read_before(self, regions: Sequence[Region]) -> Reading:
        self.ask_for_event()
        waits = self.waits
        if not regions and not waits and self._is_out_of_order:
            return Reading()  # a marker would make it wait for all earlier commands
        reading = EventReading(self.queue, regions, waits)
        if not reading.problem:
            self._kept.append(reading)
            self._point("event_wait_list", words([*waits, *reading.events]))
            self.args.num_events_in_wait_list = len(waits) + len(reading.events)
        return reading

    def read_after(self, regions: Sequence[Region]) -> Reading:
        reading = EventReading(self.queue, regions, [self.event])
        if regions and self._is_out_of_order and not self._own_event and not reading.wait():
            # What the program orders after this command must come after our reads too.
            marker = quiet().enqueue(
                "clEnqueueMarkerWithWaitList", self.queue, after=[self.event, *reading.events]
            )
            additions.stand_in(marker, self.event, self.queue, True)
            self.args.event[0] = marker
        return reading

    def close(self) -> None:
        ctypes.memmove(ctypes.addressof(self.args), self._given, len(self._given))
        self._kept.clear()
        if self._own_event:
            quiet().raw("clReleaseEvent", self._own_event.value)

    @property
    def _is_out_of_order(self) -> bool:
        return bool(self.properties & CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)

    def _point(self, field: str, target: Any) -> None:
        self._kept.append(target)
        pointer = ctypes.cast(ctypes.addressof(target), ctypes.POINTER(ctypes.c_void_p))
        setattr(self.args, field, pointer)
