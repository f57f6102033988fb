"""A recording writes this process's events into its journal."""

from __future__ import annotations

import os
import sys
import threading
import time
from contextlib import suppress

from switchboard import CHandler, UnknownNameError

from ...._base import thread_starts
from ...._native.platform.runtime_starts import has_private_python
from ...._native.tools.trace import ledger, recorder, stalls
from ...._native.tools.trace.selectors import selected_domains
from .settings import Settings, split_selector
from .sources import Sources
from .step_counter import STEPS, StepCounter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from switchboard import Registration, Subscriber

    from .printer import Printer

_HOSTS = ("ops", "hooks.*")
_ZONES = "@zones"
_COUNTERS = "counters"


class Recording:
    """It registers its handlers at once. Its maker attaches the sources, before or after."""

    def __init__(
        self,
        subscriber: Subscriber,
        folder: str,
        settings: Settings,
        send: Callable[[object], None],
    ) -> None:
        self._tool, self._folder, self._settings, self._send = subscriber, folder, settings, send
        self._sources = sources = Sources(settings)
        self._registered: dict[tuple[str, str, int], Registration] = {}
        self._handlers: dict[int, CHandler] = {}
        self._state = recorder.Recorder(
            subscriber.board, os.fsencode(folder), settings.stacks, settings.ring or 0
        )
        self._state.titles.update(sources.roles()["titles"])
        self._steps: StepCounter | None = None
        self._printer: Printer | None = None
        if settings.live:
            from .printer import Printer

            self._printer = Printer(settings)
        domains = {domain for domain, _ in self._selectors()}
        for name, declaration in sources.passive.items():
            # The doings of a Python that we have started for a native program are none of its.
            if not domains.isdisjoint(declaration.events) and not has_private_python():
                subscriber.board.attach(name)
        for names in map(split_selector, sources.thread_names):
            subscriber.register(*names, self._handler(recorder.ON_EVERY_EVENT), pending=True)
        if not settings.standby:
            calls = ledger.Ledger(os.fsencode(folder))
            subscriber.register("collective", "call", calls, pending=True, queued=False)
            if "device" in domains:
                answer = stalls.handler_for(os.fsencode(folder), bool(settings.is_flight_recording))
                subscriber.register("device.stall", "question", CHandler(*answer), pending=True)
            ranges = None if settings.range is None else os.fsencode(settings.range)
            self.turn_on(STEPS if settings.counts_steps else ranges, settings.skip, settings.ranges)
            if settings.counts_steps:
                self._state.begin_step()
        thread_starts.add(self._describe_thread)
        self._pid = os.getpid()

    def begin_process(self) -> None:
        """Tell the command about this process: at the start, and again in a forked child."""
        command = [os.path.basename(sys.orig_argv[0]), *sys.orig_argv[1:]]
        self._send(
            {
                "command": " ".join(command)[:1000] if self._settings.arguments else None,
                "script_folder": os.path.abspath(sys.path[0] if sys.path else ""),
                "host": os.uname().nodename,
                "clock_offset_ns": time.time_ns() - time.monotonic_ns(),
                "threads": {thread.native_id: thread.name for thread in threading.enumerate()},
                "selectors": [":".join(each).removesuffix(":*") for each in self._selectors()],
                "gaps": self._sources.problems,
                **self._sources.roles(),
            }
        )
        if os.getpid() != self._pid:
            self._describe_thread()
        if self._settings.standby:
            from .standby import stand_by

            stand_by(self, self._state, self._folder)

    def finish(self) -> None:
        """Leave out the collections of the interpreter's own end, which are not the program's."""
        for declaration in self._sources.passive.values():
            for domain, _ in map(split_selector, declaration.events):
                with suppress(UnknownNameError):
                    self._tool.disable(domain)

    def stop(self) -> None:
        self._steps = None
        thread_starts.remove(self._describe_thread)
        self._tool.close()
        self._handlers.clear()
        del self._state  # which closes the journal

    def _handler(self, function: int) -> CHandler:
        if function not in self._handlers:
            self._handlers[function] = CHandler(function, self._state)
        return self._handlers[function]

    def _selectors(self) -> list[tuple[str, str]]:
        """Return what to record: by default the sources' events, resources, hosts and zones."""
        chosen = [*self._settings.events, *self._sources.details, _COUNTERS, "collective:failed"]
        if self._settings.has_default_events and self._settings.light:
            chosen += [*self._sources.light_events, _ZONES]
        elif self._settings.has_default_events:
            declared = {event.partition(":")[0] for event in self._sources.events}
            names = [domain.name for domain in self._tool.board.domains]
            chosen += [
                name for name in names if name.endswith(".resource") and name not in declared
            ]
            chosen += [*self._sources.events, *_HOSTS, _ZONES]
        return list(dict.fromkeys(map(split_selector, chosen)))

    def turn_on(self, ranges: bytes | None, skip: int, count: int) -> None:
        """Register the handlers, and only then choose the ranges, so that the first is whole."""
        self._state.choose_ranges(None if ranges is None else b"", 2**62, 1)
        if ranges not in (None, STEPS):
            for selector in *self._sources.ranges, _ZONES:
                self._register(*split_selector(selector), recorder.ON_RANGE)
        for domain, pattern in self._selectors():
            self._record(domain, pattern)
        self._state.choose_ranges(ranges, skip, count)
        if ranges == STEPS and self._steps is None:
            self._steps = StepCounter(self._tool, self._state.begin_step)
            self._steps.start()

    def turn_off(self) -> None:
        """Mute the handlers. They still get the exits that they are owed."""
        self._tool.board.collect(final=True)
        if self._steps is not None:
            self._steps.stop()
            self._steps = None
            self._state.end_steps()
        for key in list(self._registered):
            domain, pattern, function = key
            present = selected_domains(self._tool.board, domain)
            if present != [domain]:
                # What is still to come cannot be muted, so this registration has to go. Those that
                # name the present domains take over its open spans.
                for name in present:
                    self._register(name, pattern, function)
                self._registered.pop(key).remove()
            for name in present:
                self._tool.disable(name)

    def _record(self, domain: str, pattern: str) -> None:
        function = recorder.ON_DEVICE_EVENT if domain == "device" else recorder.ON_EVENT
        self._register(domain, pattern, function)

    def _register(self, domain: str, pattern: str, function: int) -> None:
        tool, printer, is_window = self._tool, self._printer, function == recorder.ON_RANGE
        if (domain, pattern, function) not in self._registered:
            handler = self._handler(function)
            self._registered[domain, pattern, function] = tool.register(
                domain, pattern, handler, priority=+is_window, pending=True
            )
            if printer:
                on_window = printer.on_zone if domain == _ZONES else printer.on_range
                show = on_window if is_window else printer.on_event
                tool.register(domain, pattern, show, priority=+is_window, pending=True, queued=True)
        if self._settings.standby:
            for name in selected_domains(tool.board, domain):
                tool.enable(name)

    def _describe_thread(self) -> None:
        """Write this thread's name into the journal, where a ring bounds such names too."""
        if (state := vars(self).get("_state")) is not None:
            state.name_this_thread(threading.current_thread().name.encode(errors="replace"))
