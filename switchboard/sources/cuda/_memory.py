"""This module describes device memory as regions, and copies to and from it."""

from __future__ import annotations

import ctypes
from ctypes import byref, c_uint32, c_uint64
from functools import cache

import attrs
import numpy as np

from switchboard import SourceError
from switchboard.sources.device import Bytes, Memory, Region

from .._waits import TIMEOUT_SECONDS
from . import _driver as driver
from ._driver import CU

_ASKED = (
    CU.POINTER_ATTRIBUTE_MEMORY_TYPE,
    CU.POINTER_ATTRIBUTE_CONTEXT,
    CU.POINTER_ATTRIBUTE_DEVICE_ORDINAL,
    CU.POINTER_ATTRIBUTE_RANGE_START_ADDR,
    CU.POINTER_ATTRIBUTE_RANGE_SIZE,
    CU.POINTER_ATTRIBUTE_BUFFER_ID,
    CU.POINTER_ATTRIBUTE_MAPPED,
    CU.POINTER_ATTRIBUTE_IS_MANAGED,
)


@attrs.frozen
class _Pointer:
    """The driver answers in the order of `_ASKED`, with zeros for an address it does not know.

    `start` and `size` are of the reserved addresses, which may be mapped in pieces and in part.
    """

    type: int
    own_context: int
    ordinal: int
    start: int
    size: int
    serial: int
    is_mapped: int
    is_managed: int

    @property
    def is_on_device(self) -> bool:
        return self.type == CU.MEMORYTYPE_DEVICE and bool(self.is_mapped)

    @property
    def context(self) -> int:
        """Memory from a pool belongs to a device, and to no context."""
        return self.own_context or _primary_context(self.ordinal)


@cache
def _primary_context(ordinal: int) -> int:
    return driver.get("cuDevicePrimaryCtxRetain", ordinal)


def _ask(address: int) -> _Pointer:
    count = len(_ASKED)
    answers = (c_uint64 * count)()
    places = (c_uint64 * count)(*(ctypes.addressof(answers) + 8 * at for at in range(count)))
    status = driver.raw(
        "cuPointerGetAttributes", count, (c_uint32 * count)(*_ASKED), places, address
    )
    return _Pointer(*([0] * count if status else answers))


def is_on_device(address: int) -> bool:
    """Return whether it is in device or managed memory."""
    return _ask(address).is_on_device


def is_private_to(context: int, address: int) -> bool | None:
    """Return whether it is in that context's own memory, or None if CUDA does not know it."""
    found = _ask(address)
    if not found.type:
        return None
    return found.is_on_device and not found.is_managed and found.context == context


def _piece_at(address: int, around: _Pointer) -> range | None:
    """Return the mapping there, if that is in the same reservation."""
    if not around.start <= address < around.start + around.size or not is_on_device(address):
        return None
    start, size = c_uint64(), c_uint64()
    driver.call("cuMemGetAddressRange_v2", byref(start), byref(size), address)
    return range(start.value, start.value + size.value)


def _mapped_around(address: int, low: int, high: int) -> Memory | None:
    """Return the address's mapping, joined with its neighbours as far as the two bounds."""
    found = _ask(address)
    if not found.is_on_device:
        return None
    with driver.inside(found.context):
        if (own := _piece_at(address, found)) is None:
            return None
        start, end = own.start, own.stop
        while start > low and (before := _piece_at(start - 1, found)):
            start = before.start
        while end < high and (after := _piece_at(end, found)):
            end = after.stop
    return Memory("cuda", found.context, start, end - start, True, _ask(start).serial)


def region_from(address: int) -> Region | None:
    """Return the region up to the end of what is mapped there, or None unless on a device."""
    if (memory := _mapped_around(address, 0, 1 << 64)) is None:
        return None
    return Region(memory, address - memory.handle, memory.handle + memory.size - address)


def region_at(address: int, size: int) -> Region | None:
    """Return the region, or None unless it is on a device.

    Its memory is only the mappings that it lies in, since an allocator may unmap the others.
    """
    memory = _mapped_around(address, address, address + size)
    return None if memory is None else Region(memory, address - memory.handle, size)


def copy(function: str, context: int, target: int, source: int, size: int) -> None:
    """Copy on a stream of its own, which waits for none of the program's."""
    with driver.inside(context):
        stream = driver.get("cuStreamCreate", CU.STREAM_NON_BLOCKING)
        try:
            driver.call(function, target, source, size, stream)
            if not driver.wait_for(stream, TIMEOUT_SECONDS):
                raise SourceError(f"a copy did not end in {TIMEOUT_SECONDS:g} s")
        finally:
            driver.raw("cuStreamDestroy_v2", stream)


def read(region: Region) -> Bytes:
    content, memory = np.empty(region.size, np.uint8), region.memory
    source = memory.handle + region.offset
    copy("cuMemcpyDtoHAsync_v2", memory.context, content.ctypes.data, source, region.size)
    return content
