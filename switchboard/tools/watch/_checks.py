"""A check compares watches with their copies. The caller holds the watcher's lock."""

from __future__ import annotations

import threading
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, Literal

from numpy.typing import NDArray

from switchboard import SourceError

from ...sources.device import ADDRESSES, GoneError, Operation, Reading
from ._blame import OpenOperation
from ._changes import Change, log_problem
from ._dumps import Dumps
from ._models import Range
from ._watch import Moment, Watch, When


class _AddressIndex:
    def __init__(self, watches: Iterable[Watch]) -> None:
        addressed = [each for each in watches if each.view.elements.space == ADDRESSES]
        self._watches = sorted(addressed, key=lambda each: each.view.elements.start)
        extents = [each.view.elements for each in self._watches]
        self._starts = [each.start for each in extents]
        self._ends = [each.start + each.size for each in extents]
        self._furthest = list(accumulate(self._ends, max))  # since watches can nest

    def overlapping(self, ranges: Iterable[Range]) -> list[Watch]:
        """Return the watches that overlap the ranges, in the order in which they were made."""
        found = {}
        for start, end in ranges:
            at = bisect_left(self._starts, end) - 1
            while at >= 0 and self._furthest[at] > start:
                if self._ends[at] > start:
                    found[self._watches[at].number] = self._watches[at]
                at -= 1
        return [found[number] for number in sorted(found)] if len(found) > 1 else [*found.values()]


MAX_AWAITED = 1 << 30  # bytes of reads that wait for the program, past which checks are left out


class Checks:
    def __init__(self) -> None:
        self.watches: dict[str, Watch] = {}
        self.exact: dict[str, Watch] = {}
        """These watches are checked around every operation."""
        self.dumps: Dumps | None = None
        self.allowances = 0
        self.running: dict[int, OpenOperation] = {}  # each thread's innermost
        self.found: list[tuple[When | None, Change]] = []
        self._index: _AddressIndex | None = None

    def add(self, watch: Watch) -> None:
        self.watches[watch.name], self._index = watch, None
        if not watch.is_swept:
            self.exact[watch.name] = watch

    def drop(self, watch: Watch) -> None:
        self.watches.pop(watch.name, None)
        self.exact.pop(watch.name, None)
        self._index = None

    def overlapping(self, ranges: Iterable[Range]) -> list[Watch]:
        index = self._index = self._index or _AddressIndex(list(self.watches.values()))
        return index.overlapping(ranges)

    def moment(
        self, site: Literal["before", "after", "check"] | None, running: OpenOperation | None = None
    ) -> Moment:
        """Return this moment.

        An operation is running from after its "before" until after its "after".
        """
        own = threading.get_ident()
        threads = sorted(self.running, key=lambda thread: thread != own)
        suspects = [self.running[thread] for thread in threads]
        return Moment(site, running, suspects, self.allowances > 0)

    def on_host(self, moment: Moment, watches: Iterable[Watch]) -> None:
        for watch in list(watches):
            self.look_at(watch, moment)

    def on_device(self, moment: Moment, watches: Iterable[Watch], operation: Operation) -> None:
        """Check around a device's operation. Memory of its context is read in its queue's order."""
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
        """Take the device's finished reads, and return whether no earlier one is still waiting."""
        while watch.awaited and watch.awaited[0][1].wait(seconds):
            self._take(watch, *watch.awaited.popleft())
        return not watch.awaited

    def _take(self, watch: Watch, moment: Moment, reading: Reading, at: int) -> None:
        if not reading.problem:
            self._see(watch, moment, watch.view.among(reading.arrays[at], watch.known))
        elif moment.running is not None:
            moment.running.checked.discard(watch.number)
            label = moment.running.label.name
            log_problem(watch.name, f"it was not checked at {label}: {reading.problem}")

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
