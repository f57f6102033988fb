"""What `trace` does while its program runs: it keeps the recording listed, bounded and watched."""

from __future__ import annotations

import os
import threading
import time

from .._base.stderr import reporting
from ..tools._notes import write_note
from ..tools.trace._errors import TraceError
from ..tools.trace._record.registry import Entry, Listing, recordings
from ..tools.trace._record.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._stuck import StuckCalls

_FIRST_WAIT, _BEAT = 0.1, 1.0  # seconds
_ENDED_KEPT, _ENDED_SECONDS = 8, 60  # the rings of so many ended processes stay, and all so long
_PRUNE_SECONDS = 10


def _say(text: object) -> None:
    with reporting() as stderr:
        print(f"switchboard: {text}", file=stderr)


class Monitor:
    """Its thread inherits the blocked signals of the one that waits for the program."""

    def __init__(
        self, folder: str, settings: Settings, outputs: list[str], command: list[str], pid: int
    ) -> None:
        self._folder, self._settings, self._outputs, self._pid = folder, settings, outputs, pid
        self._stuck: StuckCalls | None = None
        self._ended: dict[int, float] = {}
        self._has_pruned = False
        self.listing = Listing(folder, command, pid)
        try:
            self.listing.add()
        except TraceError as error:
            if settings.is_flight_recording:
                _say(f"{error}. For now, a snapshot needs the folder {folder}")
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        if self._stuck is not None:
            self._stuck.make_way(self._outputs)

    def _run(self) -> None:
        self._stopping.wait(_FIRST_WAIT)
        __import__(f"{__package__}._trace_ending")  # it is slow, and the table should not wait
        try:  # noqa: SIM105
            recordings()  # which removes old ones
        except OSError:
            pass
        period, pruned = _BEAT, time.monotonic()
        if (stuck_ns := self._settings.stuck_ns) is not None:
            from ._stuck import StuckCalls

            self._stuck = StuckCalls(self._folder, stuck_ns, self._outputs, self._pid)
            period = min(period, max(stuck_ns / 4e9, 0.02))
        while not self._stopping.wait(period):
            self.listing.beat()
            if self._settings.ring and time.monotonic() > pruned + _PRUNE_SECONDS:
                self.prune(pruned := time.monotonic())
            if self._stuck is not None:
                self._stuck.look()

    def prune(self, now: float) -> None:
        """A job may start workers for days, and each has a ring."""
        entry = Entry(self._folder)
        ids, running = entry.ids(), entry.running_processes()
        self._ended = {pid: self._ended.get(pid, now) for pid, _ in ids if pid not in running}
        old = sorted(self._ended, key=self._ended.__getitem__)[:-_ENDED_KEPT]
        gone = {str(pid) for pid in old if now - self._ended[pid] > _ENDED_SECONDS}
        for name in os.listdir(self._folder) if gone else ():
            if name.replace("-", ".").partition(".")[0] in gone:
                os.unlink(os.path.join(self._folder, name))
                if name.endswith(".journal") and not self._has_pruned:
                    self._has_pruned = True
                    gap = f"processes that ended long ago: a ring keeps the last {_ENDED_KEPT}"
                    write_note(self._folder, {"gap": gap})
