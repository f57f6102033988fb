"""A script is a trace's events, put back into the order in which they happened.

A trace has its rows in the order of their ends, so a span's enter is found late. Each batch
therefore becomes a sorted run of cues in a `Spill`, and the runs are merged from there.
"""

import heapq
import struct
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from .._native.tools.replay.cues import Cues
from .._native.tools.replay.player import Player
from ..tools.trace._errors import TraceError
from ..tools.trace._formats.batches import Progress, no_progress
from ..tools.trace._formats.callbacks import Catalogue
from ..tools.trace._formats.metadata import Facts
from ..tools.trace._formats.reader import read_batches
from ..tools.trace._formats.spill import Place, Spill

_CUE = struct.Struct("<qQQ")  # how one begins: its time, its order and its size
_NEVER = 2**63 - 1, 0
_LEAST_READ, _MOST_READ = 4 << 10, 1 << 20


class Script:
    """A script reads the whole file first, so that no handler sees part of a damaged one."""

    def __init__(self, path: Path, progress: Progress = no_progress) -> None:
        self.path, self.facts = path, Facts()
        self._runs: defaultdict[int, list[Place]] = defaultdict(list)
        self._spill = Spill(None)
        try:
            self.callbacks = self._write_cues(progress)
            """This has the domain and the name of each number that a cue has for its callback."""
            self.catalogue = self._read_catalogue()
        except BaseException:
            self.close()
            raise

    def _write_cues(self, progress: Progress) -> list[tuple[str, str]]:
        cues = Cues()
        for batch in read_batches(self.path, self.facts, True, progress):
            batch.sort()
            for pid, run in cues.of(batch).items():
                self._runs[pid].append(self._spill.put(run))
        keys = cues.callbacks.keys()
        return [each.decode(errors="replace").partition("\0")[::2] for each in keys]

    def _read_catalogue(self) -> Catalogue | None:
        try:
            return None if self.facts.replay is None else Catalogue.from_json(self.facts.replay)
        except (LookupError, TypeError, ValueError, OverflowError):
            raise TraceError(f"cannot read {self.path}: its callbacks are damaged") from None

    @property
    def pids(self) -> list[int]:
        """These processes have events. They come by rank, and then by their first events."""
        ranks = self.facts.ranks
        first = {pid: min(self._cue(run, 0) for run in runs) for pid, runs in self._runs.items()}
        return sorted(first, key=lambda pid: (pid not in ranks, ranks.get(pid), first[pid]))

    def domains(self, pid: int) -> set[str]:
        """Return those that the process has events of. An older trace tells only of them all."""
        if self.catalogue is None:
            return {domain for domain, _ in self.callbacks}
        return {each.domain for each, pids in self.catalogue.callbacks.items() if pid in pids}

    def _cue(self, run: Place, at: int) -> tuple[int, ...]:
        """Return how the cue at that offset begins, or nothing at the run's end."""
        start = self._spill.get_part(run, at, _CUE.size)
        return _CUE.unpack(start) if start else ()

    def play(self, pid: int, player: Player, flush: Callable[[], object]) -> None:
        """Emit one process's events. Only a piece of one run is in memory at a time."""
        runs = self._runs[pid]
        waiting = sorted((self._cue(run, 0), i, 0, _LEAST_READ) for i, run in enumerate(runs))
        while waiting:
            (_, _, size), i, at, ahead = heapq.heappop(waiting)
            time_ns, order = waiting[0][0][:2] if waiting else _NEVER
            cues = self._spill.get_part(runs[i], at, max(size, ahead))
            played = player.play(cues, time_ns, order, flush)
            if following := self._cue(runs[i], at + played):
                ahead = min(max(4 * played, _LEAST_READ), _MOST_READ)
                heapq.heappush(waiting, (following, i, at + played, ahead))

    def close(self) -> None:
        self._spill.close()
