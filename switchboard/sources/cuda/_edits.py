"""This module makes sure, before a kernel is substituted, that the driver will take notice."""

from __future__ import annotations

import ctypes
import threading

from switchboard import CHandler, SourceError, Subscriber

from ..._native.sources.cuda import handlers
from . import _driver as driver

_SECONDS = 10.0

_obeyed = threading.Event()


def prepare(tool: Subscriber) -> None:
    tool.register("cuda.driver", "cuDriverGetVersion", CHandler(handlers.ON_GET_VERSION))


def _try_one() -> None:
    address = ctypes.cast(driver.function("cuDriverGetVersion"), ctypes.c_void_p).value
    if handlers.are_obeyed(address or 0):
        _obeyed.set()


def check() -> None:
    """Check on another thread, since a call from inside a callback makes no callback."""
    if not _obeyed.is_set():
        driver.on_own_thread("sb-probe", _try_one, _SECONDS)
    if not _obeyed.is_set():
        raise SourceError("this driver ignores changes to a call's arguments, so the original runs")
