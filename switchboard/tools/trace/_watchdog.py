"""`trace --stuck` takes a snapshot whenever a call or a process makes no progress."""

import os
import time
from collections import defaultdict
from contextlib import closing

from switchboard import Run

from ..._base import procfs
from ..._base.stderr import say
from .._text import duration
from ._analysis.summary import PlacedCall, Summary
from ._errors import TraceError
from ._formats.metadata import OpenCall
from ._job.capture import imports_under_way, last_call_ns
from ._job.phrases import ranks_as_text
from ._job.stalls import DOMAIN as STALL
from ._journal.processes import Selection
from ._journal.reader import Journals
from ._record.files import write_files
from ._report import report  # noqa: F401 (see _monitor.py)
from ._stacks import StackReader
from ._views.verdict import describe, stalls_of

_MAX_SNAPSHOTS = 100
_LOOKS = 10  # in the time that a call may take


def _has_busy_child(pid: int, known: set[int]) -> bool:
    """A child that records nothing, such as a worker that is starting, can still be seen to run."""
    children = set(map(int, procfs.read(pid, f"task/{pid}/children").split())) - known
    return any(procfs.fields_of(child)[:1] == [b"R"] for child in children)


def is_stuck(call: OpenCall, limit_ns: int) -> bool:
    """A range such as an epoch is meant to be long, so it counts once nothing happens in it."""
    waited = call.quiet_ns if call.role in ("range", "module") else call.age_ns
    return call.state == "open" and call.domain != STALL and waited >= limit_ns


class StuckCalls:
    def __init__(self, run: Run, outputs: list[str]) -> None:
        self._run, self._limit_ns = run, run.options.settings.stuck_ns
        self._outputs = outputs or [os.path.abspath(f"switchboard-stuck-{run.pid}.json")]
        self._reported: set[tuple[int, int, int]] = set()
        self._seen_busy_ns: dict[int, int] = {}
        self._imports: dict[int, list[str]] = {}
        self._snapshots = self._due_ns = self._snapshot_ns = 0

    def _imports_move_on(self, rank: int | None, now_ns: int, reader: StackReader) -> bool:
        """Return whether a process of the rank is in another import than at the last look.

        Importing makes no events, and from a shared file system it can take minutes.
        """
        for each in self._run.processes:
            if each.rank == rank and each.ending == "running":
                files = imports_under_way(each.pid, reader)
                if files and files != self._imports.get(each.pid):
                    self._imports[each.pid], self._seen_busy_ns[each.pid] = files, now_ns
                    return True
        return False

    def _open_calls(self) -> list[PlacedCall]:
        running = {each.pid for each in self._run.processes if each.ending == "running"}
        view = Selection(True, 2**62, running, newest_only=True, is_live=True)
        journals, summary = Journals(self._run, view), Summary()
        for _ in journals.batches(False):
            pass
        summary.add_facts(journals.facts)
        return summary.calls

    def newly_quiet(self, calls: list[PlacedCall], now_ns: int) -> dict[int | None, int]:
        """Return since when each rank has been quiet, if that is too long and has no snapshot.

        A rank's processes count together, since a loader's workers often idle. Those that have no
        rank, such as a launcher, count only in a program without ranks.
        """
        quiet_ns: dict[int, int] = {}
        for call, *_ in calls:
            idle_ns = call.age_ns if call.state == "last" else call.quiet_ns
            quiet_ns[call.pid] = min(idle_ns, quiet_ns.get(call.pid, idle_ns))
        since: defaultdict[int | None, int] = defaultdict(int)
        known = {each.pid for each in self._run.processes}
        for each in self._run.processes:
            if each.ending == "running":
                busy_ns = self._seen_busy_ns.setdefault(each.pid, now_ns)
                event_ns = now_ns - quiet_ns.get(each.pid, now_ns)
                collective_ns = last_call_ns(self._run.folder, each.pid)
                if _has_busy_child(each.pid, known):
                    busy_ns = self._seen_busy_ns[each.pid] = now_ns
                since[each.rank] = max(since[each.rank], busy_ns, event_ns, collective_ns)
        if len(since) > 1:
            since.pop(None, None)
        longest_ns = self._limit_ns * (1 + 1 / _LOOKS)  # An open call is named first.
        with closing(StackReader()) as reader:
            return {
                rank: time_ns
                for rank, time_ns in since.items()
                if now_ns - time_ns >= longest_ns
                and self._snapshot_ns - time_ns < self._limit_ns / 2
                and not self._imports_move_on(rank, now_ns, reader)
            }

    def look(self) -> None:
        if time.monotonic_ns() < self._due_ns:
            return
        self._due_ns = time.monotonic_ns() + self._limit_ns // _LOOKS
        try:
            found = self._open_calls()
            quiet = self.newly_quiet(found, now_ns := time.monotonic_ns())
            calls = {(c.call.pid, c.call.tid, c.call.time_ns): c for c in found}
            self._reported &= calls.keys()
            stuck = (key for key, each in calls.items() if is_stuck(each.call, self._limit_ns))
            new = [key for key in stuck if key not in self._reported]
            for each in map(calls.__getitem__, new):
                rank = "" if each.rank is None else f"rank {each.rank}, "
                where = f"{rank}process {each.call.pid}, on {each.thread}"
                age = duration(each.call.age_ns)
                say(f"stuck? {describe(each)} has been open for {age}, in {where}")
            if quiet and not new:
                ranks = [rank for rank in quiet if rank is not None]
                who = ranks_as_text(ranks) if ranks else "the program"
                age = duration(now_ns - max(quiet.values()))
                say(f"stuck? no event has come from {who} for {age}")
            if new or quiet:
                self._snapshot_ns = now_ns
                self._take_snapshot()
            self._reported.update(new)
        except (OSError, TraceError) as error:
            self._due_ns += max(self._limit_ns, 60 * 10**9)
            say(f"no snapshot was taken: {error}")

    def _take_snapshot(self) -> None:
        if self._snapshots >= _MAX_SNAPSHOTS:
            take = f"switchboard snapshot {self._run.pid}"
            say(f"{_MAX_SNAPSHOTS} snapshots are the limit, and `{take}` takes another")
            return
        view, began = Selection(True, is_live=True), self._run.options.began
        paths = write_files(self._run, self._outputs, view, summary := Summary(), began=began)
        for sentence in stalls_of(summary.calls):
            say(f"stuck? {sentence}")
        say(f"wrote {', '.join(paths)}")
        self._snapshots += 1
