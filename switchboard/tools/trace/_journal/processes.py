"""What is known of a recording's processes, beside their events."""

import time
from collections.abc import Collection
from typing import NamedTuple

from ..._notes import Note, gaps, read_notes
from .._formats.metadata import Facts
from .._record.registry import Entry
from .._record.roles import Roles
from .chunks import journals_in


class View(NamedTuple):
    """What to read of a recording."""

    is_snapshot: bool = False
    since_ns: int = 0
    pids: Collection[int] | None = None
    gaps: Collection[str] = ()
    newest_only: bool = False
    """Just enough to know the open calls."""


def _last(notes: list[Note], key: str) -> object:
    return next((note[key] for note in reversed(notes) if note.get(key) is not None), None)


def _rank(notes: list[Note]) -> int | None:
    rank = str(_last(notes, "rank"))
    return int(rank) if rank.isdecimal() and len(rank) < 10 else None


def ranks_in(folder: str) -> dict[int, int | None]:
    """Of each process that has a journal."""
    notes = read_notes(folder)
    return {pid: _rank(notes.get(pid, [])) for pid, _ in journals_in(folder)}


class Processes:
    def __init__(self, folder: str, view: View) -> None:
        self._entry, self._view = Entry(folder), view
        self.settings = self._entry.settings
        self._notes = read_notes(folder)
        self._every = [note for own in self._notes.values() for note in own]
        self._running = self._entry.running_processes() if view.is_snapshot else set()
        self.roles = Roles(self._every)

    def facts(self) -> Facts:
        facts, every, view = Facts(), self._every, self._view
        facts.read_header(
            {name: _last(every, name) for name in ("host", "clock_offset_ns")}
            | {"lost": 0, "gaps": [*gaps(every), *view.gaps], "snapshot": view.is_snapshot}
        )
        return facts

    def describe(self, pid: int, facts: Facts) -> None:
        notes = self._notes.get(pid, [])
        facts.processes[pid] = str(_last(notes, "process") or pid)
        if (rank := _rank(notes)) is not None:
            facts.ranks[pid] = rank
        facts.threads |= {(pid, note["thread"]): note["name"] for note in notes if "thread" in note}

    def script_folder(self, pid: int) -> str:
        return str(_last(self._notes.get(pid, []), "folder"))

    def end_ns(self, pid: int) -> int:
        """Where calls that have not returned are cut off. With 0, at the last event."""
        if pid in self._running or not self._view.is_snapshot:
            return time.monotonic_ns()
        return 0 if self._entry.is_running else self._entry.last_beat_ns

    def ended_before_the_run(self, pid: int) -> bool:
        return self._view.is_snapshot and self._entry.is_running and pid not in self._running
