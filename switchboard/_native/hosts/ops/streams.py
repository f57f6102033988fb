"""This module waits for CUDA's legacy default stream, where a C implementation puts its work."""

import ctypes
import os

from .errors import OperatorError

_DRIVER = "libcuda.so.1"
_LEGACY_STREAM = ctypes.c_void_p(1)


def wait_for_default_stream(index: int) -> None:
    """Return once that device's default stream is idle. It never loads the driver."""
    try:
        driver = ctypes.CDLL(_DRIVER, os.RTLD_NOLOAD | os.RTLD_LAZY)
    except OSError:
        return  # without the driver, nothing can have been queued

    def call(function: str, *arguments: object) -> None:
        if status := getattr(driver, function)(*arguments):
            raise OperatorError(f"cannot wait for CUDA:{index}: {function} gave the error {status}")

    device, context = ctypes.c_int(), ctypes.c_void_p()
    call("cuDeviceGet", ctypes.byref(device), index)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)  # the one that libraries share
    try:
        call("cuCtxPushCurrent_v2", context)
        try:
            call("cuStreamSynchronize", _LEGACY_STREAM)
        finally:
            driver.cuCtxPopCurrent_v2(ctypes.byref(context))
    finally:
        driver.cuDevicePrimaryCtxRelease_v2(device)
