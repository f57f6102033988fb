"""`trace --stuck`: a snapshot and a message for each call that has been open too long."""

import os
import time
from contextlib import suppress

from .._base.stderr import reporting
from ..tools._text import duration, printable
from ..tools.trace._analysis.summary import PlacedCall, Summary
from ..tools.trace._formats.batches import no_progress
from ..tools.trace._formats.metadata import Call
from ..tools.trace._journal.processes import View
from ..tools.trace._journal.reader import Journals
from ..tools.trace._record.collecting import files_of, write_files
from ..tools.trace._record.registry import Entry
from ..tools.trace._views.open_calls import describe

_EARLIER_KEPT = 9  # snapshots of one name
_LOOKS = 10  # in the time that a call may take


class StuckCalls:
    def __init__(self, folder: str, limit_ns: int, outputs: list[str], pid: int) -> None:
        self._folder, self._limit_ns = folder, limit_ns
        self._outputs = outputs or [os.path.abspath(f"switchboard-stuck-{pid}.json")]
        self._reported: set[tuple[int, int, int]] = set()
        self._written: dict[str, int] = {}  # how often
        self._due_ns = 0

    def _is_stuck(self, call: Call) -> bool:
        """A range such as an epoch is meant to be long, so it counts once nothing happens in it."""
        waited = call.quiet_ns if call.role in ("range", "module") else call.age_ns
        return call.state == "open" and waited >= self._limit_ns

    def _open_calls(self) -> list[PlacedCall]:
        view = View(True, 2**62, Entry(self._folder).running_processes(), newest_only=True)
        journals, summary = Journals(self._folder, view), Summary()
        for _ in journals.batches(False):
            pass
        summary.add_facts(journals.facts)
        return summary.calls

    def look(self) -> None:
        if time.monotonic_ns() < self._due_ns:
            return
        self._due_ns = time.monotonic_ns() + self._limit_ns // _LOOKS
        with reporting() as stderr:
            try:
                calls = {(c.call.pid, c.call.tid, c.call.time_ns): c for c in self._open_calls()}
                self._reported &= calls.keys()
                new = [
                    k for k in calls if k not in self._reported and self._is_stuck(calls[k].call)
                ]
                self._reported.update(new)
                for each in map(calls.__getitem__, new):
                    rank = "" if each.rank is None else f"rank {each.rank}, "
                    where = f"{rank}process {each.call.pid}, thread {printable(each.thread)}"
                    said = f"{describe(each)} has been open for {duration(each.call.age_ns)}"
                    print(f"switchboard: stuck? {said}, in {where}", file=stderr)
                if new:
                    print(f"switchboard: wrote {', '.join(self._take_snapshot())}", file=stderr)
            except OSError as error:
                self._due_ns += max(self._limit_ns, 60 * 10**9)
                print(f"switchboard: no snapshot was taken: {error}", file=stderr)

    def _paths(self, outputs: list[str]) -> list[str]:
        return [path for paths, _ in files_of(self._folder, outputs) for path in paths]

    def _take_snapshot(self) -> list[str]:
        self.make_way(self._outputs)
        paths = self._paths(self._outputs)
        write_files(self._folder, self._outputs, View(True), Summary(), no_progress)
        self._written |= {path: self._written.get(path, 0) + 1 for path in paths}
        return paths

    def make_way(self, outputs: list[str]) -> None:
        """An earlier snapshot gets a number after its name, so that a glob finds the latest."""
        for path in sorted(self._written.keys() & self._paths(outputs)):
            stem, number = path.removesuffix(".gz"), min(self._written[path], _EARLIER_KEPT)
            with suppress(OSError), reporting() as stderr:
                os.replace(path, moved := f"{stem}.{number}{path[len(stem) :]}")
                print(f"switchboard: the earlier {path} is now {moved}", file=stderr)
