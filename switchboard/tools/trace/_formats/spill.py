"""A long trace's batches wait in a temporary file, or in memory once its disk is short."""

from __future__ import annotations

import errno
import io
import os
import tempfile
import zlib

from ..._text import amount
from .._errors import TraceError
from .._journal.room import spare_bytes

Place = tuple[int, int] | bytes
"""A place is an offset and a size in the file, or the compressed data itself."""

MAX_IN_MEMORY = 2 << 30
_SHARE = 4  # the file takes a quarter of the spare room, and leaves the rest for the trace's files


class Spill:
    """A spill stores pieces of data. Its file goes into `folder`, by default the temporary one."""

    def __init__(self, folder: str | None) -> None:
        self._folder = folder
        self._file: io.FileIO | None = None
        self._in_file = self._in_memory = 0
        self._problem: str | None = None
        self._unpacked = b"", b""

    def put(self, data: bytes | memoryview) -> Place:
        if self._problem is None:
            try:
                return self._append(memoryview(data))
            except OSError as error:
                if error.errno is None:  # not the file's, but a signal handler's TimeoutError
                    raise
                self._problem = error.strerror
        packed = zlib.compress(data, 1)
        self._in_memory += len(packed)
        if self._in_memory > MAX_IN_MEMORY:
            raise TraceError(
                f"cannot keep the events in {self._folder or 'the temporary folder'} "
                f"({self._problem}), and they need over {amount(MAX_IN_MEMORY)} of memory"
            )
        return packed

    def _append(self, data: memoryview) -> Place:
        folder = self._folder = self._folder or tempfile.gettempdir()
        start, size, spare = self._in_file, len(data), spare_bytes(folder)
        if spare is not None and (start + size) * _SHARE > spare + start:
            raise OSError(errno.ENOSPC, "its disk is nearly full")
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
        while data:
            data = data[self._file.write(data) :]
        self._in_file += size
        return start, size

    def get(self, place: Place) -> bytes:
        if isinstance(place, bytes):
            return zlib.decompress(place)
        assert self._file is not None
        return os.pread(self._file.fileno(), place[1], place[0])

    def get_part(self, place: Place, start: int, size: int) -> bytes:
        """Return at most that much of the data, from that offset on."""
        if not isinstance(place, bytes):
            return self.get((place[0] + start, min(size, place[1] - start)))
        if place is not self._unpacked[0]:
            self._unpacked = place, zlib.decompress(place)
        return self._unpacked[1][start : start + size]

    def get_into(self, place: Place, buffer: bytearray) -> None:
        """Fill the start of `buffer`, which saves `get`'s copy."""
        if isinstance(place, bytes):
            data = zlib.decompress(place)
            memoryview(buffer)[: len(data)] = data
        else:
            assert self._file is not None
            os.preadv(self._file.fileno(), [memoryview(buffer)[: place[1]]], place[0])

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
