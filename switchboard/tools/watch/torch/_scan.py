"""A scan brings a NaN finder the calls that native code cannot judge, and compiled regions.

They come as events on a board of our own, which isolates a finder's failure and counts it.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import torch

from switchboard import Event, Source, Switchboard, default

from ...._native.tools.watch import floats, scanner
from ....sources.torch._abi import TYPES, bind
from . import _operands

MAX_COPIED = 1 << 20  # bytes of what one call overwrites, unless calls are to be saved

_EXPONENTS = {2: 0x7C00_7C00_7C00_7C00, 4: 0x7F80_0000_7F80_0000, 8: 0x7FF0_0000_0000_0000}
_BFLOAT_EXPONENTS = 0x7F80_7F80_7F80_7F80


@attrs.define
class CompiledRegion:
    """This is one run of a graph that Inductor has compiled. The run empties `inputs`."""

    graph: Any
    inputs: list[Any]
    block: scanner.Region
    stop: BaseException | None = None

    def stop_with(self, error: BaseException) -> None:
        self.stop = error


class _Calls(Source):
    """This is a source, so that what a finder calls in a runtime is not taken for the program's."""

    name = "nonfinite"
    inline_steps = True

    def open(self) -> None:
        names = "before", "after", "collective", "region"
        self.domain = self.add_domain(self.name, names, queued=False)


class Scan:
    """A scan is one finder's share of the process's scanner."""

    def __init__(self, handlers: Mapping[str, Callable[[Event], None]], saves: bool) -> None:
        self.saves, self.needs_all = saves, False
        self._errors = _board.stats().errors
        # The source runs only while somebody listens to it, and tells listeners what they missed.
        self._listener = default().subscriber("watch")
        self._listener.register("torch.op", "(no operator)", id)
        self._tool = _board.subscriber("watch")
        for name, handler in handlers.items():
            self._tool.register(_Calls.name, name, handler)
        with _lock:
            _scans.append(self)
            _update()

    def show_all(self, on: bool) -> None:
        if on != self.needs_all:
            with _lock:
                self.needs_all = on
                scanner.show_all(any(each.needs_all for each in _scans))

    def close(self) -> None:
        with _lock:
            _scans.remove(self)
            _update()
        self._tool.close(0)
        self._listener.close(0)

    def gaps(self) -> list[str]:
        has_failed = _board.stats().errors > self._errors
        failures = ["some operators, whose test raised an error"] if has_failed else []
        return [*self._listener.gaps(), *failures]


def _update() -> None:
    scanner.show_all(any(each.needs_all for each in _scans))
    _follow_regions(bool(_scans))
    if _scans:
        saves = any(each.saves for each in _scans)
        scanner.start(saves, "cpu" not in _operands.BATCHED, MAX_COPIED)
    else:
        scanner.stop()


def _follow_regions(on: bool) -> None:
    """Stand around Inductor's graphs, whose kernels are no operators, once it has been imported.

    Where something else has wrapped ours meanwhile, that stays, and only passes calls on.
    """
    graph_type = getattr(sys.modules.get("torch._inductor.output_code"), "CompiledFxGraph", None)
    scanner.await_compiler(on and graph_type is None)
    if graph_type is None:
        return
    if on and not _originals:
        _originals.append(graph_type.__call__)
        graph_type.__call__ = _run_region
    elif not on and graph_type.__call__ is _run_region:
        graph_type.__call__ = _originals.pop()


def _run_region(graph: Any, inputs: list[Any]) -> Any:
    original, region = _originals[0], CompiledRegion(graph, inputs, scanner.Region())
    if region.block.is_nested:
        return original(graph, inputs)
    with _callbacks["region"].span(region) as span, region.block:
        span.result = results = original(graph, inputs)
    if region.stop is not None:
        raise region.stop
    return results


def _emit(name: str, scanned: object) -> None:
    if name == "compiled":
        with _lock:
            _follow_regions(bool(_scans))
    else:
        _callbacks[name].emit(scanned)


def _format_of(name: str) -> tuple[bool, int, int]:
    """Return whether a type has floats, their width, and their exponents' bits in 8 bytes."""
    dtype = getattr(torch, name, None)
    if dtype is None or dtype not in _operands.FLOATS:
        return dtype is None, 0, 0
    width = dtype.itemsize // 2 if dtype.is_complex else dtype.itemsize
    return True, width, _BFLOAT_EXPONENTS if dtype is torch.bfloat16 else _EXPONENTS.get(width, 0)


_lock = threading.RLock()
_scans: list[Scan] = []
_originals: list[Any] = []
_board, _calls = Switchboard(), _Calls()
_board.attach(_calls)
_callbacks = {name: _calls.domain[name] for name in ("before", "after", "collective", "region")}
_symbols = bind(torch)
floats.configure(list(map(_format_of, TYPES)), _symbols["parallel"], _symbols["count_threads"])
scanner.install(_emit, _symbols["graph_task_id"])
