"""These classes show a launch, a copy or a fill from inside CUPTI's callbacks for it.

NVIDIA documents neither calling CUDA there nor changing a call's arguments.
"""

from __future__ import annotations

import ctypes
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from ctypes import byref, c_uint64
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
from . import _edits, _memory
from ._driver import CU, LaunchAttribute
from ._modules import LoadedKernel, allows_large_clusters, as_function, layout_of, module_of
from ._readings import AfterGroup, end_group, read_when_idle
from ._sampler import Sampling
from ._source import CudaSource
from ._stopwatch import Stopwatch

_LOWEST_ADDRESS = 1 << 32
_NEAR = 40  # bits: CUDA's allocations lie within a few terabytes of each other
_MOST_ASKED = 4096  # pages that a buffer seems to point into
_EVERYWHERE = Extent(ADDRESSES, 0, 1 << 63)


class DriverCall(Operation):
    def __init__(self, source: CudaSource, data: Any) -> None:
        call = calls.call()
        assert call is not None
        self.row = source._driver_rows[call[0]]
        self.args: Any = self.row.layout.from_address(call[1])
        self.symbol = call[3] or ""
        self.data = data._asdict()
        self.stream: int = data.stream
        context = c_uint64()  # the stream's, which need not be the thread's
        driver.raw("cuStreamGetCtx", self.stream, byref(context))
        self.context = context.value

    def extents(self) -> list[Extent]:
        is_in_a_row = hasattr(self.args, "ByteCount") or hasattr(self.args, "N")
        size = self.data["bytes"] if is_in_a_row else None
        ends = [self.data[end] for end in ("source", "destination") if end in self.data]
        return [Extent(ADDRESSES, address, size) for address in ends]

    def read_before(self, regions: Sequence[Region]) -> Reading:
        end_group()
        return self._read(regions)

    def read_after(self, regions: Sequence[Region]) -> Reading:
        return self._read(regions)

    def _read(self, regions: Sequence[Region]) -> Reading:
        needs_waiting = regions or self._may_write_elsewhere
        return read_when_idle(self.stream, regions) if needs_waiting else Reading()

    @cached_property
    def _may_write_elsewhere(self) -> bool:
        """Return whether it may write to the host's memory, or to another context's."""
        return not _memory.is_private_to(self.context, self.data["destination"])

    def close(self) -> None:
        pass


