"""This module runs code on each thread that `threading` starts, before the thread's own.

Python has one slot for this, `threading.setprofile`. Our listeners share one function there, so
that they can come and go in any order.
"""

from __future__ import annotations

import sys
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

_listeners: list[Callable[[], None]] = []
_earlier_hook: Any = None


def _first_call(frame: FrameType, event: Any, argument: Any) -> None:
    """Call the listeners as a new thread's profile function, and hand over to the real one."""
    earlier = _earlier_hook
    sys.setprofile(earlier)
    for listener in tuple(_listeners):
        listener()
    if earlier is not None:
        earlier(frame, event, argument)


def add(listener: Callable[[], None]) -> None:
    global _earlier_hook
    _listeners.append(listener)
    if threading.getprofile() is not _first_call:
        _earlier_hook = threading.getprofile()
        threading.setprofile(_first_call)


def remove(listener: Callable[[], None]) -> None:
    _listeners.remove(listener)
    if not _listeners and threading.getprofile() is _first_call:
        threading.setprofile(_earlier_hook)
