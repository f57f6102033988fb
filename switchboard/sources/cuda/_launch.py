"""A launch or a copy, from inside CUPTI's callbacks for the driver's call.

NVIDIA documents neither calling CUDA there nor changing a call's arguments.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from ctypes import c_uint64
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from switchboard import SourceError
from switchboard.sources.device import (
    ADDRESSES,
    Argument,
    Code,
    Extent,
    Geometry,
    Kernel,
    Launch,
    Measurement,
    Operation,
    Parameter,
    Reading,
    Region,
)

from ..._native.sources.cuda import handlers
from ..._native.sources.shared import calls
from . import _driver as driver
from . import _edits
from ._driver import CU, LaunchAttribute
from ._memory import read_when_idle, region_from
from ._modules import LoadedKernel, as_function, layout_of, module_of
from ._sampling import Sampling
from ._source import CudaSource

_LOWEST_ADDRESS = 1 << 32
_NEAR = 40  # bits: CUDA's allocations lie within a few terabytes of each other
_MOST_ASKED = 4096  # pages that a buffer seems to point into


class Call(Operation):
    def __init__(self, source: CudaSource, data: Any) -> None:
        call = calls.call()
        assert call is not None
        self.row = source._driver_rows[call[0]]
        self.args: Any = self.row.layout.from_address(call[1])
        self.symbol = call[3] or ""
        self.data = data._asdict()
        self.stream: int = data.stream
        self.context = driver.get("cuCtxGetCurrent")

    def extents(self) -> list[Extent]:
        size = self.data["bytes"] if hasattr(self.args, "ByteCount") else None
        return [Extent(ADDRESSES, self.data[end], size) for end in ("source", "destination")]

    def read_before(self, regions: Sequence[Region]) -> Reading:
        return read_when_idle(self.stream, regions)

    read_after = read_before

    def close(self) -> None:
        pass


class KernelCall(Call, Launch):
    def __init__(self, source: CudaSource, data: Any) -> None:
        super().__init__(source, data)
        self._library = source._library
        self._at_close = ExitStack()
        if data.graph:
            self.obstacle = "it launches a whole graph"
        elif data.captured:
            self.obstacle = "it is being captured into a graph"
        elif not hasattr(self.args, "kernelParams"):
            self.obstacle = f"{self.row.name} does not show its arguments"

    @cached_property
    def _function(self) -> int:
        return as_function(self.data["function"])

    def module(self) -> int | None:
        return module_of(self.context, self._function, self.symbol)

    def device(self) -> dict[str, str]:
        return driver.describe(driver.get("cuCtxGetDevice"))

    def geometry(self) -> Geometry:
        details: dict[str, Any] = {"cooperative": "Cooperative" in self.row.name, "cluster": None}
        config = self.args.config[0] if hasattr(self.args, "config") else None
        if config and config.numAttrs:
            for each in (LaunchAttribute * config.numAttrs).from_address(config.attrs):
                if each.id == CU.LAUNCH_ATTRIBUTE_COOPERATIVE:
                    details["cooperative"] = bool(each.value[0])
                elif each.id == CU.LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
                    details["cluster"] = each.value[:3]
        return Geometry(self.data["grid"], self.data["block"], self.data["shared"], False, details)

    def options(self) -> str:
        return ""

    def code(self) -> Code:
        module = self.module()
        return Code(None if module is None else handlers.image(module))

    def parameters(self) -> Sequence[Parameter]:
        return [Parameter(size=size) for _, size in layout_of(self._function)]

    def arguments(self, parameters: Sequence[Parameter] = ()) -> list[Argument]:
        layout = layout_of(self._function)
        if self.args.kernelParams or not layout:
            places = (c_uint64 * len(layout)).from_address(self.args.kernelParams or 0)[:]
        else:
            places = [self._packed_arguments() + offset for offset, _ in layout]
        return [
            _argument(ctypes.string_at(place, size))
            for place, (_, size) in zip(places, layout, strict=True)
        ]

    def _packed_arguments(self) -> int:
        extra = ctypes.cast(getattr(self.args, "extra", None) or 0, ctypes.POINTER(c_uint64))
        at = 0
        while extra and extra[at]:
            if extra[at] == CU.LAUNCH_PARAM_BUFFER_POINTER_AS_INT:
                return int(extra[at + 1])
            at += 2
        raise SourceError("the launch has no arguments, and its kernel needs some")

    def extents(self) -> list[Extent]:
        """A graph, or a kernel that does not tell, may have been given anything."""
        with suppress(SourceError):
            if not self.obstacle:
                return [
                    Extent(ADDRESSES, region.extent.start, None)
                    for argument in self.arguments()
                    for region in argument.pointers.values()
                ]
        return [Extent(ADDRESSES, 0, 1 << 63)]

    def first_pointer(self, words: NDArray[np.uint64]) -> int | None:
        known = [extent.start >> _NEAR for extent in self.extents()]
        near = [high + step for high in known for step in (-1, 0, 1) if high + step > 0]
        suspects = np.flatnonzero(np.isin(words >> np.uint64(_NEAR), near))
        _, firsts = np.unique(words[suspects] >> np.uint64(16), return_index=True)
        places = (int(place) for place in np.sort(suspects[firsts])[:_MOST_ASKED])
        return next((place for place in places if region_from(int(words[place]))), None)

    def load(self, code: Code) -> Kernel:
        return LoadedKernel(self.context, code, self.symbol)

    def substitute(self, kernel: Kernel) -> None:
        assert isinstance(kernel, LoadedKernel)
        _edits.check()
        kernel.allow_shared(self.data["shared"])
        self._launch_instead(kernel.handle)

    def refuse(self) -> None:
        if hasattr(self.args, "f"):
            self._launch_instead(0)

    def _launch_instead(self, function: int) -> None:
        self._at_close.callback(setattr, self.args, "f", self.args.f)
        self.args.f = function

    def start_measuring(self, seconds: float) -> None:
        if not driver.drain(self.context, seconds):
            raise SourceError(f"the work before it did not end in {seconds:g} s")
        self._sampling = self._at_close.enter_context(
            closing(Sampling(self._library, self.context))
        )
        self._stopwatch = self._at_close.enter_context(closing(driver.Stopwatch(self.stream)))

    def measurement(self, seconds: float, code_objects: dict[Any, Any]) -> Measurement:
        device_ns = self._stopwatch.stop(seconds)
        if device_ns is None:
            return Measurement(None, (), f"the kernel did not end in {seconds:g} s")
        return Measurement(device_ns, *self._sampling.hits(self.symbol, self.code, code_objects))

    def close(self) -> None:
        self._at_close.close()


def _argument(value: bytes) -> Argument:
    """Nothing says which words are pointers, so those that point into an allocation are."""
    words = np.frombuffer(value, np.uint64, len(value) // 8).tolist()
    pointers = {
        8 * at: region
        for at, word in enumerate(words)
        if word >= _LOWEST_ADDRESS and (region := region_from(word))
    }
    return Argument(
        "buffer" if pointers and len(value) == 8 else "value", len(value), value, pointers
    )
