"""A replay has a context of its own, which it reaches through a loader as any program does."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from ctypes import byref, c_uint32, c_uint64

import attrs
import numpy as np

from switchboard import ArgumentValueError, SourceError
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

from ..._native.sources.opencl import hook
from .._waits import poll
from ._api import CL, Api, words
from ._loaders import library_at, start_loader
from ._programs import BuiltKernel

_MOST = 64  # platforms, and devices of each


def _handles(api: Api, function: str, *subject: int) -> list[int]:
    found, count = (c_uint64 * _MOST)(), c_uint32()
    api.raw(function, *subject, _MOST, found, byref(count))
    return found[: count.value]


def _loader(path: str) -> Api:
    library = ctypes.CDLL(path)
    return Api(lambda name: ctypes.cast(getattr(library, name, 0), ctypes.c_void_p).value or 0)


class OpenCLReplayContext(ReplayContext):
    def __init__(self, wanted: Mapping[str, str]) -> None:
        start_loader()
        choices = [
            (api, device)
            for api in (_loader(str(library_at(code))) for code in hook.loaders())
            for platform in _handles(api, "clGetPlatformIDs")
            for device in _handles(api, "clGetDeviceIDs", platform, CL.DEVICE_TYPE_ALL)
        ]
        if not choices:
            raise SourceError("OpenCL has no device here")
        api, device = self._api, self._device = max(
            choices, key=lambda choice: len(choice[0].describe(choice[1]).items() & wanted.items())
        )
        self.device = api.describe(device)
        self._owned = ExitStack()
        self._is_stuck = False
        self._context = api.create("clCreateContext", None, 1, words([device]), None, None)
        self._owned.callback(api.raw, "clReleaseContext", self._context)
        self._queue = api.create(
            "clCreateCommandQueue", self._context, device, CL.QUEUE_PROFILING_ENABLE
        )
        self._owned.callback(api.raw, "clReleaseCommandQueue", self._queue)
        self._parts: dict[Region, int] = {}

    def load(self, code: Code, symbol: str) -> Kernel:
        kernel = BuiltKernel(self._api, self._context, self._device, code, symbol)
        self._owned.callback(kernel.release)
        return kernel

    def allocate(self, size: int, addressed: bool) -> Memory:
        api = self._api
        if not addressed:
            handle = api.create("clCreateBuffer", self._context, CL.MEM_READ_WRITE, size, None)
            self._owned.callback(api.raw, "clReleaseMemObject", handle)
        elif handle := api.raw("clSVMAlloc", self._context, CL.MEM_READ_WRITE, size, 0):
            self._owned.callback(api.raw, "clSVMFree", self._context, handle)
        else:
            raise SourceError(
                f"{self.device['name']} could not allocate {size} bytes of shared memory"
            )
        return Memory("opencl", self._context, handle, size, addressed)

    def write(self, memory: Memory, content: Bytes) -> None:
        self._copy("clEnqueueWriteBuffer", memory, content, (memory.handle, content.ctypes.data))

    def read(self, memory: Memory) -> Bytes:
        content = np.empty(memory.size, np.uint8)
        self._copy("clEnqueueReadBuffer", memory, content, (content.ctypes.data, memory.handle))
        return content

    def _copy(self, function: str, memory: Memory, host: Bytes, ends: tuple[int, int]) -> None:
        if memory.addressed:
            function, what = "clEnqueueSVMMemcpy", [True, *ends, memory.size]
        else:
            what = [memory.handle, True, 0, memory.size, host.ctypes.data]
        self._api.call(function, self._queue, *what, 0, None, None)

    def retune(
        self,
        geometry: Geometry,
        arguments: Sequence[Argument],
        grid: tuple[int, ...] | None,
        block: tuple[int, ...] | None,
        shared: int | None,
    ) -> tuple[Geometry, Sequence[Argument]]:
        """Return the changed geometry and arguments.

        A new block alone keeps the work-items' number.
        """
        sizes, offsets = (geometry.details.get(key) for key in ("size", "offset"))
        if not (
            isinstance(sizes, list) and isinstance(offsets, list) and len(sizes) == len(offsets)
        ):
            raise ArgumentValueError(
                "the manifest's details need a size and an offset of one length"
            )
        if block is not None:
            geometry = attrs.evolve(geometry, block=block, auto_block=False)
        size = [*sizes, 1, 1][:3]
        if grid is not None:
            size = [blocks * each for blocks, each in zip(grid, geometry.block, strict=True)]
        used = [at + 1 for at in range(3) if max(size[at], geometry.block[at]) > 1]
        dimensions = max([len(sizes), *used])
        offset = [*offsets, 0, 0]
        details = {"size": size[:dimensions], "offset": offset[:dimensions]}
        if shared is not None:
            if sum(each.kind == "local" for each in arguments) != 1:
                raise ArgumentValueError(
                    "shared sets the size of a __local argument, so the kernel must have just one"
                )
            arguments = [
                Argument("local", shared) if each.kind == "local" else each for each in arguments
            ]
        return attrs.evolve(geometry, details=details), arguments

    def run(
        self, kernel: Kernel, geometry: Geometry, arguments: Sequence[Argument], seconds: float
    ) -> int:
        assert isinstance(kernel, BuiltKernel)
        api = self._api
        kernel.set_arguments([self._bound(argument) for argument in arguments])
        size, offset = geometry.details["size"], geometry.details["offset"]
        block = None if geometry.auto_block else geometry.block[: len(size)]
        event = api.enqueue(
            "clEnqueueNDRangeKernel", self._queue, kernel.handle, len(size),
            words(offset if any(offset) else None), words(size), words(block),
        )  # fmt: skip
        try:
            api.call("clFlush", self._queue)
            if not poll(lambda: api.status_of(event) <= CL.COMPLETE, seconds):
                self._is_stuck = True
                raise SourceError(f"the kernel did not end in {seconds:g} s")
            return api.duration_of(event)
        finally:
            api.raw("clReleaseEvent", event)

    def _bound(self, argument: Argument) -> Argument:
        if argument.kind == "value":
            value = bytearray(argument.value)
            for at, each in argument.pointers.items():
                value[at : at + 8] = (each.memory.handle + each.offset).to_bytes(8, "little")
            return attrs.evolve(argument, value=bytes(value))
        if (region := argument.pointers.get(0)) is None:
            return argument
        memory = region.memory
        if memory.addressed or region.size == memory.size:
            handle = memory.handle + region.offset
        elif (handle := self._parts.get(region, 0)) == 0:
            handle = self._parts[region] = self._api.create(
                "clCreateSubBuffer", memory.handle, 0, CL.BUFFER_CREATE_TYPE_REGION,
                words([region.offset, region.size]),
            )  # fmt: skip
            self._owned.callback(self._api.raw, "clReleaseMemObject", handle)
        return attrs.evolve(argument, size=8, value=handle.to_bytes(8, "little"))

    def close(self) -> None:
        if not self._is_stuck:  # or the kernel is still using it all
            self._owned.close()
