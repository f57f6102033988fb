"""One process's journal as Chrome trace events."""

from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

from ..._core.site import Site
from .._lines import is_library
from ._journal import Entry
from ._roles import Roles

Event = dict[str, Any]

DEVICE_SIDE = "device.completed"
OURS = "switchboard"  # the category of what is no callback
_FIRST_TRACK = 1 << 23  # above every thread id
_AWAITED = 1 << 18  # launches and copies that we remember, for their arrows
_flows = count(1)


def _microseconds(ns: int) -> float:
    return ns / 1000


def _is_device(entry: Entry) -> bool:
    return entry.definition.domain == "device" and entry.definition.from_source


class Timeline:
    def __init__(self, pid: int, windowed: bool, roles: Roles) -> None:
        self._roles = roles
        self._pid = pid
        self._windowed = windowed
        self._open: dict[tuple[str, str, int], Entry] = {}
        self._awaited: OrderedDict[tuple[str, int], Entry] = OrderedDict()
        self._tracks: dict[tuple[str, int], int] = {}
        self._allocations: dict[tuple[str, int], tuple[int, str | None]] = {}
        self._bytes = 0
        self.threads: set[int] = set()

    def events(self, entries: Iterable[Entry], end_ns: int) -> Iterator[Event]:
        """`end_ns` is where calls that never returned are cut off."""
        for entry in entries:
            definition = entry.definition
            key = definition.domain, definition.name, entry.correlation
            is_device = _is_device(entry)
            self.threads.add(entry.thread)
            if entry.stack is not None:
                self._locate(entry)
            if entry.site == Site.ENTER:
                self._open[key] = entry
                if is_device and definition.name in ("launch", "copy"):
                    self._await(entry)
            elif entry.site == Site.EXIT:
                # Without its enter, it is that of a span which a forked child inherited.
                if began := self._open.pop(key, None):
                    yield from self._finished(began, entry)
            elif is_device and definition.name == "completed":
                yield from self._completed(entry)
            else:
                yield self._event(entry, ph="i", s="t")
        for began in self._open.values():
            if not began.outside:
                began.arguments["unfinished"] = True
                yield self._event(began, ph="X", dur=_microseconds(max(0, end_ns - began.time_ns)))
        yield from self._never_freed(end_ns)

    def _title(self, entry: Entry) -> str:
        definition = entry.definition
        if not definition.from_source:  # the program's own domain, whatever its name
            return definition.name
        field = self._roles.titles.get(definition.domain, "")
        return str(entry.arguments.get(field) or definition.name)

    def _event(self, entry: Entry, **fields: Any) -> Event:
        definition, name = entry.definition, self._title(entry)
        if name != definition.name:
            entry.arguments["callback"] = definition.name
        place = {"ts": _microseconds(entry.time_ns), "pid": self._pid, "tid": entry.thread}
        return {"name": name, "cat": definition.domain, **place, **fields, "args": entry.arguments}

    def _locate(self, entry: Entry) -> None:
        """The program's own innermost line; without frames, the enclosing range or operator."""
        frames = entry.stack or ()
        entry.arguments["stack"] = [f"{f.filename}:{f.lineno} {f.name}" for f in frames]
        own = [frame for frame in frames if not is_library(frame.filename)] or frames
        if own:
            entry.arguments["line"] = f"{own[0].filename}:{own[0].lineno}"
            return
        around = [
            each for each in self._open.values() if each.definition.domain in self._roles.contexts
        ]
        if around := [each for each in around if each.thread == entry.thread] or around:
            entry.arguments["line"] = f"in {self._title(around[-1])}"

    def _finished(self, began: Entry, ended: Entry) -> Iterator[Event]:
        arguments = began.arguments
        arguments.update(ended.arguments)
        has_status = self._roles.has_status(began.definition.domain) and "result" in arguments
        if has_status and began.definition.is_failure(arguments["result"]):
            arguments["failed"] = True
        if not began.outside:
            yield self._event(began, ph="X", dur=_microseconds(ended.time_ns - began.time_ns))
        name = began.definition.name
        if not _is_device(began) or "address" not in arguments or "failed" in arguments:
            return
        key = arguments["runtime"], arguments["address"]
        change = -self._allocations.pop(key, (0, None))[0]
        if name == "alloc":
            self._allocations[key] = arguments["bytes"], arguments.get("line")
            change += arguments["bytes"]
        self._bytes += change
        if change:
            place = {"ts": _microseconds(ended.time_ns), "pid": self._pid}
            yield {"name": "device memory", "ph": "C", **place, "args": {"bytes": self._bytes}}

    def _await(self, entry: Entry) -> None:
        self._awaited[entry.arguments.get("runtime", ""), entry.correlation] = entry
        if len(self._awaited) > _AWAITED:
            self._awaited.popitem(last=False)

    def _completed(self, entry: Entry) -> Iterator[Event]:
        facts = entry.arguments
        key = facts["runtime"], entry.correlation
        origin = self._awaited.get(key)
        if origin is not None and not origin.arguments.get("graph"):  # which has many kernels
            del self._awaited[key]
        if origin is None and self._windowed:
            return
        stream = facts["runtime"], facts["stream"]
        if stream not in self._tracks:
            self._tracks[stream] = _FIRST_TRACK + len(self._tracks)
            yield thread_name(self._pid, self._tracks[stream], f"{stream[0]} stream {stream[1]:#x}")
        place = {
            "ts": _microseconds(facts["start_ns"]),
            "pid": self._pid,
            "tid": self._tracks[stream],
        }
        arguments = {"bytes": facts["bytes"]} if facts["kernel"] is None else {}
        if origin is not None:
            arguments |= {
                k: origin.arguments[k] for k in ("index", "line") if k in origin.arguments
            }
        duration = _microseconds(facts["end_ns"] - facts["start_ns"])
        name = facts["kernel"] or "copy"
        yield {
            "name": name,
            "cat": DEVICE_SIDE,
            "ph": "X",
            **place,
            "dur": duration,
            "args": arguments,
        }
        if origin is not None:
            arrow = {"name": "runs as", "cat": OURS, "id": next(_flows), "pid": self._pid}
            yield {**arrow, "ph": "s", "ts": _microseconds(origin.time_ns), "tid": origin.thread}
            yield {**arrow, "ph": "f", "bp": "e", **place}

    def _never_freed(self, end_ns: int) -> Iterator[Event]:
        counts: Counter[str | None] = Counter()
        sizes: Counter[str | None] = Counter()
        for size, line in self._allocations.values():
            counts[line] += 1
            sizes[line] += size
        for line in counts:
            place = {"ts": _microseconds(end_ns), "pid": self._pid, "tid": self._pid}
            arguments = {"count": counts[line], "bytes": sizes[line], "line": line}
            yield {
                "name": "never freed",
                "cat": OURS,
                "ph": "i",
                "s": "p",
                **place,
                "args": arguments,
            }


def thread_name(pid: int, thread: int, name: str) -> Event:
    return {"name": "thread_name", "ph": "M", "pid": pid, "tid": thread, "args": {"name": name}}
