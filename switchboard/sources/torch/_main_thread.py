"""Putting the mode on the main thread and taking it off, from any thread and at any moment."""

from __future__ import annotations

import ctypes
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from types import FrameType

from ._dynamo import never_compiled
from ._mode import Mode

_add_pending_call = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.py_object)(
    ("Py_AddPendingCall", ctypes.pythonapi)
)

# Code that runs while the mode is lifted off the stack, and is put back afterwards.
_LIFTING = (f"{__package__}._mode", f"{__package__}._patches", "torch._library.simple_registry")
# Code that saves the thread's dispatch state, and restores all or part of it afterwards.
_RESTORING = ("torch._", "torch.autograd.graph")
_NOTE = "<switchboard>"  # a key among a frame's variables that no variable can have


class MainThread:
    """The one thread that others can reach, by a pending call. This must outlive any such call."""

    def __init__(self, mode: Mode) -> None:
        self._mode = mode
        self._wanted = False
        self._asked = False
        # A ctypes callback would swallow what a signal's handler raises during the call. Through
        # `PyObject_IsTrue` and our `__bool__`, the program gets it.
        self._ask = partial(_add_pending_call, ctypes.pythonapi.PyObject_IsTrue, self)

    def is_current(self) -> bool:
        return threading.get_ident() == threading.main_thread().ident

    def set_covered(self, wanted: bool) -> None:
        if wanted == self._wanted:
            return
        self._wanted = wanted
        if self.is_current():
            self._apply()
        elif not self._asked:  # Python's queue is short, and the main thread may be blocked
            self._asked = True
            if self._ask() != 0:
                self._asked = False

    @never_compiled
    def __bool__(self) -> bool:
        """The pending call. False is its status for success."""
        self._asked = False
        self._apply()
        return False

    def _apply(self) -> None:
        """Where a change could be undone, wait for that code to return, and then look again.

        Taking the mode off is worse than useless there: if its keys alone are restored, every
        operator fails. Putting it on does no harm, unless it is only lifted.
        """
        lifting, restoring = list(_frames_in(_LIFTING)), list(_frames_in(_RESTORING))
        if not lifting and (self._wanted or not restoring):
            self._mode.set_on_this_thread(self._wanted)
        if lifting:
            # C++ puts the mode back only after the frame has ended. This finalizer runs no Python
            # code, so the pending call is not made before then.
            _call_when_freed(lifting[-1], self._ask)
        elif restoring:
            _call_when_freed(restoring[-1], self._ask_and_run)

    @never_compiled
    def _ask_and_run(self) -> None:
        """On the main thread, Python makes the pending call before this returns."""
        self._ask()


def _frames_in(prefixes: tuple[str, ...]) -> Iterator[FrameType]:
    """This thread's calls into modules whose names start so, innermost first."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        is_call = frame.f_code.co_flags & inspect.CO_OPTIMIZED  # not a module's or class's body
        if is_call and str(frame.f_globals.get("__name__")).startswith(prefixes):
            yield frame
        frame = frame.f_back


def _call_when_freed(frame: FrameType, function: Callable[[], object]) -> None:
    """That is as it returns, unless a traceback keeps it. One call for each frame is enough."""
    variables = frame.f_locals
    if _NOTE not in variables:
        variables[_NOTE] = type("Note", (), {"__del__": staticmethod(function)})()
