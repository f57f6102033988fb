"""Read a journal's chunks while the program may be writing them. Their form is in records.pxd."""

import errno
import os
import re
import struct
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...._native.platform.threads import memory_fence
from ..._text import amount

_HEADER, _HEADER_SIZE = struct.Struct("<10Q"), 65536
_CHUNK = struct.Struct("<QQII")
_CHUNK_SIZES = {1 << bits for bits in range(14, 20)}
_ATTEMPTS = 1000  # at a writer's newest chunk, which it may overwrite first
_TALLY = re.compile(r"([0-9]+)-[0-9]+\.([0-9]{1,4})\.([0-9]+)\.lost")  # see losses.pyx

_LARGER_DISK = "Make room, or set TMPDIR to a folder on a larger disk"
# Why a journal had no room, and the fix. The keys are errno values and records.pxd's causes.
_CAUSES = {
    1000: (
        "the recording reached its bound of 16 GiB",
        "Keep the newest events with --ring, or record fewer with --range or --events",
    ),
    1001: ("the recording left the rest of its disk to the program", _LARGER_DISK),
    1002: ("more threads recorded at once than the ring has chunks", "Use a larger ring"),
    errno.ENOSPC: ("the recording's disk was full", _LARGER_DISK),
    errno.EDQUOT: ("the quota on the recording's disk was used up", _LARGER_DISK),
    errno.EFBIG: ("the recording reached the limit on a file's size", "Raise `ulimit -f`"),
    errno.EMFILE: ("the program had no file descriptor left", "Raise `ulimit -n`"),
}


class Header(NamedTuple):
    chunk_size: int  # 0 while the file is being made
    ring_chunks: int
    lost: int
    forgotten: int
    begun: int
    finished: int
    ranges: int
    loss_cause: int
    ring_size: int
    ring_cause: int


class _Chunk(NamedTuple):
    sequence: int
    events_before: int
    writer: int
    used: int
    offset: int


def journals_in(folder: str) -> list[tuple[int, Path]]:
    """Return each journal in the folder, with the id of its process."""
    found = [(path.name.partition("-")[0], path) for path in sorted(Path(folder).glob("*.journal"))]
    return [(int(pid), path) for pid, path in found if pid.isdecimal()]


def _explain(cause: int) -> str:
    reason, fix = _CAUSES.get(cause) or (
        f"the recording could not grow ({os.strerror(cause % 4096)})",
        "Remove that cause, or set TMPDIR to another folder",
    )
    return f"{reason}. {fix}."


def _loss_gap(cause: int) -> str:
    """Name no process, so that a cause which stops them all is said once."""
    return f"the events that are counted as lost, because {_explain(cause)}"


def tallied_losses(folder: str, pids: Collection[int] | None = None) -> tuple[int, list[str]]:
    """Return how many events were lost where no journal could count them, and the gaps to show."""
    counts: dict[str, int] = {}
    gaps: dict[str, None] = {}
    for found in filter(None, map(_TALLY.fullmatch, sorted(os.listdir(folder)))):
        pid, cause, count = map(int, found.groups())
        if pids is None or pid in pids:
            counts[found[0].partition(".")[0]] = count  # one that is being renamed can show twice
            gaps[_loss_gap(cause)] = None
    return sum(counts.values()), list(gaps)


def _read_header(file: int) -> Header:
    return Header(*_HEADER.unpack(os.pread(file, _HEADER.size, 0).ljust(_HEADER.size, b"\0")))


def read_headers(folder: str) -> Iterator[tuple[int, Header]]:
    for pid, path in journals_in(folder):
        with suppress(FileNotFoundError), path.open("rb", buffering=0) as file:
            yield pid, _read_header(file.fileno())


