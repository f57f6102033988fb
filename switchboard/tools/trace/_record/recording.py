"""Recording in this process."""

from __future__ import annotations

import os
import sys
import threading
import time

from ...._base import exiting, thread_starts
from ...._base.errors import StateError, UnknownNameError
from ...._board import hook_domains
from ...._board.handlers import OwnCHandler
from ...._native.tools.trace import recorder
from ..._paths import rank
from .._processes import ids_of
from .settings import Settings, split_selector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...._board.board import Switchboard
    from ...._native.core.event import Event
    from .printing import Printer
    from .sources import Sources

_recordings: set[Recording] = set()


class Recording:
    """Its maker attaches the sources, before `listen` or after."""

    _state: recorder.Recorder

    def __init__(self, board: Switchboard, sources: Sources, settings: Settings) -> None:
        self._board, self._sources, self._settings = board, sources, settings
        self._printer: Printer | None = None
        self._note = sources.note
        self._gaps: set[str] = set()
        self._registered: set[tuple[str, str, int]] = set()
        self._is_on = False
        self._describe_process()

    def listen(self) -> None:
        self._tool = self._board.subscriber("trace")
        try:
            self._open()
        except BaseException:
            self._tool.close()
            raise
        self._board._gaps_of_sources()  # those so far are not this recording's
        thread_starts.add(self._describe_thread)
        hook_domains.listeners.append(self._on_hook_domain)
        _recordings.add(self)
        exiting.functions.append(self._take_last_events)
        self._stand_by()

    def stop(self) -> None:
        _recordings.discard(self)
        hook_domains.listeners.remove(self._on_hook_domain)
        if self._take_last_events in exiting.functions:
            exiting.functions.remove(self._take_last_events)
        thread_starts.remove(self._describe_thread)
        self._take_last_events()
        self._tool.close()
        del self._state  # which closes the journal

    def _take_last_events(self) -> None:
        self._board._drain_sources()
        self._note(rank=rank())  # which a worker may have set for itself
        for gap in self._board._gaps_of_sources():
            self._note_gap(gap)

    def _note_gap(self, gap: str) -> None:
        if gap not in self._gaps:
            self._gaps.add(gap)
            self._note(gap=gap)

    def _selectors(self) -> list[tuple[str, str]]:
        """By default, what the sources declare, and the hosts' domains."""
        chosen = list(self._settings.events or self._sources.events) + self._sources.details
        if not self._settings.events:
            names = [domain.name for domain in self._board.domains]
            chosen += [name for name in names if name.endswith(".resource")]
            chosen += ["ops", *(name for name in names if name.startswith(hook_domains.PREFIX))]
        return list(dict.fromkeys(map(split_selector, chosen)))

    def _open(self) -> None:
        settings, sources = self._settings, self._sources
        folder = os.fsencode(sources.folder)
        self._state = recorder.Recorder(
            self._board._table, folder, settings.stacks, settings.ring or 0
        )
        if settings.live:
            from .printing import Printer

            self._printer = Printer(settings)
        domains = {domain for domain, _ in self._selectors()}
        for name, declaration in sources.passive.items():
            if not domains.isdisjoint(declaration.events):
                self._board.attach(name)
        always = OwnCHandler(recorder.ON_EVERY_EVENT, self._state)
        for names in map(split_selector, sources.thread_names):
            self._tool.register(*names, always, pending=True)
        self._tool.register("source", "detaching", self._on_detaching)
        if not settings.standby:
            ranges = None if settings.range is None else os.fsencode(settings.range)
            self.turn_on(ranges, settings.skip, settings.ranges)

    def _stand_by(self) -> None:
        if self._settings.standby:
            from .standby import stand_by

            stand_by(self, self._state, self._sources.folder)

    def turn_on(self, ranges: bytes | None, skip: int, count: int) -> None:
        """No range is chosen until every handler is on, or the first would lack events."""
        self._state.choose_ranges(None if ranges is None else b"", 2**62, 1)
        self._is_on = True
        for selector in self._sources.ranges * (ranges is not None):
            self._register(*split_selector(selector), recorder.ON_RANGE)
        for domain, pattern in self._selectors():
            self._record(domain, pattern)
        self._state.choose_ranges(ranges, skip, count)

    def turn_off(self) -> None:
        """A muted handler still gets the exits that it is owed."""
        self._take_last_events()
        self._is_on = False
        for key in list(self._registered):
            domain, pattern, function = key
            try:
                self._tool.disable(domain)
            except UnknownNameError:  # what is still to come cannot be muted
                self._tool.unregister(domain, pattern, OwnCHandler(function, self._state))
                self._registered.remove(key)

    def _record(self, domain: str, pattern: str) -> None:
        function = recorder.ON_DEVICE_EVENT if domain == "device" else recorder.ON_EVENT
        self._register(domain, pattern, function)

    def _register(self, domain: str, pattern: str, function: int) -> None:
        tool, printer, is_window = self._tool, self._printer, function == recorder.ON_RANGE
        if (domain, pattern, function) not in self._registered:
            handler = OwnCHandler(function, self._state)
            tool.register(domain, pattern, handler, priority=+is_window, pending=True)
            if printer:
                show = printer.on_range if is_window else printer.on_event
                tool.register(domain, pattern, show, priority=+is_window, pending=True, queued=True)
            self._registered.add((domain, pattern, function))
        if self._settings.standby:
            try:
                tool.enable(domain)
            except UnknownNameError:
                return

    def _on_hook_domain(self, domain: str) -> None:
        if self._is_on and not self._settings.events:
            try:
                self._record(domain, "*")
            except (StateError, AttributeError):  # another thread has just stopped us
                return

    def _on_detaching(self, event: Event) -> None:
        if event.data.name in self._sources.wanted:
            self._note_gap(f"{event.data.name}: what happened while the program had it detached")

    def _describe_process(self) -> None:
        self._sources.note_roles()
        command = [os.path.basename(sys.orig_argv[0]), *sys.orig_argv[1:]]
        self._note(
            process=" ".join(command)[:200],
            folder=os.path.abspath(sys.path[0] if sys.path else ""),
            host=os.uname().nodename,
            clock_offset_ns=time.time_ns() - time.monotonic_ns(),
            rank=rank(),
            ids=ids_of(os.getpid()),
        )
        for thread in threading.enumerate():
            self._note(thread=thread.native_id, name=thread.name)

    def _describe_thread(self) -> None:
        """In the journal, so that a ring bounds it."""
        if (state := vars(self).get("_state")) is not None:
            state.name_this_thread(threading.current_thread().name.encode(errors="replace"))


def _after_fork_in_child() -> None:
    for recording in _recordings:
        recording._describe_process()
        recording._describe_thread()
        recording._stand_by()


os.register_at_fork(after_in_child=_after_fork_in_child)
