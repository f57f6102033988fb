"""The census follows the program's processes from outside, through /proc.

That shows what no process can say itself: when it died, that the run never reached it, and that it
has outlived the program.
"""

import os
import time
from collections.abc import Mapping

from .._base import procfs
from .._board.declaration import Declaration
from . import messages
from .plan import VARIABLE

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.02, 1.0  # seconds
_SHARE = 0.01  # of one core, which looking may take where there are many processes
_GRACE_SECONDS = 2.0  # for helpers that end once they notice that their parent has
_FORKED_WITHOUT_EXEC = 0x40  # PF_FORKNOEXEC

_CLEARED = f"the environment had no {VARIABLE}: pass on the one that the program was given"
_NO_START = "Python did not start the tools: install switchboard in it, and run it without -S"


class _Member:
    """This is one process. It is no attrs class, since one could end while that is imported."""

    def __init__(self, start: bytes, first_seen_ns: int) -> None:
        self.start, self.first_seen_ns = start, first_seen_ns
        self.last_seen_ns = self.next_look_ns = 0
        self.is_left_out = False
        self.unreached: messages.Unreached | None = None


class Census:
    def __init__(self, folder: str, program: int, sources: Mapping[str, Declaration]) -> None:
        self._folder, self._program, self._sources = folder, program, sources
        self._since = procfs.start_of(os.getpid()) or 0
        self._members: dict[int, _Member] = {}
        self._others: set[int] = set()

    def look(self) -> float:
        """Take the census, and return how many seconds to pause before the next."""
        began, now = time.thread_time(), time.monotonic_ns()
        try:
            pids = {int(name) for name in os.listdir("/proc") if name.isdecimal()}
        except OSError:
            pids = set()
        self._others &= pids
        for pid in sorted(pids - self._others - self._members.keys()):
            if fields := self._fields_if_ours(pid):
                self._members[pid] = _Member(fields[procfs.START], now)
            else:
                self._others.add(pid)
        for pid, member in list(self._members.items()):
            fields = procfs.fields_of(pid)
            if not fields or fields[procfs.START] != member.start:
                self._conclude(pid, self._members.pop(pid))
                continue
            member.last_seen_ns = now
            if now >= member.next_look_ns:
                member.next_look_ns = now + min((now - member.first_seen_ns) // 4, 5 * 10**9)
                self._examine(pid, member, fields)
        return min(max((time.thread_time() - began) / _SHARE, _SHORTEST_PAUSE), _LONGEST_PAUSE)

    def close(self, ended_ns: int) -> None:
        """Give the other processes a moment after the program's end, and name those that stay."""
        deadline = time.monotonic() + _GRACE_SECONDS
        self.look()
        messages.send(self._folder, messages.Ended(self._program, ended_ns), messages.COMMAND)
        while time.monotonic() < deadline and not all(
            m.is_left_out for m in self._members.values()
        ):
            time.sleep(0.005)
            self.look()
        for pid, member in self._members.items():
            if not member.is_left_out:
                name = procfs.name_of(procfs.command_of(pid))
                messages.send(self._folder, messages.Outlived(pid, name), messages.COMMAND)

    def _runs_of(self, pid: int) -> list[str] | None:
        """Return the runs that a process's environment names, or None if it has no variable."""
        _, found, rest = (b"\0" + procfs.read(pid, "environ")).partition(f"\0{VARIABLE}=".encode())
        return os.fsdecode(rest.partition(b"\0")[0]).split("\n") if found else None

    def _fields_if_ours(self, pid: int) -> list[bytes]:
        """Return its status fields if it is the run's. An orphan is known by its environment."""
        fields = procfs.fields_of(pid)
        is_ours = bool(fields) and (
            pid == self._program
            or int(fields[procfs.PARENT]) in self._members
            or (
                int(fields[procfs.START]) >= self._since
                and self._folder in (self._runs_of(pid) or ())
            )
        )
        return fields if is_ours else []

    def _examine(self, pid: int, member: _Member, fields: list[bytes]) -> None:
        """Find out whether the tools are missing something in a process that has not reported."""
        if int(fields[procfs.FLAGS]) & _FORKED_WITHOUT_EXEC:  # It still looks like its parent.
            return
        if messages.has_written(self._folder, pid):
            return
        runs, command = self._runs_of(pid), procfs.command_of(pid)
        maps = os.fsdecode(procfs.read(pid, "maps"))
        end = fields[procfs.ENVIRONMENT_END :][:1]
        if not maps or end == [b"0"] or end != procfs.fields_of(pid)[procfs.ENVIRONMENT_END :][:1]:
            return  # It is in the middle of an exec or of its exit, or is not ours to read.
        member.is_left_out = runs is not None and self._folder not in runs
        loaded = [
            name
            for name, each in self._sources.items()
            if (runs is None or each.operators)  # The others reach the tools from C.
            and any(
                f"/{mark}" in maps for mark in each.libraries or [f"{m}/" for m in each.modules]
            )
        ]
        name = procfs.name_of(command)
        if not member.is_left_out and (runs is None or loaded or name.startswith("python")):
            cause = _CLEARED if runs is None else _NO_START
            member.unreached = messages.Unreached(pid, name, cause, loaded)

    def _conclude(self, pid: int, member: _Member) -> None:
        if messages.has_written(self._folder, pid):
            messages.send(self._folder, messages.Ended(pid, member.last_seen_ns), messages.COMMAND)
        elif member.unreached is not None:
            messages.send(self._folder, member.unreached, messages.COMMAND)
