"""`pm.trace`: tagged lines for a writer, as `enable_tracing` and hosts such as pytest use them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from os import PathLike
from typing import Any, TypeAlias

from .._native.core.interpreter import is_interrupt
from .._native.hosts.hooks.wrappers import Result
from ._monitoring import Monitor

Processor: TypeAlias = Callable[[tuple[str, ...], tuple[Any, ...]], object]


class TraceRoot:
    """Where all of a manager's tracers write."""

    def __init__(self) -> None:
        self.indent = 0
        self._writer: Callable[[str], object] | None = None
        self._processors: dict[tuple[str, ...], Processor] = {}

    def get(self, name: str) -> Tracer:
        return Tracer(self, (name,))

    def setwriter(self, writer: Callable[[str], object] | None) -> None:
        self._writer = writer

    def setprocessor(self, tags: str | tuple[str, ...], processor: Processor) -> None:
        """`processor(tags, arguments)` gets the messages with exactly these tags, as in "a:b"."""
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
    """Whether `str` would hide its type, or where a line of text begins and ends."""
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