class KernelCall(DriverCall, Launch):
    def __init__(self, source: CudaSource, data: Any) -> None:
        super().__init__(source, data)
        self._source = source
        self._at_close = ExitStack()
        if data.graph:
            self.obstacle = "it launches a whole graph"
        elif data.captured:
            self.obstacle = "it is being captured into a graph"
        elif not hasattr(self.args, "kernelParams"):
            self.obstacle = f"{self.row.name} does not show its arguments"

    @cached_property
    def _function(self) -> int:
        with driver.inside(self.context):
            return as_function(self.data["function"])

    @property
    def is_replaceable(self) -> bool:
        """A kernel can be replaced in a capture too, whose node then keeps the substitute."""
        return hasattr(self.args, "kernelParams")

    def module(self) -> int | None:
        return module_of(self.context, self._function, self.symbol)

    def device(self) -> dict[str, str]:
        with driver.inside(self.context):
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
        if allows_large_clusters(self._function):
            details["large_clusters"] = True
        return Geometry(self.data["grid"], self.data["block"], self.data["shared"], False, details)

    def options(self) -> str:
        return ""

    def code(self) -> Code:
        module = self.module()
        return Code(None if module is None else handlers.image(module))

    def parameters(self) -> Sequence[Parameter]:
        return [Parameter(size=size) for _, size in layout_of(self._function)]

    def arguments(self, parameters: Sequence[Parameter] = ()) -> list[Argument]:
        return list(map(_argument, self._values()))

    def _values(self) -> list[bytes]:
        layout = layout_of(self._function)
        if self.args.kernelParams or not layout:
            places = (c_uint64 * len(layout)).from_address(self.args.kernelParams or 0)[:]
        else:
            places = [self._packed_arguments() + offset for offset, _ in layout]
        return [ctypes.string_at(at, size) for at, (_, size) in zip(places, layout, strict=True)]

    def _packed_arguments(self) -> int:
        extra = ctypes.cast(getattr(self.args, "extra", None) or 0, ctypes.POINTER(c_uint64))
        at = 0
        while extra and extra[at]:
            if extra[at] == CU.LAUNCH_PARAM_BUFFER_POINTER_AS_INT:
                return int(extra[at + 1])
            at += 2
        raise SourceError("the launch has no arguments, and its kernel needs some")

    @cached_property
    def _pointers(self) -> dict[int, bool] | None:
        """Find the pointers that CUDA knows, and whether each is private to the context.

        None for a graph, or a kernel that does not tell, which may have been given anything.
        """
        with suppress(SourceError):
            if not self.obstacle:
                words = (word for value in self._values() for word in _high_words(value).values())
                found = {word: _memory.is_private_to(self.context, word) for word in words}
                return {word: answer for word, answer in found.items() if answer is not None}
        return None

    @cached_property
    def _may_write_elsewhere(self) -> bool:
        return self._pointers is None or not all(self._pointers.values())

    def extents(self) -> list[Extent]:
        if self._pointers is None:
            return [_EVERYWHERE]
        return [Extent(ADDRESSES, address, None) for address in self._pointers]

    def first_pointer(self, words: NDArray[np.uint64]) -> int | None:
        known = [extent.start >> _NEAR for extent in self.extents()]
        near = [high + step for high in known for step in (-1, 0, 1) if high + step > 0]
        suspects = np.flatnonzero(np.isin(words >> np.uint64(_NEAR), near))
        _, firsts = np.unique(words[suspects] >> np.uint64(16), return_index=True)
        places = (int(place) for place in np.sort(suspects[firsts])[:_MOST_ASKED])
        return next((place for place in places if _memory.is_on_device(int(words[place]))), None)

    def load(self, code: Code) -> Kernel:
        with driver.inside(self.context), driver.beside_captures():
            return LoadedKernel(self.context, code, self.symbol)

    def substitute(self, kernel: Kernel) -> None:
        assert isinstance(kernel, LoadedKernel)
        _edits.check()
        with driver.beside_captures():
            kernel.allow(self.geometry())
        self._launch_instead(kernel.handle)
        if driver.is_capturing(self.stream):
            kernel.captured_at.append(time.monotonic_ns())

    def refuse(self) -> None:
        if hasattr(self.args, "f"):
            self._launch_instead(0)

    def _launch_instead(self, function: int) -> None:
        self._at_close.callback(setattr, self.args, "f", self.args.f)
        self.args.f = function

    def start_measuring(self, seconds: float) -> None:
        if not driver.drain(self.context, seconds):
            raise SourceError(f"the work before it did not end in {seconds:g} s")
        with driver.inside(self.context):
            sampling = Sampling(self._source._library, self._source._version, self.context)
        self._sampling = self._at_close.enter_context(closing(sampling))
        self._stopwatch = Stopwatch(self._source)

    def measurement(self, seconds: float, code_objects: dict[Any, Any]) -> Measurement:
        try:
            device_ns = self._stopwatch.stop(self.stream, seconds)
        except (SourceError, TimeoutError) as error:
            return Measurement(None, (), str(error))
        with driver.inside(self.context):
            return self._sampling.measurement(device_ns, self.symbol, self.code, code_objects)

    def close(self) -> None:
        self._at_close.close()


class CollectiveCall(KernelCall):
    """A tool that sees every operation can read after this one at the next."""

    def extents(self) -> list[Extent]:
        return [_EVERYWHERE]

    def read_before(self, regions: Sequence[Region]) -> Reading:
        end_group(self.context)
        return read_when_idle(self.stream, regions) if regions else Reading()

    def read_after(self, regions: Sequence[Region]) -> Reading:
        if not regions:
            return Reading(problem="it may wait for other ranks")
        return AfterGroup(self.context, self.stream, regions)


def _high_words(value: bytes) -> dict[int, int]:
    """Return the words that are large enough to be addresses, by their place."""
    words = np.frombuffer(value, np.uint64, len(value) // 8).tolist()
    return {8 * at: word for at, word in enumerate(words) if word >= _LOWEST_ADDRESS}


def _argument(value: bytes) -> Argument:
    """Nothing says which words are pointers, so those that point into an allocation are."""
    found = {at: _memory.region_from(word) for at, word in _high_words(value).items()}
    pointers = {at: region for at, region in found.items() if region}
    return Argument(
        "buffer" if pointers and len(value) == 8 else "value", len(value), value, pointers
    )
