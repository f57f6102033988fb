"""Reading a saved trace, an event at a time."""

import gzip
import io
import reprlib
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, BinaryIO

from ._errors import TraceError
from ._json_stream import JsonStream
from ._summary import FORMAT, MARKER, Summary, is_never_freed
from ._timeline import Event

Opener = Callable[[Path], AbstractContextManager[BinaryIO]]

_FOREIGN = "it was not written by switchboard trace"
_KINDS = {str: "text", list: "a list", dict: "an object", float: "a number"}
_HUGE = 2**96  # past any real count or time, and far from overflowing a total


def _field(stream: JsonStream, holder: Event, name: str, kind: type, default: Any = None) -> Any:
    value = holder.get(name, default)
    if kind is float:
        if (type(value) is float or type(value) is int) and abs(value) < _HUGE:
            return value
    elif type(value) is kind:
        return value
    found = f"{reprlib.repr(value)}, not {_KINDS[kind]}" if name in holder else "missing"
    raise TraceError(f"the event on line {stream.line} is malformed: its {name!r} is {found}")


def _check(stream: JsonStream, event: Any) -> None:
    """All that a `Summary` reads."""
    if type(event) is not dict:
        raise TraceError(f"the event on line {stream.line} is malformed: it is not an object")
    if event.get("name") == MARKER and event.get("ph") not in ("X", "i"):
        arguments = _field(stream, event, "args", dict)
        if (version := _field(stream, arguments, "format", float)) > FORMAT:
            raise TraceError(f"it has format {version}, which needs a later switchboard")
    phase = _field(stream, event, "ph", str)
    if phase == "M" and _field(stream, event, "name", str) == MARKER:
        _field(stream, arguments, "lost", float)
        _field(stream, arguments, "gaps", list, [])
    elif phase in ("X", "i"):
        _field(stream, event, "name", str)
        _field(stream, event, "cat", str)
        _field(stream, event, "dur", float, 0 if phase == "i" else None)
        arguments = _field(stream, event, "args", dict, {})
        if is_never_freed(event):
            _field(stream, arguments, "count", float)
            _field(stream, arguments, "bytes", float)


def _events(stream: JsonStream) -> Iterator[Event]:
    if (start := stream.peek()) != "{":
        raise TraceError(f"{_FOREIGN}: it starts with {start!r}" if start else "it is empty")
    is_ours = False
    for key in stream.keys():  # noqa: SIM118
        if key != "traceEvents":
            stream.value()
            continue
        for event in stream.items():
            is_ours = is_ours or (type(event) is dict and event.get("name") == MARKER)
            if not is_ours:
                raise TraceError(_FOREIGN)
            _check(stream, event)
            yield event
    if not is_ours:
        raise TraceError(_FOREIGN)
    if stream.peek():
        raise TraceError(f"more follows its end, on line {stream.line}: give each trace a file")


def read_into(summary: Summary, path: Path, opener: Opener) -> None:
    try:
        with opener(path) as raw:
            file: Any = gzip.GzipFile(fileobj=raw) if path.suffix == ".gz" else raw
            with io.TextIOWrapper(file, encoding="utf-8-sig") as text:
                for event in _events(JsonStream(text)):
                    summary.add(event)
        return
    except EOFError:
        cause = "it is truncated"
    except UnicodeError:
        cause = "it is not UTF-8 text. Save it as that; the name of a gzipped trace ends in .gz"
    except RecursionError:
        cause = "it is nested too deeply"
    except (OSError, zlib.error) as error:  # a TraceError too
        cause = getattr(error, "strerror", None) or str(error)
    raise TraceError(f"cannot read {path}: {cause}")
