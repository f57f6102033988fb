"""This module reads and writes Perfetto's protobuf. Native code takes the blocks of events.

The file is a row of packets: our format's number, our facts, the tracks, each block compressed,
and a mark of the end. Perfetto shows the first two and the last as metadata.
"""

import json
import os
import zlib
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import BinaryIO

from ...._native.tools.columns import perfetto
from ...._native.tools.columns.batch import Batch
from .._errors import TraceError
from .batches import Trace, new_batch
from .metadata import FOREIGN, FORMAT, MARKER, Facts, check_format, encode

# Fields of a TracePacket
_CHROME_EVENTS, _TIME, _SEQUENCE, _EVENT, _COMPRESSED, _TRACK = 5, 8, 10, 11, 50, 60
_BYTES = 3  # a counter's unit
_INSTANT = 3
_MAX_PACKET = 256 << 20
_WAITING = 16  # blocks that are being compressed


def _varint(number: int) -> bytes:
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number: int, *parts: int | str | bytes) -> bytes:
    if isinstance(parts[0], int):
        return _varint(number << 3) + _varint(parts[0])
    value = b"".join(encode(part) if isinstance(part, str) else bytes(part) for part in parts)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _packet(number: int, *parts: bytes) -> bytes:
    return _field(1, _field(number, *parts))


def _metadata(name: str, value: int | str) -> bytes:
    return _packet(
        _CHROME_EVENTS,
        _field(2, _field(1, name), _field(4 if isinstance(value, int) else 2, value)),
    )


START = _metadata(MARKER, 1)[:-1]
_END = _metadata("switchboard_end", 1)


def _descriptions(trace: Trace) -> Iterator[bytes]:
    """Yield the packets that describe the tracks.

    A track's id is its number. A process's track has the id of the process, far above those.
    """
    facts, process = trace.facts, 1 << 32
    pids = {each.pid for each in trace.tracks} | {each.pid for each in facts.never_freed}
    for pid in sorted(pids):
        about = _field(3, _field(1, pid), _field(6, facts.processes.get(pid, str(pid))))
        yield _packet(_TRACK, _field(1, process + pid), about)
    for number, (pid, tid, lane, counter) in enumerate(trace.tracks, 1):
        name, about = facts.thread_name(pid, tid, lane), _field(5, process + pid)
        if counter is not None:
            about += _field(2, counter) + _field(8, b"" if lane else _field(3, _BYTES))
        elif lane:
            about += _field(2, name)
        else:
            about = _field(4, _field(1, pid), _field(2, tid), _field(5, name))
        yield _packet(_TRACK, _field(1, number), about)
    for pid, time_ns, count, size, line in facts.never_freed:
        arguments: list[tuple[int, str, int | str]] = [
            (4, "count", count),
            (4, "bytes", size),
            *[(6, "line", line or "")] * bool(line),
        ]
        event = _field(
            _EVENT,
            _field(9, _INSTANT) + _field(11, process + pid),
            _field(22, "switchboard") + _field(23, "never freed"),
            *(_field(4, _field(10, key), _field(kind, value)) for kind, key, value in arguments),
        )
        yield _field(1, _field(_TIME, time_ns), _field(_SEQUENCE, 1), event)


class Writer:
    def __init__(self, file: BinaryIO, trace: Trace) -> None:
        self._file, self._encoder = file, perfetto.Encoder(trace.numbered_tracks)
        self._pool = ThreadPoolExecutor(min(4, len(os.sched_getaffinity(0))))
        self._blocks: deque[Future[bytes]] = deque()
        facts = trace.facts.whole() | {"tracks": [track[:2] for track in trace.tracks]}
        file.write(_metadata(MARKER, FORMAT))
        file.write(_metadata("switchboard", json.dumps(facts, separators=(",", ":"))))
        file.writelines(_descriptions(trace))

    def write(self, batch: Batch) -> None:
        for block in self._encoder.encode(batch):
            self._blocks.append(self._pool.submit(zlib.compress, block, 1))
            self._write_blocks(_WAITING)

    def close(self) -> None:
        self._write_blocks(0)
        self._pool.shutdown()
        self._file.write(_END)

    def _write_blocks(self, left: int) -> None:
        while len(self._blocks) > left:
            self._file.write(_packet(_COMPRESSED, self._blocks.popleft().result()))


def _take(file: BinaryIO, size: int) -> bytes:
    if size > _MAX_PACKET:
        raise TraceError("it is damaged")
    if len(data := file.read(size)) < size:
        raise EOFError
    return data


def _read_packet(file: BinaryIO) -> bytes:
    if _take(file, 1) != START[:1]:
        raise TraceError("it is damaged")
    size = 0
    for shift in range(0, 70, 7):
        (byte,) = _take(file, 1)
        size |= (byte & 127) << shift
        if byte < 128:
            break
    return _take(file, size)


def _read_header(file: BinaryIO, facts: Facts) -> list[tuple[int, int]]:
    """Read the facts, and return each track's process and thread."""
    start = file.read(len(START))
    if start != START:
        if not start:
            raise TraceError("it is empty")
        raise EOFError if START.startswith(start) else TraceError(FOREIGN)
    check_format(_take(file, 1)[0])
    text = _read_packet(file)
    for number in _CHROME_EVENTS, 2, 2:
        text = perfetto.field(text, number)
    try:
        header = json.loads(text)
        facts.read_whole(header)
        return [(pid % 2**31 | 0, tid % 2**31 | 0) for pid, tid in header["tracks"]]
    except (LookupError, TypeError, ValueError):
        raise TraceError("its header is damaged") from None


def read(file: BinaryIO, facts: Facts, keeps_arguments: bool) -> Iterator[Batch]:
    tracks, batch = _read_header(file, facts), new_batch(keeps_arguments)
    while (packet := _read_packet(file)) != perfetto.field(_END, 1):
        if compressed := perfetto.field(packet, _COMPRESSED):
            inflater = zlib.decompressobj()
            decoder = perfetto.Decoder(inflater.decompress(compressed, _MAX_PACKET), tracks)
            if not inflater.eof:
                raise TraceError("it is damaged")
            while decoder.fill(batch):
                yield batch
                batch = new_batch(keeps_arguments)
        elif not (perfetto.field(packet, _TRACK) or perfetto.field(packet, _EVENT)):
            raise TraceError("it is damaged")
    if file.read(1):
        raise TraceError("more follows its end: give each trace a file")
    yield batch
