"""A kernel can run without its program, in a device's primary context."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from ctypes import addressof, byref, c_uint32, c_uint64
from typing import Any

import attrs

from switchboard import SourceError, default
from switchboard.sources.device import (
    Argument,
    Bytes,
    Code,
    Geometry,
    Kernel,
    Memory,
    Region,
    ReplayContext,
)

from . import _driver as driver
from . import _stopwatch
from ._driver import CU, LaunchAttribute
from ._memory import copy, read
from ._modules import LoadedKernel
from ._source import CudaSource


class LaunchConfig(ctypes.Structure):  # CUlaunchConfig
    _fields_ = [
        *((f"{part}Dim{axis}", c_uint32) for part in ("grid", "block") for axis in "XYZ"),
        ("sharedMemBytes", c_uint32),
        ("hStream", c_uint64),
        ("attrs", c_uint64),
        ("numAttrs", c_uint32),
    ]


class CudaReplayContext(ReplayContext):
    def __init__(self, source: CudaSource, wanted: Mapping[str, str]) -> None:
        self._source = source
        driver.call("cuInit", 0)
        devices = [driver.describe(ordinal) for ordinal in range(driver.get("cuDeviceGetCount"))]
        self.device = max(devices, key=lambda device: len(device.items() & wanted.items()))
        ordinal = devices.index(self.device)
        self._tool = default().subscriber("replay")
        _stopwatch.prepare(self._tool)
        self._owned = ExitStack()
        self._is_stuck = False
        self._context = driver.get("cuDevicePrimaryCtxRetain", ordinal)
        self._owned.callback(driver.raw, "cuDevicePrimaryCtxRelease_v2", ordinal)
        self._owned.enter_context(driver.inside(self._context))

    def load(self, code: Code, symbol: str) -> Kernel:
        kernel = LoadedKernel(self._context, code, symbol)
        self._owned.callback(kernel.unload)
        return kernel

    def allocate(self, size: int, addressed: bool) -> Memory:
        address = driver.get("cuMemAlloc_v2", size)
        self._owned.callback(driver.raw, "cuMemFree_v2", address)
        return Memory("cuda", self._context, address, size, True)

    def write(self, memory: Memory, content: Bytes) -> None:
        copy("cuMemcpyHtoDAsync_v2", self._context, memory.handle, content.ctypes.data, memory.size)

    def read(self, memory: Memory) -> Bytes:
        return read(Region(memory, 0, memory.size))

    def retune(
        self,
        geometry: Geometry,
        arguments: Sequence[Argument],
        grid: tuple[int, ...] | None,
        block: tuple[int, ...] | None,
        shared: int | None,
    ) -> tuple[Geometry, Sequence[Argument]]:
        given = {"grid": grid, "block": block, "shared": shared}
        changes = {name: value for name, value in given.items() if value is not None}
        return attrs.evolve(geometry, **changes), arguments  # type: ignore[arg-type]

    def run(
        self, kernel: Kernel, geometry: Geometry, arguments: Sequence[Argument], seconds: float
    ) -> int:
        assert isinstance(kernel, LoadedKernel)
        kernel.allow(geometry)
        values = [_bound(argument) for argument in arguments]
        places = (c_uint64 * len(values))(*map(addressof, values))
        extras: list[Any] = []
        if geometry.details.get("cooperative"):
            extras.append((CU.LAUNCH_ATTRIBUTE_COOPERATIVE, 0, (1,)))
        if isinstance(cluster := geometry.details.get("cluster"), list):
            extras.append((CU.LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 0, tuple(cluster)))
        attributes = (LaunchAttribute * len(extras))(*extras)
        config = LaunchConfig(
            *geometry.grid, *geometry.block, geometry.shared, 0, addressof(attributes), len(extras)
        )
        stopwatch = _stopwatch.Stopwatch(self._source)
        driver.call("cuLaunchKernelEx", byref(config), kernel.handle, places, None)
        try:
            return stopwatch.stop(0, seconds)
        except TimeoutError as error:
            self._is_stuck = True
            raise SourceError(str(error)) from None

    def close(self) -> None:
        self._tool.close()
        if not self._is_stuck:  # or freeing would wait for the kernel
            self._owned.close()


def _bound(argument: Argument) -> ctypes.Array[ctypes.c_char]:
    value = bytearray(argument.value)
    for at, region in argument.pointers.items():
        value[at : at + 8] = region.extent.start.to_bytes(8, "little")
    return ctypes.create_string_buffer(bytes(value))