class Chunks:
    """This is what a journal holds now. A damaged one raises ValueError.

    Of each writer it has an unbroken run of chunks; with `newest_only`, the last.
    """

    def __init__(self, file: int, newest_only: bool, on_read: Callable[[int], object]) -> None:
        self._file, self._on_read = file, on_read
        self.header = header = _read_header(file)
        self.writers: list[Iterator[bytes]] = []
        self.overwritten = 0
        """The ring has overwritten so many events."""
        self.outran = 0
        """So many writers went round the ring before any chunk of theirs could be read."""
        size = os.fstat(file).st_size
        if not header.chunk_size and not any(header[2:]):  # it is being made
            return
        if header.chunk_size not in _CHUNK_SIZES or size < header.ring_size:
            raise ValueError("its header is wrong, or it is truncated")
        if header.ring_chunks or newest_only:
            self._copy(newest_only)
        else:
            self.writers = [self._from_the_first(each) for each in self._list().values()]

    def gaps(self, pid: int) -> list[str]:
        """Return what the journal of that process lacks, beside the events that it counts."""
        header = self.header
        gaps = [_loss_gap(header.loss_cause)] if header.lost else []
        if header.ring_cause and self.overwritten:
            lack = f"older events of process {pid}, whose ring stayed at {amount(header.ring_size)}"
            gaps.append(f"{lack} because {_explain(header.ring_cause)}")
        if self.outran:
            lack = f"{self.outran} threads of process {pid}, which outran the copying"
            gaps.append(f"{lack}: use a larger ring")
        if self.overwritten and self.header.forgotten:
            lack = f"the beginnings of {self.header.forgotten} calls of process {pid}"
            gaps.append(f"{lack}, since too many were open at once: use a larger ring")
        return gaps

    def _at(self, offset: int) -> _Chunk:
        """Return the header of the chunk at that offset.

        A system call orders no memory, so on Arm the fences keep the records' copy between two.
        """
        memory_fence()
        header = os.pread(self._file, _CHUNK.size, offset).ljust(_CHUNK.size, b"\0")
        memory_fence()
        return _Chunk._make([*_CHUNK.unpack(header), offset])

    def _list(self) -> dict[int, list[_Chunk]]:
        """Return each writer's chunks, the oldest first."""
        found = defaultdict(list)
        for offset in range(_HEADER_SIZE, os.fstat(self._file).st_size, self.header.chunk_size):
            if (chunk := self._at(offset)).sequence:
                found[chunk.writer].append(chunk)
        return {writer: sorted(chunks) for writer, chunks in found.items()}

    def _read(self, listed: _Chunk, is_as_listed: bool = False) -> bytes | None:
        """Return its records, or None if the chunk was reused before or while they were copied."""
        chunk = listed if is_as_listed else self._at(listed.offset)
        size = min(max(chunk.used, _CHUNK.size), self.header.chunk_size) - _CHUNK.size
        records = os.pread(self._file, size, chunk.offset + _CHUNK.size)
        if not listed[:3] == chunk[:3] == self._at(listed.offset)[:3]:
            return None
        if len(records) != chunk.used - _CHUNK.size:
            raise ValueError("a chunk has the wrong length")
        return records

    def _from_the_first(self, chunks: list[_Chunk]) -> Iterator[bytes]:
        """Yield their records, up to any chunk that was begun too late to be listed."""
        for sequence, chunk in enumerate(chunks, 1):
            if (
                chunk.sequence != sequence
                or (records := self._read(chunk, chunk is chunks[-1])) is None
            ):
                return
            self._on_read(self.header.chunk_size)
            yield records

    def _copy(self, newest_only: bool) -> None:
        """Copy from the newest chunks back, since those are wanted most, until one was reused."""
        listed = self._list()
        runs: dict[int, list[tuple[_Chunk, bytes]]] = {}
        for writer in list(listed):
            for _ in range(_ATTEMPTS):
                chunks = listed.get(writer)
                if chunks and (records := self._read(chunks[-1])) is not None:
                    runs[writer] = [(chunks.pop(), records)]
                    break
                listed[writer] = self._list().get(writer, [])
            else:
                self.outran += 1
        growing = [] if newest_only else list(runs)
        while growing:
            growing = [each for each in growing if self._extend(runs[each], listed[each])]
        self.overwritten = sum(run[-1][0].events_before for run in runs.values())
        self.writers = [self._oldest_first(run) for run in runs.values()]

    def _extend(self, run: list[tuple[_Chunk, bytes]], older: list[_Chunk]) -> bool:
        if not older or older[-1].sequence != run[-1][0].sequence - 1:
            return False
        if (records := self._read(older[-1])) is not None:
            run.append((older.pop(), records))
        return records is not None

    def _oldest_first(self, run: list[tuple[_Chunk, bytes]]) -> Iterator[bytes]:
        while run:
            self._on_read(self.header.chunk_size)
            yield run.pop()[1]
