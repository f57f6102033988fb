"""Reading the folder that a program recorded into. A journal's form is in records.pxd."""

import json
import os
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ..._native.tools.columns.batch import Batch
from ..._native.tools.columns.decoder import Decoder, Definition
from ..._native.tools.columns.devices import Devices
from .._lines import ownership
from .._notes import Note, gaps, read_notes, read_settings
from ._batches import Progress, new_batch
from ._definitions import define
from ._facts import Facts, NeverFreed, decode
from ._roles import Roles

_HEADER_SIZE, _CHUNK_SIZE = 65536, 512 << 10


def _last(notes: list[Note], key: str) -> object:
    return next((note[key] for note in reversed(notes) if note.get(key) is not None), None)


class Journals:
    """`end_ns` is where calls that never returned are cut off."""

    def __init__(self, folder: str, end_ns: int, progress: Progress) -> None:
        self._paths = sorted(Path(folder).glob("*.journal"))
        self._notes = read_notes(folder)
        self._is_windowed = read_settings(folder)["range"] is not None
        self._end_ns, self._progress = end_ns, progress
        self._size, self._read = sum(path.stat().st_size for path in self._paths), 0
        every = [note for own in self._notes.values() for note in own]
        self._roles = Roles(every)
        self.facts = Facts()
        self.facts.read_header(
            {name: _last(every, name) for name in ("host", "clock_offset_ns")}
            | {"lost": 0, "gaps": gaps(every)}
        )
        self.callbacks: set[tuple[str, str]] = set()
        """Those that have events, by domain."""

    def batches(self, keeps_arguments: bool) -> Iterator[Batch]:
        batch = new_batch(keeps_arguments)
        for path in self._paths:
            pid = int(path.name.partition("-")[0])
            with path.open("rb", buffering=0) as file:
                self.facts.lost += int.from_bytes(file.read(8), "little")
                devices = Devices(self._is_windowed)
                defined: dict[tuple[bytes, bool], Definition] = {}
                decoder = self._decoder(pid, file.fileno(), devices, defined)
                while decoder.fill(batch):
                    yield batch
                    batch = new_batch(keeps_arguments)
            self._describe_process(pid, decoder, devices)
            used = [each for each in defined.values() if each.has_rows]
            self.callbacks |= {(decode(each.domain), decode(each.name)) for each in used}
        domains = {domain for domain, _ in self.callbacks}
        self.facts.roles = {
            domain: role for domain, role in self._roles.domains.items() if domain in domains
        }
        yield batch

    def _decoder(
        self, pid: int, file: int, devices: Devices, defined: dict[tuple[bytes, bool], Definition]
    ) -> Decoder:
        def define_once(*record: bytes) -> Definition:
            key = record[0], bool(record[1])
            return defined.get(key) or defined.setdefault(key, define(self._roles, *key))

        writers = defaultdict(list)
        for offset in range(_HEADER_SIZE, os.fstat(file).st_size, _CHUNK_SIZE):
            writer, sequence = struct.unpack("<II", os.pread(file, 8, offset))
            if writer:
                writers[writer].append((sequence, offset))
        chunks = [self._chunks(file, sorted(places)) for places in writers.values()]
        folder = str(_last(self._notes.get(pid, []), "folder"))
        own = cache(lambda filename: ownership(decode(filename), folder))
        return Decoder(pid, self._end_ns, chunks, define_once, own, devices)

    def _chunks(self, file: int, places: list[tuple[int, int]]) -> Iterator[bytes]:
        for _, offset in places:
            self._read += _CHUNK_SIZE
            self._progress("reading", self._read / self._size)
            yield os.pread(file, _CHUNK_SIZE, offset)

    def _describe_process(self, pid: int, decoder: Decoder, devices: Devices) -> None:
        facts, notes = self.facts, self._notes.get(pid, [])
        facts.processes[pid] = str(_last(notes, "process") or pid)
        if (rank := str(_last(notes, "rank"))).isdecimal() and len(rank) < 10:
            facts.ranks[pid] = int(rank)
        facts.threads |= {(pid, note["thread"]): note["name"] for note in notes if "thread" in note}
        facts.threads |= {(pid, tid): decode(name) for tid, name in decoder.thread_names.items()}
        for (runtime, stream), tid in devices.streams.items():
            facts.threads[pid, tid] = f"{json.loads(runtime)} stream {int(stream):#x}"
        counts: Counter[bytes] = Counter()
        sizes: Counter[bytes] = Counter()
        for size, line in devices.allocations.values():
            counts[line] += 1
            sizes[line] += size
        facts.never_freed += [
            NeverFreed(pid, self._end_ns, count, sizes[line], json.loads(line or "null"))
            for line, count in counts.items()
        ]
