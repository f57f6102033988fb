"""A view is memory that a tool can read again and again, wherever it is."""

from __future__ import annotations

import ctypes
import errno
import os
from collections.abc import Callable
from ctypes import c_size_t, c_ssize_t, c_void_p
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from switchboard import ArgumentValueError, SourceError

from ...sources._runtimes import runtime
from ...sources.device import Bytes, GoneError, Region
from ._elements import Elements

_CHUNK = 1 << 30  # the kernel reads under 2 GiB at a time
_PIECE = 2 << 20  # what is compared at a time, so that the copy stays in the cache

# It keeps the GIL, so that no other Python thread can resize what it is reading.
_memcmp = ctypes.PYFUNCTYPE(ctypes.c_int, c_void_p, c_void_p, c_size_t)(
    ("memcmp", ctypes.pythonapi)
)
_read_process = ctypes.CFUNCTYPE(
    c_ssize_t, ctypes.c_int, c_void_p, c_size_t, c_void_p, c_size_t, c_size_t, use_errno=True
)(("process_vm_readv", ctypes.pythonapi))


def same_bytes(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return not _memcmp(first.ctypes.data, second.ctypes.data, first.nbytes)


class View:
    """This view reads the host's memory, which `kept` keeps alive.

    `reach` is where a bare pointer may point for it to count as a pointer to this. `verify` raises
    `GoneError`, and says whether this is a moment at which the memory may be read.
    """

    region: Region | None = None

    def __init__(
        self,
        elements: Elements,
        dtype: np.dtype[Any] | str,
        kept: object,
        *,
        reach: range | None = None,
        verify: Callable[[], bool] = lambda: True,
        decode: Callable[[NDArray[Any]], NDArray[Any]] | None = None,
    ) -> None:
        """Give a dtype that NumPy lacks by its name, with `decode` if it has numbers to show."""
        if not elements.size:
            raise ArgumentValueError("the target is empty")
        self.elements = elements
        self.dtype = dtype
        self.reach = reach or range(elements.start, elements.start + elements.size)
        self._verify = verify
        self._kept = kept
        self._decode = decode

    def verify(self) -> bool:
        return self._verify()

    def typed(self, raw: NDArray[Any]) -> NDArray[Any]:
        return raw if isinstance(self.dtype, str) else raw.view(self.dtype)

    def values(self, raw: NDArray[Any]) -> NDArray[Any]:
        return self._decode(raw) if self._decode else self.typed(raw)

    def look(self, known: NDArray[Any] | None) -> NDArray[Any] | None:
        """Return a copy of the elements, `known` if they equal it, or None at a bad moment."""
        if not self.verify():
            return None
        return _known_or_copy(self._live, known)

    def update(self, known: NDArray[Any]) -> bool:
        """Copy the elements into `known`. Return False if they have to be read by `look`."""
        if type(self) is not View:
            return False
        np.copyto(known, self._live)
        return True

    def among(self, extent: Bytes, known: NDArray[Any] | None) -> NDArray[Any]:
        return _known_or_copy(self.elements.pick(extent), known)

    @cached_property
    def _live(self) -> NDArray[Any]:
        """This is the memory itself, which may be read only after `verify`."""
        extent = (ctypes.c_char * self.elements.size).from_address(self.elements.start)
        return self.elements.pick(np.frombuffer(memoryview(extent), np.uint8))


def _known_or_copy(picked: NDArray[Any], known: NDArray[Any] | None) -> NDArray[Any]:
    if known is not None and picked.flags.c_contiguous and same_bytes(picked, known):
        return known
    copy = picked.copy()
    return known if known is not None and same_bytes(copy, known) else copy


class AddressView(View):
    """Nothing keeps this memory alive, so the kernel copies it, and fails where we would crash."""

    def look(self, known: NDArray[Any] | None) -> NDArray[Any]:
        size = self.elements.size
        if known is not None and self._equals(known.ctypes.data):
            return known
        last = ctypes.c_char()
        self._read(ctypes.addressof(last), size - 1, 1)  # before a mistaken length takes memory
        extent = np.empty(size, np.uint8)
        for at in range(0, size, _CHUNK):
            self._read(extent.ctypes.data + at, at, min(_CHUNK, size - at))
        return self.elements.pick(extent)

    def _equals(self, known: int) -> bool:
        size = self.elements.size
        piece = np.empty(min(size, _PIECE), np.uint8)
        into = piece.ctypes.data
        for at in range(0, size, _PIECE):
            count = min(_PIECE, size - at)
            self._read(into, at, count)
            if _memcmp(into, known + at, count):
                return False
        return True

    def _read(self, into: int, offset: int, count: int) -> None:
        ends = (c_size_t * 4)(into, count, self.elements.start + offset, count)
        here = ctypes.addressof(ends)
        done = _read_process(os.getpid(), here, 1, here + 16, 1, 0)
        if done < 0 and ctypes.get_errno() != errno.EFAULT:
            cause = os.strerror(ctypes.get_errno())
            raise SourceError(f"an address is read through process_vm_readv, which fails: {cause}")
        if done != count:
            raise GoneError("freed")


class DeviceView(View):
    """This view reads a device's memory. `region` is the whole extent of the elements."""

    region: Region

    def __init__(self, region: Region, *facts: Any, **options: Any) -> None:
        super().__init__(*facts, **options)
        if region.offset + region.size > region.memory.size:
            over = region.offset + region.size - region.memory.size
            raise ArgumentValueError(f"the target ends {over} bytes past the end of its allocation")
        self.region = region

    def verify(self) -> bool:
        may_read = self._verify()
        if not runtime(self.region.memory.runtime).is_alive(self.region.memory):
            raise GoneError("freed")
        return may_read

    def look(self, known: NDArray[Any] | None) -> NDArray[Any] | None:
        extent = runtime(self.region.memory.runtime).read(self.region) if self.verify() else None
        return None if extent is None else self.among(extent, known)
