"""This module reads and writes Chrome's trace JSON. Native code takes the plain events."""

import io
import json
import reprlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any, BinaryIO

from ...._native.tools.columns import chrome
from ...._native.tools.columns.batch import Batch
from .._errors import TraceError
from . import other_tools, profiler
from .batches import Trace, new_batch
from .json_stream import JsonStream
from .metadata import FOREIGN, FORMAT, MARKER, Facts, NeverFreed, check_format

Event = dict[str, Any]

_OURS = "switchboard"  # the category of what is no callback
_FIRST_LANE = 1 << 24  # above every thread's and stream's id
_KINDS = {str: "text", list: "a list", dict: "an object", float: "a number"}


class Writer:
    def __init__(self, file: BinaryIO, trace: Trace) -> None:
        self._file, self._trace = file, trace
        self._places = [
            {"pid": pid}
            if counter is not None
            else {"pid": pid, "tid": _FIRST_LANE + number, "thread": tid}
            if lane
            else {"pid": pid, "tid": tid}
            for number, (pid, tid, lane, counter) in enumerate(trace.tracks)
        ]
        members = [b"," + _encode(place)[1:-1] for place in self._places]
        self._encoder = chrome.Encoder(trace.numbered_tracks, members)
        first = {"name": MARKER, "ph": "M", "pid": 0, "args": trace.facts.header()}
        file.write(f'{{"otherData":{{"{MARKER}":{FORMAT}}},"traceEvents":[\n'.encode())
        self._pool = ThreadPoolExecutor(1)  # writes one batch while the next is encoded
        self._written = self._pool.submit(file.write, _encode(first))

    def write(self, batch: Batch) -> None:
        text = self._encoder.encode(batch)
        self._written.result()
        self._written = self._pool.submit(self._file.write, text)

    def close(self) -> None:
        self._pool.shutdown()
        self._written.result()
        self._file.writelines(b",\n" + _encode(event) for event in self._last_events())
        self._file.write(b"\n]}\n")

    def _last_events(self) -> Iterator[Event]:
        facts, tracks = self._trace.facts, self._trace.tracks
        for pid, time_ns, count, size, line in facts.never_freed:
            place = {"ts": time_ns / 1000, "pid": pid, "tid": pid, "ph": "i", "s": "p"}
            arguments = {"count": count, "bytes": size, "line": line}
            yield {"name": "never freed", "cat": _OURS, **place, "args": arguments}
        for pid in sorted({track.pid for track in tracks} & facts.processes.keys()):
            rank = {"rank": facts.ranks[pid]} if pid in facts.ranks else {}
            arguments = {"name": facts.processes[pid], **rank}
            yield {"name": "process_name", "ph": "M", "pid": pid, "args": arguments}
        for (pid, tid, lane, counter), where in zip(tracks, self._places, strict=True):
            if counter is None:
                arguments = {"name": facts.thread_name(pid, tid, lane)}
                yield {"name": "thread_name", "ph": "M", **where, "args": arguments}


def _encode(event: Event) -> bytes:
    return chrome.normal(json.dumps(event).encode())


