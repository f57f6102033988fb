"""This module calls CUDA's driver from Python. Every call releases the GIL."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from ctypes import byref, c_char_p, c_uint32, c_uint64, c_void_p
from enum import IntEnum
from functools import cache
from typing import Any

from switchboard import SourceError

from ..._native.platform.threads import start_python_thread
from .._waits import poll

# Each argument's width: w for 64 bits, h for 32. Tests hold these, and CU, to NVIDIA's headers.
FUNCTIONS = {
    "cuInit": "h",
    "cuDriverGetVersion": "w",
    "cuGetErrorName": "hw",
    "cuDeviceGetCount": "w",
    "cuDeviceGetName": "whh",
    "cuDevicePrimaryCtxRetain": "wh",
    "cuDevicePrimaryCtxRelease_v2": "h",
    "cuDevicePrimaryCtxGetState": "hww",
    "cuCtxGetCurrent": "w",
    "cuCtxGetDevice": "w",
    "cuCtxPushCurrent_v2": "w",
    "cuCtxPopCurrent_v2": "w",
    "cuCtxSynchronize": "",
    "cuStreamCreate": "wh",
    "cuStreamDestroy_v2": "w",
    "cuStreamQuery": "w",
    "cuStreamGetCtx": "ww",
    "cuStreamIsCapturing": "ww",
    "cuThreadExchangeStreamCaptureMode": "w",
    "cuEventCreate": "wh",
    "cuEventDestroy_v2": "w",
    "cuEventRecord": "ww",
    "cuEventQuery": "w",
    "cuPointerGetAttributes": "hwww",
    "cuMemGetAddressRange_v2": "www",
    "cuMemAlloc_v2": "ww",
    "cuMemFree_v2": "w",
    "cuMemcpyDtoHAsync_v2": "wwww",
    "cuMemcpyHtoDAsync_v2": "wwww",
    "cuModuleLoadDataEx": "wwhww",
    "cuModuleUnload": "w",
    "cuModuleGetFunction": "www",
    "cuKernelGetFunction": "ww",
    "cuFuncGetModule": "ww",
    "cuFuncGetParamInfo": "wwww",
    "cuFuncGetAttribute": "whw",
    "cuFuncSetAttribute": "whh",
    "cuLaunchKernelEx": "wwww",
}


class CU(IntEnum):
    STREAM_NON_BLOCKING = 1
    STREAM_CAPTURE_MODE_RELAXED = 2
    EVENT_DISABLE_TIMING = 2
    MEMORYTYPE_DEVICE = 2
    POINTER_ATTRIBUTE_CONTEXT = 1
    POINTER_ATTRIBUTE_MEMORY_TYPE = 2
    POINTER_ATTRIBUTE_BUFFER_ID = 7
    POINTER_ATTRIBUTE_IS_MANAGED = 8
    POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9
    POINTER_ATTRIBUTE_RANGE_START_ADDR = 11
    POINTER_ATTRIBUTE_RANGE_SIZE = 12
    POINTER_ATTRIBUTE_MAPPED = 13
    JIT_ERROR_LOG_BUFFER = 5
    JIT_ERROR_LOG_BUFFER_SIZE_BYTES = 6
    FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
    FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 14
    LAUNCH_ATTRIBUTE_COOPERATIVE = 2
    LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION = 4
    LAUNCH_PARAM_BUFFER_POINTER_AS_INT = 1


class Status(IntEnum):
    INVALID_VALUE = 1
    NOT_FOUND = 500
    NOT_READY = 600


class LaunchAttribute(ctypes.Structure):  # CUlaunchAttribute, as far as we read its value
    _fields_ = [("id", c_uint32), ("pad", c_uint32), ("value", c_uint32 * 16)]


@cache
def function(name: str) -> Any:
    try:
        found = ctypes.CDLL("libcuda.so.1")[name]
    except OSError as error:
        raise SourceError(f"NVIDIA's driver cannot be loaded: {error}") from None
    except AttributeError:
        raise SourceError(
            f"the driver has no {name}: it must be that of CUDA 12.4 or later"
        ) from None
    found.argtypes = [c_void_p if width == "w" else c_uint32 for width in FUNCTIONS[name]]
    return found


def raw(name: str, *arguments: Any) -> int:
    status: int = function(name)(*arguments)
    return status


def check(name: str, status: int) -> None:
    if status:
        text = c_char_p(b"status")
        raw("cuGetErrorName", status, byref(text))
        raise SourceError(f"{name} failed with {(text.value or b'status').decode()} {status}")


def call(name: str, *arguments: Any) -> None:
    check(name, raw(name, *arguments))


def get(name: str, *arguments: Any) -> int:
    """Call a function whose first argument is its answer, and return that."""
    answer = c_uint64()
    call(name, byref(answer), *arguments)
    return answer.value


@contextmanager
def inside(context: int) -> Iterator[None]:
    call("cuCtxPushCurrent_v2", context)
    try:
        yield
    finally:
        get("cuCtxPopCurrent_v2")


@contextmanager
def beside_captures() -> Iterator[None]:
    """Allow calls that no capture depends on, which CUDA would otherwise take to spoil one."""
    mode = c_uint32(CU.STREAM_CAPTURE_MODE_RELAXED)
    call("cuThreadExchangeStreamCaptureMode", byref(mode))
    try:
        yield
    finally:
        call("cuThreadExchangeStreamCaptureMode", byref(mode))


def describe(ordinal: int) -> dict[str, str]:
    name = ctypes.create_string_buffer(256)
    call("cuDeviceGetName", name, len(name), ordinal)
    driver = str(get("cuDriverGetVersion"))
    return {"name": name.value.decode(errors="replace"), "platform": "CUDA", "driver": driver}


def is_capturing(stream: int) -> bool:
    """Return whether the stream is capturing.

    It is taken to be if the driver cannot say, as for the legacy stream beside a capture.
    """
    status = c_uint32()
    return bool(raw("cuStreamIsCapturing", stream, byref(status)) or status)


def wait_for(handle: int, seconds: float, query: str = "cuStreamQuery") -> bool:
    def is_idle() -> bool:
        status = raw(query, handle)
        check("the stream's work", status if status != Status.NOT_READY else 0)
        return status == 0

    return poll(is_idle, seconds)


def on_own_thread(name: str, work: Callable[[], None], seconds: float) -> bool:
    """Run it on a new thread, and return whether it ended in time."""
    return start_python_thread(name, work).acquire(timeout=seconds)


def drain(context: int, seconds: float) -> bool:
    """Wait for the context on a thread of its own, because CUDA's wait has no timeout."""

    def synchronize() -> None:
        with suppress(SourceError), inside(context):  # the next call meets the same error
            call("cuCtxSynchronize")

    return on_own_thread("sb-drain", synchronize, seconds)


@contextmanager
def active_contexts() -> Iterator[set[int]]:
    """Yield this thread's context, and each device's primary one that is in use."""
    count, flags, is_active = c_uint32(), c_uint32(), c_uint32()
    has_started = raw("cuDeviceGetCount", byref(count)) == 0
    contexts = {get("cuCtxGetCurrent")} - {0} if has_started else set()
    with ExitStack() as retained:
        for ordinal in range(count.value if has_started else 0):
            call("cuDevicePrimaryCtxGetState", ordinal, byref(flags), byref(is_active))
            if is_active:
                contexts.add(get("cuDevicePrimaryCtxRetain", ordinal))
                retained.callback(raw, "cuDevicePrimaryCtxRelease_v2", ordinal)
        yield contexts


def drain_all(seconds: float) -> bool:
    with active_contexts() as contexts:
        return all(drain(context, seconds) for context in contexts)
