"""Looking at watches, around an operation or on demand. The watcher's lock is held."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

from numpy.typing import NDArray

from switchboard import SourceError

from ...sources.device import GoneError, Operation, Reading
from ._blame import Running
from ._changes import Change, log_problem
from ._dumps import Dumps
from ._index import Index
from ._models import Range
from ._watch import Moment, Watch, When

MAX_AWAITED = 1 << 30  # bytes of reads that wait for the program, past which checks are left out


class Checks:
    def __init__(self) -> None:
        self.watches: dict[str, Watch] = {}
        self.exact: dict[str, Watch] = {}
        """Those of them that are checked around every operation."""
        self.dumps: Dumps | None = None
        self.allowances = 0
        self.running: dict[int, Running] = {}  # each thread's innermost
        self.found: list[tuple[When | None, Change]] = []
        self._index: Index | None = None

    def add(self, watch: Watch) -> None:
        self.watches[watch.name], self._index = watch, None
        if not watch.is_swept:
            self.exact[watch.name] = watch

    def drop(self, watch: Watch) -> None:
        self.watches.pop(watch.name, None)
        self.exact.pop(watch.name, None)
        self._index = None

    def overlapping(self, ranges: Iterable[Range]) -> list[Watch]:
        index = self._index = self._index or Index(list(self.watches.values()))
        return index.overlapping(ranges)

    def moment(
        self, site: Literal["before", "after", "check"] | None, running: Running | None = None
    ) -> Moment:
        """An operation is running from after its "before" until after its "after"."""
        own = threading.get_ident()
        threads = sorted(self.running, key=lambda thread: thread != own)
        suspects = [self.running[thread] for thread in threads]
        return Moment(site, running, suspects, self.allowances > 0)

    def on_host(self, moment: Moment, watches: Iterable[Watch]) -> None:
        for watch in list(watches):
            self.look_at(watch, moment)

    def on_device(self, moment: Moment, watches: Iterable[Watch], operation: Operation) -> None:
        """What is in the operation's context is read in its order, whenever that runs."""
        ordered, others = [], []
        room = MAX_AWAITED - sum(
            len(watch.awaited) * watch.view.elements.size for watch in self.watches.values()
        )
        for watch in watches:
            region = watch.view.region
            if region is None or region.memory.context != operation.context:
                others.append(watch)
            elif room > 0 and not self._is_in_use(watch, moment):
                with self._minding(watch, moment):
                    if watch.view.verify():
                        ordered.append((watch, region))
        read = operation.read_before if moment.site == "before" else operation.read_after
        reading = read([region for _, region in ordered])
        has_run = reading.wait() and not reading.problem
        for at, (watch, _) in enumerate(ordered):
            watch.awaited.append((moment, reading, at))
            self._mark(watch, moment)
            self.catch_up(watch, 0)
        for watch in others if has_run else ():
            self.look_at(watch, moment)

    def look_at(self, watch: Watch, moment: Moment) -> None:
        if self.catch_up(watch, None) and not self._is_in_use(watch, moment):
            with self._minding(watch, moment):
                if (seen := watch.view.look(watch.known)) is not None:
                    self._mark(watch, moment)
                    self._see(watch, moment, seen)

    def accept(self, watch: Watch, moment: Moment) -> None:
        with self._minding(watch, moment):
            watch.accept(moment)

    def catch_up(self, watch: Watch, seconds: float | None) -> bool:
        """Whether no earlier look is still waiting for the device."""
        while watch.awaited and watch.awaited[0][1].wait(seconds):
            self._take(watch, *watch.awaited.popleft())
        return not watch.awaited

    def _take(self, watch: Watch, moment: Moment, reading: Reading, at: int) -> None:
        if not reading.problem:
            self._see(watch, moment, watch.view.among(reading.arrays[at], watch.known))
        elif moment.running is not None:
            moment.running.checked.discard(watch.number)
            log_problem(watch.name, f"no check at {moment.running.label.name}: {reading.problem}")

    def _see(self, watch: Watch, moment: Moment, seen: NDArray[Any]) -> None:
        if change := watch.see(moment, seen, self.dumps):
            self.found.append((watch.when, change))
            if change.swept:
                self.exact[watch.name] = watch

    def _mark(self, watch: Watch, moment: Moment) -> None:
        if moment.site == "before" and moment.running is not None:
            moment.running.checked.add(watch.number)

    def _is_in_use(self, watch: Watch, moment: Moment) -> bool:
        if watch.steps and not (moment.running and watch.number in moment.running.checked):
            return True
        own = threading.get_ident()
        is_written = any(
            thread != own and running.may_be_writing(watch.view)
            for thread, running in self.running.items()
        )
        if is_written and moment.running is not None:
            watch.is_contested |= moment.running.may_be_writing(watch.view)
        return is_written

    @contextmanager
    def _minding(self, watch: Watch, moment: Moment) -> Iterator[None]:
        try:
            yield
        except GoneError as gone:
            self.drop(watch)
            if watch.is_member:
                watch.release()
            else:
                self.found.append((watch.when, watch.lose(moment, gone.args[0])))
        except SourceError as error:
            log_problem(watch.name, str(error))
