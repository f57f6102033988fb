"""The `python` source adds its function to `gc.callbacks` while anyone listens."""

import gc
import sys
from collections.abc import Mapping
from ctypes import Structure, c_uint64

import switchboard
from switchboard import Source

from ..._native.sources.python import collections
from . import _GENERATIONS


class _Collection(Structure):
    _fields_ = ()
    _result_ = c_uint64  # the objects that it freed


class PythonSource(Source):
    name = "python"
    inline_steps = True

    def open(self) -> None:
        ids = {name: number for number, name in _GENERATIONS.items()}
        layouts = dict.fromkeys(ids, _Collection)
        collections.install(self.add_domain("python.gc", ids, layouts=layouts))

    def update(self, wanted: Mapping[str, frozenset[int]]) -> None:
        if not wanted["python.gc"]:
            self.disconnect()
        elif collections.on_phase not in gc.callbacks:
            gc.callbacks.append(collections.on_phase)

    def disconnect(self) -> None:
        if collections.on_phase in gc.callbacks:
            gc.callbacks.remove(collections.on_phase)

    def describe(self) -> "switchboard.SourceStatus":
        return switchboard.SourceStatus(version=sys.version.split()[0])
