"""This module shows the tools a kernel launch that the program is enqueueing."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from switchboard import SourceError
from switchboard.sources.device import (
    Argument,
    Code,
    Extent,
    Geometry,
    Kernel,
    Launch,
    Measurement,
    Parameter,
)

from ..._native.sources.opencl import additions, inventory, objects
from ..._native.sources.opencl.inventory import Form
from ..._native.sources.shared import calls
from ._api import CL, Status, quiet
from ._memory import EventReading, drain, is_host_address, region_of
from ._operation import Command
from ._programs import BuiltKernel, binary_of, options_of, parameters_of, source_of
from ._sampler import Sampling

_GATED_SECONDS = 1.0


class KernelCommand(Command, Launch):
    def __init__(self, data: Any) -> None:
        super().__init__()
        self._data = data._asdict()
        self._at_close = ExitStack()
        self._kernel: int = data.function
        self._device = quiet().number("clGetCommandQueueInfo", self.queue, CL.QUEUE_DEVICE)
        self._sampling: Sampling | None = None
        self._is_moved = False  # to a queue of ours
        self.symbol = data.kernel
        if data.kernel in ("<native>", "<invalid>"):
            self.obstacle = "it runs no OpenCL kernel"

    def module(self) -> int:
        return quiet().number("clGetKernelInfo", self._kernel, CL.KERNEL_PROGRAM)

    def device(self) -> dict[str, str]:
        return quiet().describe(self._device)

    def geometry(self) -> Geometry:
        details = {"size": [1], "offset": [0]}
        if dimensions := min(getattr(self.args, "work_dim", 0), 3):
            for key, given in (
                ("size", self.args.global_work_size),
                ("offset", self.args.global_work_offset),
            ):
                details[key] = given[:dimensions] if given else [0] * dimensions
        facts = (self._data[name] for name in ("grid", "block", "shared", "auto_block"))
        return Geometry(*facts, details=details)  # type: ignore[misc]

    def options(self) -> str:
        return options_of(self.module(), self._device, self.symbol)

    def code(self) -> Code:
        program = self.module()
        return Code(binary_of(program, self._device), source_of(program), self.options())

    def parameters(self) -> Sequence[Parameter]:
        known = parameters_of(quiet(), self._kernel)
        if known and known[0].kind is None and (source := source_of(self.module())):
            with suppress(SourceError):  # its include files may have gone
                rebuilt = self.load(Code(source=source, options=self.options()))
                rebuilt.release()
                return rebuilt.parameters
        return known

    def arguments(self, parameters: Sequence[Parameter] = ()) -> list[Argument]:
        given = inventory.arguments_of(self._kernel)
        return [
            _argument(form, size, value, parameter or Parameter())
            for (form, size, value), parameter in zip_longest(given, parameters[: len(given)])
        ]

    def extents(self) -> list[Extent]:
        return [
            Extent(region.extent.space, region.extent.start, None)
            if region.memory.addressed
            else region.extent
            for argument in self.arguments()
            for region in argument.pointers.values()
        ]

    def first_pointer(self, words: NDArray[np.uint64]) -> int | None:
        inside = np.zeros(len(words), bool)
        for start, size in inventory.shared_memory_of(self.context):
            inside |= (words >= start) & (words < start + size)
        return int(inside.argmax()) if inside.any() else None

    def load(self, code: Code) -> BuiltKernel:
        return BuiltKernel(quiet(), self.context, self._device, code, self.symbol)

    def substitute(self, kernel: Kernel) -> None:
        assert isinstance(kernel, BuiltKernel)
        self._at_close.enter_context(kernel.lock)
        kernel.set_arguments(self.arguments(kernel.parameters))
        self.args.kernel = kernel.handle

    def refuse(self) -> None:
        calls.refuse(Status.INVALID_PROGRAM_EXECUTABLE)

    def start_measuring(self, seconds: float) -> None:
        self.ask_for_event()
        if objects.has_unset_user_events():
            seconds = min(seconds, _GATED_SECONDS)
        if not (
            drain(self.context, seconds) and EventReading(self.queue, (), self.waits).wait(seconds)
        ):
            raise SourceError(
                f"the work before it did not end in {seconds:g} s: it may wait for a user event"
            )
        if not self.properties & CL.QUEUE_PROFILING_ENABLE:
            # All is drained before, and waited for after, so another queue keeps the order.
            self.args.command_queue = self.queue = quiet().create(
                "clCreateCommandQueue", self.context, self._device, CL.QUEUE_PROFILING_ENABLE
            )
            self._at_close.callback(quiet().raw, "clReleaseCommandQueue", self.queue)
            self._is_moved = True
        self._sampling = self._at_close.enter_context(closing(Sampling(self.device())))

    def measurement(self, seconds: float, code_objects: dict[Any, Any]) -> Measurement:
        assert self._sampling is not None
        if self._is_moved and not self._own_event:
            additions.stand_in(self.event, self.event, self._data["stream"], False)
        ended = EventReading(self.queue, (), [self.event]).wait(seconds)
        hits, reason = self._sampling.hits(self.symbol, code_objects)
        if not ended:
            if self._is_moved:  # the program's queue must still wait for it
                quiet().call(
                    "clEnqueueBarrierWithWaitList", self._data["stream"], 1, self.args.event, None
                )
            return Measurement(None, hits, f"the kernel did not end in {seconds:g} s")
        return Measurement(quiet().duration_of(self.event), hits, reason)

    def close(self) -> None:
        with self._at_close:
            super().close()


def _argument(form: Form, size: int, value: bytes, parameter: Parameter) -> Argument:
    if form == Form.SIZE_ONLY:
        return Argument("buffer" if parameter.kind == "buffer" else "local", size)
    if form == Form.UNSET or parameter.kind == "opaque":
        return Argument("opaque", size, value)
    handle = int.from_bytes(value, "little") if size == 8 and parameter.kind != "value" else 0
    region = region_of(handle)
    if region is not None and region.memory.addressed == (form == Form.SHARED_POINTER):
        return Argument("buffer", size, value, {0: region})
    if region is None and handle and (parameter.kind or form != Form.BYTES):
        return Argument("opaque", size, value)
    if region is None and inventory.memory_at(handle):  # an image or a pipe
        return Argument("opaque", size, value)
    if parameter.kind not in (None, "value"):
        return Argument(parameter.kind, size, value)
    return _value(value)


def _value(value: bytes) -> Argument:
    """Describe a scalar or a structure, with its addresses. A packed one may have them anywhere."""
    pointers, at = {}, 0
    while at + 8 <= len(value):
        word = int.from_bytes(value[at : at + 8], "little")
        if (memory := inventory.memory_at(word)) and memory[-1] and (region := region_of(word)):
            pointers[at] = region
            at += 7
        elif at % 8 == 0 and (inventory.is_sampler_or_queue(word) or is_host_address(word)):
            return Argument("opaque", len(value), value)
        at += 1
    return Argument("value", len(value), value, pointers)
