"""Device memory as regions, and copying to and from it."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from ctypes import c_uint32, c_uint64
from functools import cache

import numpy as np

from switchboard import SourceError
from switchboard.sources.device import Bytes, Memory, Reading, Region

from .._polling import TIMEOUT_SECONDS
from . import _driver as driver
from ._driver import CU

_ASKED = (
    CU.POINTER_ATTRIBUTE_MEMORY_TYPE,
    CU.POINTER_ATTRIBUTE_CONTEXT,
    CU.POINTER_ATTRIBUTE_DEVICE_ORDINAL,
    CU.POINTER_ATTRIBUTE_RANGE_START_ADDR,
    CU.POINTER_ATTRIBUTE_RANGE_SIZE,
    CU.POINTER_ATTRIBUTE_BUFFER_ID,
)


@cache
def _primary_context(ordinal: int) -> int:
    return driver.get("cuDevicePrimaryCtxRetain", ordinal)


def region_from(address: int) -> Region | None:
    """To the end of its allocation. None unless it is in device or managed memory."""
    count = len(_ASKED)
    answers = (c_uint64 * count)()
    places = (c_uint64 * count)(*(ctypes.addressof(answers) + 8 * at for at in range(count)))
    status = driver.raw(
        "cuPointerGetAttributes", count, (c_uint32 * count)(*_ASKED), places, address
    )
    type, context, ordinal, start, size, serial = answers
    if status or type != CU.MEMORYTYPE_DEVICE or not start <= address < start + size:
        return None
    # Memory from a pool belongs to a device, and to no context.
    memory = Memory("cuda", context or _primary_context(ordinal), start, size, True, serial)
    return Region(memory, address - start, start + size - address)


def copy(function: str, context: int, target: int, source: int, size: int) -> None:
    """On a stream of its own, which waits for none of the program's."""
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


def read_when_idle(stream: int, regions: Sequence[Region]) -> Reading:
    try:
        if not driver.wait_for(stream, TIMEOUT_SECONDS):
            return Reading(problem=f"the stream's work did not end in {TIMEOUT_SECONDS:g} s")
        return Reading([read(region) for region in regions])
    except SourceError as error:
        return Reading(problem=str(error))
