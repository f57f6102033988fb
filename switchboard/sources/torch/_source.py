"""The `torch` source. PyTorch keeps its modes for each thread, so each has to be reached."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from switchboard import Source, SourceError, SourceStatus

from ..._base import thread_starts

if TYPE_CHECKING:
    from ._mode import Mode


class _ThreadEnd:
    """Takes the mode off as its thread leaves Python, which is before a `join` returns.

    PyTorch would release it later, and take the GIL for that. If Python is exiting by then, the
    process aborts.
    """

    def __init__(self, mode: Mode) -> None:
        self._mode, self._thread = mode, threading.get_ident()

    def __del__(self, get_ident: Callable[[], int] = threading.get_ident) -> None:
        if get_ident() == self._thread:  # not at a fork or the exit, which end other threads too
            self._mode.set_on_this_thread(False)


class TorchSource(Source):
    name = "torch"
    inline_steps = True

    def open(self) -> None:
        try:
            import torch
        except ImportError as error:
            raise SourceError(f"PyTorch cannot be imported ({error}): install torch") from error
        from torch.utils._python_dispatch import TorchDispatchMode

        if not hasattr(TorchDispatchMode, "ignore_compile_internals"):
            raise SourceError(
                f"under PyTorch {torch.__version__} a dispatch mode would turn torch.compile off: "
                "upgrade PyTorch"
            )
        from . import _patches
        from ._main_thread import MainThread
        from ._mode import Mode

        self._status = SourceStatus(version=str(torch.__version__), library=torch.__file__)
        self._mode = Mode(self.add_domain("torch.op", queued=False, pending=True))
        self._threads = threading.local()
        self._main_thread = MainThread(self._mode)
        _patches.keep_subclasses_constructible(self._mode)
        _patches.keep_changes_made_in_inference_mode()
        self._kernels = _patches.keep_matrix_rank_writing_out()

    def cover_this_thread(self) -> None:
        """Report the calling thread's operators. For one that was running before `attach`."""
        if not self._main_thread.is_current():  # which is covered whenever anyone listens
            self._mode.set_on_this_thread(True)
            if not hasattr(self._threads, "end"):
                self._threads.end = _ThreadEnd(self._mode)

    def connect(self) -> None:
        """Other threads get the mode though nobody may listen yet: later they are out of reach."""
        self._mode.connected = True
        self.cover_this_thread()
        thread_starts.add(self.cover_this_thread)

    def update(self, wanted: Mapping[str, frozenset[int]]) -> None:
        self._main_thread.set_covered(self.has_listeners)

    def disconnect(self) -> None:
        """Other threads keep the mode, which then only passes operators on."""
        self._mode.connected = False
        thread_starts.remove(self.cover_this_thread)
        self._main_thread.set_covered(False)

    def describe(self) -> SourceStatus:
        return self._status
