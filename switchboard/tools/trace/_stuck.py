"""`trace --stuck`: a snapshot and a message for each call that has been open too long."""

import os
import time

from switchboard import Run

from ..._base.stderr import say
from .._text import duration
from ._analysis.summary import PlacedCall, Summary
from ._errors import TraceError
from ._formats.metadata import Call
from ._journal.processes import View
from ._journal.reader import Journals
from ._record.collecting import write_files
from ._report import report  # noqa: F401 (see _monitor.py)
from ._views.open_calls import describe

_MAX_SNAPSHOTS = 100
_LOOKS = 10  # in the time that a call may take


class StuckCalls:
    def __init__(self, run: Run, outputs: list[str]) -> None:
        self._run, self._limit_ns = run, run.options.settings.stuck_ns
        self._outputs = outputs or [os.path.abspath(f"switchboard-stuck-{run.pid}.json")]
        self._reported: set[tuple[int, int, int]] = set()
        self._snapshots = self._due_ns = 0

    def _is_stuck(self, call: Call) -> bool:
        """A range such as an epoch is meant to be long, so it counts once nothing happens in it."""
        waited = call.quiet_ns if call.role in ("range", "module") else call.age_ns
        return call.state == "open" and waited >= self._limit_ns

    def _open_calls(self) -> list[PlacedCall]:
        running = {each.pid for each in self._run.processes if each.ending == "running"}
        view = View(True, 2**62, running, newest_only=True, is_live=True)
        journals, summary = Journals(self._run, view), Summary()
        for _ in journals.batches(False):
            pass
        summary.add_facts(journals.facts)
        return summary.calls

    def look(self) -> None:
        if time.monotonic_ns() < self._due_ns:
            return
        self._due_ns = time.monotonic_ns() + self._limit_ns // _LOOKS
        try:
            calls = {(c.call.pid, c.call.tid, c.call.time_ns): c for c in self._open_calls()}
            self._reported &= calls.keys()
            new = [k for k in calls if k not in self._reported and self._is_stuck(calls[k].call)]
            for each in map(calls.__getitem__, new):
                rank = "" if each.rank is None else f"rank {each.rank}, "
                where = f"{rank}process {each.call.pid}, thread {each.thread}"
                age = duration(each.call.age_ns)
                say(f"stuck? {describe(each)} has been open for {age}, in {where}")
            if new:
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
        view, began = View(True, is_live=True), self._run.options.began
        paths = write_files(self._run, self._outputs, view, Summary(), began=began)
        say(f"wrote {', '.join(paths)}")
        self._snapshots += 1
