"""This module shows CUDA to the watcher and the kernel tools."""

from __future__ import annotations

import ctypes
import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, cast
from weakref import WeakKeyDictionary

from switchboard import SourceError, Subscriber, default
from switchboard.sources.device import (
    Bytes,
    Code,
    Kernel,
    Launch,
    Operation,
    Region,
    ReplayContext,
    Runtime,
)

from ..._native.sources.cuda import maps
from .._waits import TIMEOUT_SECONDS
from . import _driver as driver
from . import _edits, _memory, _modules, _stopwatch
from ._graphs import Graphs
from ._launch import CollectiveCall, DriverCall, KernelCall
from ._readings import is_collective
from ._replay import CudaReplayContext
from ._source import CudaSource


def _is_capturing(stream: int) -> bool:
    """Return whether a capture is open, which a wait for the device on any thread would break."""
    return maps.is_anything_capturing() or driver.is_capturing(stream)


class CudaRuntime(Runtime):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._graphs: WeakKeyDictionary[Subscriber, Graphs] = WeakKeyDictionary()

    @cached_property
    def _source(self) -> CudaSource:
        return cast(CudaSource, default().attach("cuda"))

    def operation(self, data: Any) -> Operation | None:
        if _is_capturing(data.stream):
            return None
        if not hasattr(data, "kernel"):
            return DriverCall(self._source, data)
        return (CollectiveCall if is_collective(data.kernel) else KernelCall)(self._source, data)

    def launch(self, data: Any) -> Launch:
        launch = KernelCall(self._source, data)
        if not launch.obstacle and _is_capturing(data.stream):
            launch.obstacle = "a graph is being captured"
        return launch

    def region_at(self, address: int, size: int) -> Region | None:
        try:
            ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD | os.RTLD_LAZY)
            return _memory.region_at(address, size)
        except (OSError, SourceError):  # no driver is loaded, or none that could have given it out
            return None

    def read(self, region: Region) -> Bytes | None:
        with driver.inside(region.memory.context):
            if _is_capturing(0) or not driver.drain(region.memory.context, TIMEOUT_SECONDS):
                return None
            return _memory.read(region)

    def as_code(self, file_name: str, content: bytes, options: str) -> Code:
        return Code(content.removeprefix(BOM_UTF8))

    def replay_context(self, device: Mapping[str, str]) -> ReplayContext:
        return CudaReplayContext(self._source, device)

    @contextmanager
    def following_modules(self, tool: Subscriber) -> Iterator[None]:
        _modules.follow(tool)
        _edits.prepare(tool)
        try:
            yield
        finally:
            _modules.stop_following(tool)

    def follow_graphs(self, tool: Subscriber, on_unseen: Callable[[], object]) -> None:
        self._graphs[tool] = Graphs(tool, on_unseen)

    def has_graph_with(self, tool: Subscriber, kernel: Kernel) -> bool:
        assert isinstance(kernel, _modules.LoadedKernel)
        graphs = self._graphs.get(tool)
        return graphs is not None and graphs.holds_any(kernel.captured_at)

    def prepare_measuring(self, tool: Subscriber) -> None:
        _stopwatch.prepare(tool)
