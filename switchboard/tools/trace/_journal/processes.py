"""Gather what is known of a recording's processes, beside their events."""

import os
import time
from collections.abc import Collection
from typing import Any, NamedTuple

from switchboard import Run

from .._formats.metadata import Facts
from .._job.capture import capture, take_ranks_from_groups
from .._record.roles import Roles
from .._record.settings import Settings

PRUNED = "pruned"
"""A file of this name says that some rings have been removed."""


class Selection(NamedTuple):
    """A view says what to read of a recording."""

    is_snapshot: bool = False
    since_ns: int = 0
    pids: Collection[int] | None = None
    gaps: Collection[str] = ()
    newest_only: bool = False
    """Only enough is read to know the open calls."""
    is_live: bool = False
    """The program is still running."""
    window: str | None = None
    """`snapshot --next` asked for the ranges of this name."""


class Processes:
    """This reads the messages that `Recording.begin_process` sends."""

    def __init__(self, run: Run, view: Selection) -> None:
        self._run, self._view = run, view
        take_ranks_from_groups(run)
        self.settings: Settings = run.options.settings
        self._by_pid = {process.pid: process for process in run.processes}
        self._descriptions: dict[int, dict[str, Any]] = {
            process.pid: message for process in run.processes for message in process.messages
        }
        self.roles = Roles(self._descriptions.values())

    def selectors(self) -> list[str]:
        """Return what was recorded in any process, each as `domain` or `domain:glob`."""
        return sorted({one for each in self._descriptions.values() for one in each["selectors"]})

    def facts(self) -> Facts:
        known = list(self._descriptions.values())
        gaps = [*self._run.gaps, *(gap for each in known for gap in each["gaps"]), *self._view.gaps]
        if os.path.exists(os.path.join(self._run.folder, PRUNED)):
            gaps.append("processes that ended long ago, and ended well: a ring keeps the last few")
        facts = Facts(gaps=list(dict.fromkeys(gaps)), snapshot=self._view.is_snapshot)
        if known:
            facts.host, facts.clock_offset_ns = known[-1]["host"], known[-1]["clock_offset_ns"]
        if known and not self._view.newest_only:
            offset_ns = known[-1]["clock_offset_ns"]
            facts.job = capture(self._run, self._view.pids, offset_ns, self._view.is_live)
        return facts

    def describe(self, pid: int, facts: Facts) -> None:
        process, known = self._by_pid.get(pid), self._descriptions.get(pid, {})
        facts.processes[pid] = known.get("command") or (process.name if process else str(pid))
        if process is not None and process.rank is not None:
            facts.ranks[pid] = process.rank
        facts.threads |= {(pid, tid): name for tid, name in known.get("threads", {}).items()}

    def script_folder(self, pid: int) -> str:
        return str(self._descriptions.get(pid, {}).get("script_folder"))

    def _is_running(self, pid: int) -> bool:
        return pid in self._by_pid and self._by_pid[pid].ending == "running"

    def end_ns(self, pid: int) -> int:
        """Return where calls that have not returned are cut off. With 0, at the last event."""
        if self._is_running(pid):
            return time.monotonic_ns()
        return self._by_pid[pid].last_seen_ns if pid in self._by_pid else 0

    def ended_before_the_run(self, pid: int) -> bool:
        return self._view.is_live and not self._is_running(pid)
