"""CUDA, as the tools see it."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from ctypes import byref, c_uint32
from functools import cached_property
from typing import Any, cast

from ..._board import default
from ..._core.cuda import ledger
from ..._subscriber import Subscriber
from .._interface import PATIENCE, Bytes, Code, Launch, Memory, Operation, Region, Runtime, Stage
from . import _driver as driver
from . import _edits, _modules
from ._launch import Call, KernelCall
from ._memory import read, region_from
from ._source import CudaSource
from ._stage import CudaStage


def _is_capturing(stream: int) -> bool:
    """Waiting for the device, on any thread, would break a capture."""
    status = c_uint32()
    return ledger.is_anything_capturing() or bool(
        driver.raw("cuStreamIsCapturing", stream, byref(status)) or status
    )


class CudaRuntime(Runtime):
    @cached_property
    def _source(self) -> CudaSource:
        return cast(CudaSource, default().attach("cuda"))

    def underway(self, data: Any) -> Operation | None:
        if _is_capturing(data.stream):
            return None
        return (KernelCall if hasattr(data, "kernel") else Call)(self._source, data)

    def launch(self, data: Any) -> Launch:
        launch = KernelCall(self._source, data)
        if not launch.obstacle and _is_capturing(data.stream):
            launch.obstacle = "a graph is being captured"
        return launch

    def region_at(self, address: int, size: int) -> Region | None:
        found = region_from(address)
        return found and Region(found.memory, found.offset, size)

    def is_alive(self, memory: Memory) -> bool:
        found = region_from(memory.handle)
        return found is not None and found.memory.serial == memory.serial

    def read(self, region: Region) -> Bytes | None:
        with driver.inside(region.memory.context):
            if _is_capturing(0) or not driver.drain(region.memory.context, PATIENCE):
                return None
            return read(region)

    def as_code(self, file_name: str, content: bytes, options: str) -> Code:
        return Code(content.removeprefix(BOM_UTF8))

    def stage(self, device: Mapping[str, str]) -> Stage:
        return CudaStage(device)

    @contextmanager
    def following_modules(self, tool: Subscriber) -> Iterator[None]:
        _modules.follow(tool)
        _edits.prepare(tool)
        try:
            yield
        finally:
            _modules.stop_following(tool)
