"""Reading a journal, whose form is in cython_ext/tools/trace/journal.pxd and recorder.pyx."""

import heapq
import json
import os
import struct
from array import array
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..._core.frame import Frame
from ..._native.tools.trace.recorder import decode_stack
from ._payloads import INT32, POINTER, Layout, Reader

_HEADER_SIZE, _CHUNK_SIZE = 65536, 512 << 10
_RECORD = struct.Struct("<IBBHIIQQ")
_DEFINITION = 8
_DATA, _RESULT, _STACK, _JSON, _OUTSIDE, _FROM_SOURCE = 1, 2, 4, 8, 16, 32


class Definition(NamedTuple):
    domain: str
    name: str
    data: Layout
    result: Layout
    from_source: bool

    def is_failure(self, result: object) -> bool:
        """A runtime returns a status, of which 0 is good, or a handle, of which 0 is bad."""
        kind = self.result.fields[0].type if self.result.fields else None
        return self.from_source and kind in (INT32, POINTER) and (kind == INT32) == bool(result)


class Entry(NamedTuple):
    time_ns: int
    site: int
    definition: Definition
    thread: int
    correlation: int
    arguments: dict[str, Any]
    stack: tuple[Frame, ...] | None
    outside: bool


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            self.lost = int.from_bytes(file.read(8), "little")

    def entries(self) -> Iterator[Entry]:
        """In order of time, with one chunk in memory for each thread that wrote."""
        with self._path.open("rb", buffering=0) as file:
            writers: defaultdict[int, array[int]] = defaultdict(lambda: array("Q"))
            for index, offset in enumerate(
                range(_HEADER_SIZE, self._path.stat().st_size, _CHUNK_SIZE)
            ):
                writer, sequence = struct.unpack("<II", os.pread(file.fileno(), 8, offset))
                if writer:
                    writers[writer].append(sequence << 32 | index)
            streams = [_stream(file.fileno(), sorted(chunks)) for chunks in writers.values()]
            yield from heapq.merge(*streams, key=lambda entry: entry.time_ns)


def _stream(file: int, chunks: list[int]) -> Iterator[Entry]:
    definitions: dict[tuple[int, int], Definition] = {}
    for chunk in chunks:
        data = os.pread(file, _CHUNK_SIZE, _HEADER_SIZE + (chunk & 0xFFFFFFFF) * _CHUNK_SIZE)
        at, reader = 8, Reader(data, 0)
        while at + _RECORD.size <= len(data):
            size, kind, flags, domain, id, thread, time_ns, correlation = _RECORD.unpack_from(
                data, at
            )
            if size == 0:
                break
            reader.at, at = at + _RECORD.size, at + size
            if kind == _DEFINITION:
                names = reader.text(), reader.text()
                layouts = [Layout.read(reader) if reader.at < at else Layout(0, ()) for _ in "dr"]
                definitions[domain, id] = Definition(
                    *names, layouts[0], layouts[1], bool(flags & _FROM_SOURCE)
                )
                continue
            definition = definitions[domain, id]
            arguments = _arguments(definition, reader, flags) if flags & (_DATA | _RESULT) else {}
            stack = decode_stack(data[reader.at : at]) if flags & _STACK else None
            outside = bool(flags & _OUTSIDE)
            yield Entry(time_ns, kind, definition, thread, correlation, arguments, stack, outside)


def _arguments(definition: Definition, reader: Reader, flags: int) -> dict[str, Any]:
    if flags & _JSON:
        length, _ = reader.numbers(2)
        start = reader.skip(length)
        arguments: dict[str, Any] = json.loads(reader.data[start : start + length])
        if "error" in arguments:
            arguments["failed"] = True
        return arguments
    arguments = definition.data.payload(reader) if flags & _DATA else {}
    if flags & _RESULT:
        arguments |= definition.result.payload(reader)
    return arguments