class _Reader:
    def __init__(self, stream: JsonStream, facts: Facts) -> None:
        self._stream, self._facts = stream, facts

    def malformed(self, how: str) -> TraceError:
        return TraceError(f"the event on line {self._stream.line} is malformed: {how}")

    def _field(self, holder: Event, name: str, kind: type, default: Any = None) -> Any:
        value = holder.get(name, default)
        if kind is float:
            limit = chrome.MAX_MICROSECONDS - 1 if name in ("ts", "dur") else 2**96
            if type(value) in (float, int) and abs(value) < limit:
                return value
        elif type(value) is kind:
            return value
        found = f"{reprlib.repr(value)}, not {_KINDS[kind]}" if name in holder else "missing"
        raise self.malformed(f"its {name!r} is {found}")

    def take(self, event: Any) -> Event | None:
        """Return an event for a batch in its plainest form, or keep its facts and return None."""
        if type(event) is not dict:
            raise self.malformed("it is not an object")
        field = self._field
        if event.get("name") == MARKER and event.get("ph") not in ("X", "i"):
            check_format(field(field(event, "args", dict), "format", float))
        phase = field(event, "ph", str)
        if phase == "M":
            self._take_metadata(event)
        if phase not in ("X", "i", "C", "s"):
            return None
        plain = {"ph": phase, "s": "t", "name": field(event, "name", str)}
        plain |= {
            "ts": round(field(event, "ts", float, 0), 3),
            "args": field(event, "args", dict, {}),
        }
        plain |= {
            key: event[key] for key in ("pid", "tid", "thread", "correlation") if key in event
        }
        if phase == "C":
            plain["args"] |= field(event, "more", dict, {})
        if phase in ("X", "i") or (phase == "C" and "cat" in event):
            plain["cat"] = field(event, "cat", str)
        if phase == "X":
            plain["dur"] = round(field(event, "dur", float), 3)
        # By its scope too, since a program may have a callback that is named like it.
        if (phase, event.get("cat"), event["name"]) == ("i", _OURS, "never freed") and (
            event.get("s") != "t"
        ):
            count, size = (int(field(plain["args"], key, float)) for key in ("count", "bytes"))
            line = plain["args"].get("line")
            when = _id(event, "pid"), round(plain["ts"] * 1000)
            self._facts.never_freed.append(
                NeverFreed(*when, count, size, str(line) if line else None)
            )
            return None
        return plain

    def _take_metadata(self, event: Event) -> None:
        kind, arguments, pid = self._field(event, "name", str), event.get("args"), _id(event, "pid")
        if type(arguments) is not dict:
            return
        if kind == MARKER:
            self._field(arguments, "lost", float)
            self._field(arguments, "gaps", list, [])
            self._facts.read_header(arguments)
        elif kind == "process_name":
            self._facts.processes[pid] = str(arguments.get("name"))
            if "rank" in arguments:
                self._facts.ranks[pid] = _id(arguments, "rank")
        elif kind == "thread_name" and "thread" not in event:
            self._facts.threads[pid, _id(event, "tid")] = str(arguments.get("name"))


def _id(holder: Event, name: str) -> int:
    value = holder.get(name)
    return value if type(value) is int and 0 <= value < 2**31 else 0


def _events(stream: JsonStream, header: dict[str, Any]) -> Iterator[Any]:
    """Yield the events that `stream` has not handed over, and fill in another tool's header."""
    start = stream.peek()
    if start == "[":  # Chrome's format lets a writer that may crash leave the list open.
        yield from stream.items(may_be_open=True)
    elif start != "{":
        if stream.has_bad_bytes:
            raise UnicodeError
        raise TraceError(f"{FOREIGN}: it starts with {start!r}" if start else "it is empty")
    for key in stream.keys() if start == "{" else ():
        if key == "traceEvents":
            yield from stream.items()
        elif key in other_tools.HEADER:
            header[key] = stream.value()
        else:
            stream.skip()
    if stream.peek():
        raise TraceError(f"more follows its end, on line {stream.line}: give each trace a file")


def _read_own(
    events: Iterator[Any], stream: JsonStream, facts: Facts, keeps_arguments: bool
) -> Iterator[Batch]:
    reader, batch, stream.mend = _Reader(stream, facts), new_batch(keeps_arguments), None
    for event in events:
        if stream.has_bad_bytes:
            raise UnicodeError
        if plain := reader.take(event):
            if batch.is_full and plain["ph"] != "s":
                yield batch
                batch = new_batch(keeps_arguments)
            plain["args"] = json.loads(json.dumps(plain["args"]), parse_constant=str)  # NaN
            if not chrome.decode(b"," + json.dumps(plain).encode(), batch):
                raise RecursionError
        stream.hand_over(partial(chrome.decode, batch=batch))
    yield batch


def read(
    file: BinaryIO, facts: Facts, keeps_arguments: bool, on_read: Callable[[], object]
) -> Iterator[Batch]:
    """Yield the rows of a trace of ours, which its first event marks, or of another tool's."""
    text = io.TextIOWrapper(file, "utf-8-sig", "surrogateescape", newline="\n")
    stream, header = JsonStream(text, on_read), dict[str, Any]()
    stream.mend = profiler.mend
    try:
        rest = _events(stream, header)
        first = list(islice(rest, 1))
        if first and type(first[0]) is dict and first[0].get("name") == MARKER:
            yield from _read_own(chain(first, rest), stream, facts, keeps_arguments)
        else:
            yield from other_tools.read(chain(first, rest), stream, header, facts, keeps_arguments)
    finally:
        with suppress(ValueError):
            text.detach()
