"""Monitors surround each hook call. One of them writes the lines of `enable_tracing`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from os import PathLike
from typing import Any, TypeAlias

from .._native.core.interpreter import is_interrupt
from .._native.hosts.hooks.plan import Plan
from .._native.hosts.hooks.wrappers import Result
from ._declarations import HookImpl

Before: TypeAlias = Callable[[str, Sequence[HookImpl], Mapping[str, Any]], object]
After: TypeAlias = Callable[[Result[Any], str, Sequence[HookImpl], Mapping[str, Any]], object]


class Monitor:
    """A monitor is compared by identity, so that the same functions can be added twice."""

    __slots__ = ("after", "before")

    def __init__(self, before: Before, after: After) -> None:
        self.before = before
        self.after = after


class Monitors(tuple[Monitor, ...]):
    """A plan calls these around itself. Each surrounds those that were added before it."""

    __slots__ = ()

    def __call__(self, plan: Plan, kwargs: dict[str, object]) -> object:
        call = MonitoredCall(self, plan, kwargs)
        return call.end(Result.from_call(lambda: call.begin().run(kwargs))).get_result()


class MonitoredCall:
    def __init__(self, monitors: Monitors, plan: Plan, kwargs: dict[str, object]) -> None:
        self._monitors = monitors
        self._plan = plan
        self._shown = plan.callback.name, list(plan.impls), kwargs
        self._owed: list[After] = []

    def begin(self) -> Plan:
        """Call each `before`, and return the plan to run.

        A monitor may have edited the list that it was shown.
        """
        for monitor in reversed(self._monitors):
            monitor.before(*self._shown)
            self._owed.append(monitor.after)
        impls = tuple(self._shown[1])
        return self._plan if impls == self._plan.impls else self._plan.with_impls(impls)

    def end(self, outcome: Result[Any]) -> Result[Any]:
        for after in reversed(self._owed):
            try:
                after(outcome, *self._shown)
            except BaseException as error:
                outcome = Result(None, error)
        return outcome


Processor: TypeAlias = Callable[[tuple[str, ...], tuple[Any, ...]], object]


class TraceRoot:
    """All of a manager's tracers write through this object."""

    def __init__(self) -> None:
        self.indent = 0
        self._writer: Callable[[str], object] | None = None
        self._processors: dict[tuple[str, ...], Processor] = {}

    def get(self, name: str) -> Tracer:
        return Tracer(self, (name,))

    def setwriter(self, writer: Callable[[str], object] | None) -> None:
        self._writer = writer

    def setprocessor(self, tags: str | tuple[str, ...], processor: Processor) -> None:
        """Have `processor(tags, arguments)` get the messages of just these tags, as in "a:b"."""
        self._processors[tuple(tags.split(":")) if isinstance(tags, str) else tags] = processor

    def _send(self, tags: tuple[str, ...], arguments: tuple[object, ...]) -> None:
        if (writer := self._writer) is not None and arguments:
            writer(_message("  " * self.indent, tags, arguments))
        if (processor := self._processors.get(tags)) is not None:
            processor(tags, arguments)


class Tracer:
    """Call it with the words of a line. A dict at the end gives a line for each item."""

    def __init__(self, root: TraceRoot, tags: tuple[str, ...]) -> None:
        self.root = root
        self.tags = tags

    def __call__(self, *arguments: object) -> None:
        self.root._send(self.tags, arguments)

    def get(self, name: str) -> Tracer:
        return Tracer(self.root, (*self.tags, name))


def tracing_monitor(root: TraceRoot) -> Monitor:
    trace = root.get("hook")

    def before(name: str, impls: Sequence[object], kwargs: Mapping[str, object]) -> None:
        root.indent += 1
        trace(name, kwargs)

    def after(outcome: Result[Any], name: str, *_: object) -> None:
        if outcome.exception is None:
            trace("finish", name, "-->", outcome.get_result())
        root.indent -= 1

    return Monitor(before, after)


def _message(margin: str, tags: tuple[str, ...], arguments: tuple[object, ...]) -> str:
    details: dict[object, object] = {}
    if isinstance(last := arguments[-1], dict):
        arguments, details = arguments[:-1], last
    lines = [f"{' '.join(_text(str, word) for word in arguments)} [{':'.join(tags)}]"]
    for name, value in details.items():
        text = _text(repr if _needs_repr(value) else str, value)
        if (block := text.splitlines()) and block[0] != text:
            lines += [f"    {name}:", *(f"      {line}" for line in block)]
        else:
            lines.append(f"    {name}: {text}")
    return "".join(f"{margin}{line}\n" for line in lines).encode(errors="backslashreplace").decode()


def _needs_repr(value: object) -> bool:
    """Return whether `str` would hide the value's type, or where its text begins and ends."""
    if isinstance(value, Enum | PathLike):
        return True
    if not isinstance(value, str) or len(value.splitlines()) > 1:
        return False
    return not value or " " in value or not value.isprintable()


def _text(convert: Callable[[object], str], value: object) -> str:
    try:
        return convert(value)
    except Exception as error:  # tracing must not change what the call does
        if is_interrupt(error):
            raise
        try:
            cause = repr(error)
        except Exception:
            cause = f"unpresentable {type(error).__name__}"
        where = f"{type(value).__name__} object at {id(value):#x}"
        return f"<[{cause} raised in {convert.__name__}()] {where}>"
