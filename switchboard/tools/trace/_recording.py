"""Recording in this process."""

from __future__ import annotations

import os
import sys
import threading
import time

from ... import _exiting, _hook_domains, _thread_starts
from ..._core.errors import StateError
from ..._handlers import OwnCHandler
from ..._native.tools.trace import recorder
from .._paths import rank
from ._settings import Settings, split_selector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..._board import Switchboard
    from ..._native.core.event import Event
    from ._printing import Printer
    from ._sources import Sources

_STACK_DEPTH = 48
_recordings: set[Recording] = set()


class Recording:
    """Its maker attaches the sources, before `listen` or after."""

    _state: recorder.Recorder

    def __init__(self, board: Switchboard, sources: Sources, settings: Settings) -> None:
        self._board, self._sources, self._settings = board, sources, settings
        self._printer: Printer | None = None
        self._note = sources.note
        self._describe_process()

    def listen(self) -> None:
        self._tool = self._board.subscriber("trace")
        try:
            self._register()
        except BaseException:
            self._tool.close()
            raise
        self._board._gaps_of_sources()  # those so far are not this recording's
        _thread_starts.add(self._describe_thread)
        _hook_domains.listeners.append(self._on_hook_domain)
        _recordings.add(self)
        _exiting.functions.append(self._take_last_events)

    def stop(self) -> None:
        _recordings.discard(self)
        _hook_domains.listeners.remove(self._on_hook_domain)
        if self._take_last_events in _exiting.functions:
            _exiting.functions.remove(self._take_last_events)
        _thread_starts.remove(self._describe_thread)
        self._take_last_events()
        self._tool.close()
        del self._state  # which closes the journal

    def _take_last_events(self) -> None:
        self._board._drain_sources()
        self._note(rank=rank())  # which a worker may have set for itself
        for gap in self._board._gaps_of_sources():
            self._note(gap=gap)

    def _selectors(self) -> list[tuple[str, str]]:
        """By default, what the sources declare, and the hosts' domains."""
        if self._settings.events:
            return list(map(split_selector, self._settings.events))
        chosen = list(self._sources.events)
        names = [domain.name for domain in self._board.domains]
        chosen += [name for name in names if name.endswith(".resource")]
        chosen += ["ops", *(name for name in names if name.startswith(_hook_domains.PREFIX))]
        return list(dict.fromkeys(map(split_selector, chosen)))

    def _register(self) -> None:
        settings, tool = self._settings, self._tool
        self._state = recorder.Recorder(
            self._board._table,
            os.fsencode(self._sources.folder),
            _STACK_DEPTH * settings.stacks,
            None if settings.range is None else os.fsencode(settings.range),
            settings.skip,
            settings.last,
        )
        if settings.live:
            from ._printing import Printer

            self._printer = Printer(settings)
        handler = OwnCHandler(recorder.ON_RANGE, self._state)
        for ranges in map(split_selector, self._sources.ranges * (settings.range is not None)):
            tool.register(*ranges, handler, priority=1, pending=True)
            if self._printer:
                tool.register(
                    *ranges, self._printer.on_range, priority=1, pending=True, queued=True
                )
        for domain, pattern in self._selectors():
            self._record(domain, pattern)
        always = OwnCHandler(recorder.ON_EVERY_EVENT, self._state)
        for names in map(split_selector, self._sources.thread_names):
            tool.register(*names, always, pending=True)
        tool.register("source", "detaching", self._on_detaching)

    def _record(self, domain: str, pattern: str) -> None:
        function = recorder.ON_DEVICE_EVENT if domain == "device" else recorder.ON_EVENT
        self._tool.register(domain, pattern, OwnCHandler(function, self._state), pending=True)
        if self._printer:
            self._tool.register(domain, pattern, self._printer.on_event, pending=True, queued=True)

    def _on_hook_domain(self, domain: str) -> None:
        if not self._settings.events:
            try:
                self._record(domain, "*")
            except (StateError, AttributeError):  # another thread has just stopped us
                return

    def _on_detaching(self, event: Event) -> None:
        if event.data.name in self._sources.wanted:
            self._note(gap=f"{event.data.name}: what happened while the program had it detached")

    def _describe_process(self) -> None:
        self._sources.note_roles()
        command = [os.path.basename(sys.orig_argv[0]), *sys.orig_argv[1:]]
        self._note(
            process=" ".join(command)[:200],
            folder=os.path.abspath(sys.path[0] if sys.path else ""),
            host=os.uname().nodename,
            clock_offset_ns=time.time_ns() - time.monotonic_ns(),
            rank=rank(),
        )
        for thread in threading.enumerate():
            self._note(thread=thread.native_id, name=thread.name)

    def _describe_thread(self) -> None:
        self._note(thread=threading.get_native_id(), name=threading.current_thread().name)


def _after_fork_in_child() -> None:
    for recording in _recordings:
        recording._describe_process()
        recording._describe_thread()


os.register_at_fork(after_in_child=_after_fork_in_child)
