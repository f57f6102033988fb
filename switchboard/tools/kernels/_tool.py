"""The kernel tools share this base, which finds the launches that match and keeps the notes.

A tool's only handler of launches is in C, so that a launch which does not match never takes the
GIL. It passes those that match to Python, as spans on a board of the tool's own.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from ctypes import Structure, c_uint64
from typing import Any, Self

import attrs

from switchboard import CHandler, Event, Site, Switchboard, default

from ..._base import log
from ..._base.device_domain import LAYOUTS
from ..._base.errors import SourceError, StateError, SwitchboardError
from ..._native.tools.kernels import matcher
from ...sources import _runtimes
from ...sources.device import HeldError, Launch, Runtime
from .._notes import Note
from ._selection import Selection, as_patterns, packed
from ._verdict import failure

_MOST_WARNINGS = 20


class _Matched(Structure):  # matcher.pyx's Match
    _fields_ = [("nth", c_uint64), ("choice", c_uint64), *LAYOUTS["launch"]._fields_]
    _result_ = LAYOUTS["launch"]._result_


@attrs.frozen
class Match:
    launch: Launch
    runtime: str
    kernel: str
    index: int
    nth: int
    choice: int

    def __str__(self) -> str:
        return f"launch {self.index} ({self.kernel})"


class KernelTool:
    """A kernel tool is a context manager, whose end raises `KernelToolError` if it has failed."""

    _name: str
    _priority = 0

    def __init__(self, selection: Selection, choices: Sequence[str] = ()) -> None:
        self._selection = selection
        self._choices = choices
        self._notes: list[Note] = []
        self._pass_on: Callable[[Note], None] = _log
        self._lock = threading.RLock()  # for a tool's state; never held while a kernel runs
        self._opened: ExitStack | None = None
        self._sources: Sequence[str] = _runtimes.names()  # those that it follows from its start
        self._held: HeldError | None = None
        self._matched: set[int] = set()
        self._warnings = 0
        # What a tool has worked out about a module, by runtime and module, until it is unloaded.
        self._modules: dict[tuple[str, int | None], dict[Any, Any]] = {}

    def __enter__(self) -> Self:
        if self._opened is not None:
            raise StateError(f"this {self._name} has been used: make another")
        with ExitStack() as stack:
            self._open(stack)
            self._opened = stack.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._close()
        # The program's own error stands, unless it comes of a launch that we refused.
        is_ours = error is None or (
            isinstance(error, Exception) and any("error" in note for note in self._notes)
        )
        if is_ours and (verdict := failure(self._notes, self._choices)):
            raise verdict from error

    def _begin(self, match: Match) -> Callable[[], None] | None:
        """Act at a launch's enter, and return what to call at its exit if the runtime took it."""
        raise NotImplementedError

    def _prepare(self, runtime: Runtime) -> None:
        """Prepare for a runtime. It is called once for each that the tool follows."""

    def _fail(self, match: Match, cause: str) -> None:
        self._note(error=f"cannot {self._name} {match}: {cause}")

    def _skip(self, match: Match, cause: str) -> None:
        self._warn(f"{match} is left out: {cause}")

    def _finish(self) -> None:
        """Finish the work, once no more launches come."""

    def _unloaded(self, runtime: str, module: int) -> None:
        self._modules.pop((runtime, module), None)

    def _known_of(self, match: Match) -> dict[Any, Any]:
        module = match.launch.module()
        return {} if module is None else self._modules.setdefault((match.runtime, module), {})

    def _note(self, **note: Any) -> None:
        self._notes.append(note)
        self._pass_on(note)

    def _warn(self, text: str) -> None:
        self._warnings += 1
        if self._warnings < _MOST_WARNINGS:
            self._note(warning=text)
        elif self._warnings == _MOST_WARNINGS:
            self._note(warning=f"{text}; no more are listed")

    def _follow(self, source: str) -> SourceError | None:
        """Start to follow a source's launches, or return why that cannot be done."""
        try:
            runtime = _runtimes.attach(source)
        except SourceError as problem:
            self._note(source=source, problem=str(problem))
            if isinstance(problem, HeldError):
                self._held = problem
            return problem
        self._note(source=source, problem=None)
        self._following.enter_context(runtime.following_modules(self._subscriber))
        self._prepare(runtime)
        return None

    def _open(self, stack: ExitStack) -> None:
        # The matcher emits on a board of our own, which gives it the core's way into Python.
        inner = self._inner = Switchboard()  # kept, as its handler goes with it
        matched = inner.add_domain("matched", ["launch"], layouts={"launch": _Matched})["launch"]
        stack.enter_context(inner.register("matched", "launch", self._on_launch))
        chosen = self._selection
        choices = list(as_patterns(self._choices or None))
        self._matcher = matcher.Matcher(
            matched, list(chosen.names), choices, packed(chosen.indices), packed(chosen.ordinals)
        )
        self._matcher.set_enabled(True)
        self._following = stack.enter_context(ExitStack())
        stack.callback(self._finish)
        tool = self._subscriber = stack.enter_context(default().subscriber(self._name))
        for name in self._sources:
            self._follow(name)
        handler = CHandler(matcher.ON_LAUNCH, self._matcher)
        tool.register("device", "launch", handler, priority=self._priority, pending=True)
        tool.register("device", "module_unloaded", self._on_unload, queued=False, pending=True)

    def _close(self) -> None:
        if self._opened is not None:
            self._opened.close()
            self._note(seen=self._matcher.seen())

    def _on_unload(self, event: Event) -> None:
        with self._lock:
            self._unloaded(event.data.runtime, event.data.module)

    def _on_launch(self, event: Event) -> None:
        data = event.data
        if event.site is Site.ENTER:
            if data.choice not in self._matched:
                self._matched.add(data.choice)
                self._note(matched=data.choice)
            launch = (_runtimes.runtime_of(data.runtime) or Runtime(data.runtime)).launch(data)
            match = Match(launch, data.runtime, data.kernel, data.index, data.nth, data.choice)
            event.slot = match, None
            event.slot = match, self._attempt(match, lambda: self._begin(match))
        elif event.slot is not None:
            match, end = event.slot
            with closing(match.launch):
                if end is not None and event.result:
                    self._rejected(match, event.result)
                elif end is not None:
                    self._attempt(match, end)

    def _rejected(self, match: Match, status: int) -> None:
        self._skip(match, f"the runtime rejected it with status {status}")

    def _attempt(self, match: Match, step: Callable[[], Any]) -> Any:
        try:
            return step()
        except (SwitchboardError, OSError, MemoryError) as error:
            self._fail(match, str(error) or "there is not enough memory")
        except BaseException as error:
            self._fail(match, repr(error))
            raise
        return None


def _log(note: Note) -> None:
    if "warning" in note:
        log._logger().warning(note["warning"])
    elif "error" in note:
        log._logger().error(note["error"])
