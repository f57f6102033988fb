"""The `torch` source. PyTorch keeps its modes for each thread, so each has to be reached."""

from __future__ import annotations

import ctypes
import threading

from ... import _thread_starts
from ..._core.errors import SourceError
from ..._source import Source
from ..._status import SourceStatus

_PendingCall = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)


def _on_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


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
        from ._mode import Mode

        self._status = SourceStatus(version=str(torch.__version__), library=torch.__file__)
        self._mode = Mode(self.add_domain("torch.op", queued=False, pending=True))
        self._cover_main = _PendingCall(self._cover_from_pending_call)
        self._main_is_covered = False

    def cover_this_thread(self) -> None:
        """Report the calling thread's operators. For one that was running before `attach`."""
        self._mode.set_on_this_thread(True)
        self._main_is_covered |= _on_main_thread()

    def connect(self) -> None:
        self._mode.connected = True
        self.cover_this_thread()
        if not self._main_is_covered:
            ctypes.pythonapi.Py_AddPendingCall(self._cover_main, None)
        _thread_starts.add(self.cover_this_thread)

    def disconnect(self) -> None:
        """Other threads keep the mode, which then only passes operators on."""
        self._mode.connected = False
        _thread_starts.remove(self.cover_this_thread)
        if _on_main_thread():  # the only one that `connect` can reach from elsewhere
            self._mode.set_on_this_thread(False)
            self._main_is_covered = False

    def describe(self) -> SourceStatus:
        return self._status

    def _cover_from_pending_call(self, _: object) -> int:
        if self._mode.connected:
            self.cover_this_thread()
        return 0
