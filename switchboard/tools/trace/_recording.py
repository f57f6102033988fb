"""Recording in this process."""

from __future__ import annotations

import atexit
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from ... import _hook_domains, _thread_starts
from ..._board import default
from ..._chandler import CHandler
from ..._core.errors import SourceError, StateError
from ..._core.trace import recorder
from .._notes import write_note
from ._objects import summarize
from ._printing import Printer
from ._settings import DEFAULT_SOURCES, Settings, split_selector

_STACK_DEPTH = 48
_recordings: set[Recording] = set()


class Recording:
    _state: recorder.Recorder | None

    def __init__(self, settings: Settings) -> None:
        """A source that was asked for by name must attach. The default ones are only tried."""
        self._settings = settings
        self._board = default()
        self._tool = self._board.subscriber("trace")
        self._describe_process()
        for name in settings.sources or DEFAULT_SOURCES:
            try:
                self._board.attach(name)
            except SourceError as error:
                self._note(source=name, problem=str(error))
                if settings.sources:
                    raise
            else:
                self._note(source=name)
        if settings.range is not None:
            self._board.attach("nvtx")
        try:
            self._listen()
        except BaseException:
            self._tool.close()
            raise
        _thread_starts.add(self._describe_thread)
        _hook_domains.listeners.append(self._on_hook_domain)
        _recordings.add(self)
        atexit.register(self._board._drain_sources)

    def stop(self) -> None:
        _recordings.discard(self)
        _hook_domains.listeners.remove(self._on_hook_domain)
        atexit.unregister(self._board._drain_sources)
        _thread_starts.remove(self._describe_thread)
        self._board._drain_sources()
        self._tool.close()
        self._state = None  # which closes the journal

    def _selectors(self) -> list[tuple[str, str]]:
        """By default, all that a source has but its far more numerous API calls, and the hosts'."""
        if self._settings.events:
            return list(map(split_selector, self._settings.events))
        names = [domain.name for domain in self._board.domains]
        chosen = [
            name for name in names if name.endswith(".resource") or name in ("device", "nvtx")
        ]
        chosen += ["ops", *(name for name in names if name.startswith(_hook_domains.PREFIX))]
        return [(name, "*") for name in chosen + ["torch.op"] * ("torch" in self._settings.sources)]

    def _listen(self) -> None:
        settings, tool = self._settings, self._tool
        state = self._state = recorder.Recorder(
            self._board._table,
            os.fsencode(settings.folder),
            _STACK_DEPTH * settings.stacks,
            summarize,
            None if settings.range is None else os.fsencode(settings.range),
            settings.skip,
            settings.last,
        )
        printer = self._printer = Printer(settings)
        if settings.range is not None:
            tool.register("nvtx", "range", CHandler(recorder.ON_RANGE, state), priority=1)
            if settings.live:
                tool.register("nvtx", "range", printer.on_range, priority=1)
        for domain, pattern in self._selectors():
            self._record(domain, pattern)

    def _record(self, domain: str, pattern: str) -> None:
        function = recorder.ON_DEVICE_EVENT if domain == "device" else recorder.ON_EVENT
        self._tool.register(domain, pattern, CHandler(function, self._state), pending=True)
        if self._settings.live:
            self._tool.register(domain, pattern, self._printer.on_event, pending=True, queued=True)

    def _on_hook_domain(self, domain: str) -> None:
        if not self._settings.events:
            with suppress(StateError):  # another thread has just stopped us
                self._record(domain, "*")

    def _note(self, **facts: object) -> None:
        write_note(self._settings.folder, facts)

    def _describe_process(self) -> None:
        self._note(process=" ".join([Path(sys.orig_argv[0]).name, *sys.orig_argv[1:]])[:200])
        for thread in threading.enumerate():
            self._note(thread=thread.native_id, name=thread.name)

    def _describe_thread(self) -> None:
        self._note(thread=threading.get_native_id(), name=threading.current_thread().name)


def start(**settings: Any) -> None:
    """In each Python of a traced program."""
    Recording(Settings(**settings))


def _after_fork_in_child() -> None:
    for recording in _recordings:
        recording._describe_process()
        recording._describe_thread()


os.register_at_fork(after_in_child=_after_fork_in_child)
