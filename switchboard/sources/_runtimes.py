"""Finding the `Runtime` of a source of `device`."""

from __future__ import annotations

import ctypes
import os
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pkgutil import resolve_name

from .._board import default
from .._core.errors import SourceError
from ._interface import Region, Runtime

_CLASSES = {
    "cuda": "switchboard.sources.cuda._runtime:CudaRuntime",
    "opencl": "switchboard.sources.opencl._runtime:OpenCLRuntime",
}
NAMES = tuple(_CLASSES)


@cache
def runtime(name: str) -> Runtime:
    """Of a source that is attached."""
    found: Runtime = resolve_name(_CLASSES[name])()
    return found


def attach(name: str) -> Runtime:
    default().attach(name)
    return runtime(name)


def hook_early() -> None:
    """For a tool's import. By the time it has a buffer or a kernel, it is too late for OpenCL."""
    if find_spec("pyopencl"):
        with suppress(SourceError):  # the tool attaches again, and then says why it cannot
            default().attach("opencl")


def device_region(address: int, size: int) -> Region | None:
    """None for the host's own memory."""
    if any(domain.name == "opencl.runtime" for domain in default().domains) and (
        region := runtime("opencl").region_at(address, size)
    ):
        return region
    try:
        ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD | os.RTLD_LAZY)
        region = runtime("cuda").region_at(address, size)
    except (OSError, SourceError):  # no driver is loaded, or none that could have given it out
        return None
    if region:
        attach("cuda")
    return region
