"""This module reads the trace JSON of other tools. `profiler` knows PyTorch's events.

Every other span or instant is plain, with its category as its domain.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import count
from typing import Any

from ...._native.tools.columns import chrome
from ...._native.tools.columns.batch import Batch
from ...._native.tools.columns.labels import Labeller
from ...._native.tools.columns.parser import Kind, Parser
from ...._native.tools.columns.sorter import Sorter
from .._errors import TraceError
from .._job.profiler_calls import GroupCalls
from . import profiler
from .batches import batches_of
from .callbacks import COUNTERS, OWN_ARGUMENTS, Catalogue, StoredCallback
from .json_stream import JsonStream
from .metadata import FOREIGN, MARKER, Facts, decode, encode
from .spill import Spill

HEADER = "baseTimeNanoseconds", "deviceProperties", "distributedInfo", "host_name"
"""These members are read beside the events."""

_FIRST_MADE_UP, _FIRST_STREAM = 1 << 22, 1 << 23  # above the ids that Linux gives
_MAX_NS, _UNIX_NS = 1 << 61, 10**18
_PHASES = dict.fromkeys("stf", "arrows") | dict.fromkeys("bneSTpF", "asynchronous events")
_PHASES |= {"C": "counters", "P": "samples"}
_RESERVED = re.compile(rf"(device|switchboard|{profiler.FAMILY}|{COUNTERS})\b")
_FIELDS = "name", "cat", "ph", "ts", "dur", "pid", "tid", "args"
_STRING, _UINT64, _BOOL = 13, 8, 9  # as in switchboard.h
_LAYOUTS = {
    profiler.OPERATORS: {"node": _UINT64, "backward": _BOOL},
    profiler.MODULES: {"path": _STRING, "type": _STRING},
    profiler.INPUTS: {"shapes": _STRING},
    "device": {},  # A replay has its own.
}


def _value(text: bytes) -> Any:
    if text.startswith(b'"') and b"\\" not in text:
        return decode(text[1:-1])
    return json.loads(decode(text)) if text else None


def _text(value: Any) -> str:
    return "" if value is None else str(value)


def _members(fields: dict[str, Any]) -> bytes:
    return b"," + chrome.normal(json.dumps(fields).encode())[1:-1] if fields else b""


def _id(text: str) -> int:
    """Return the number, or 0. Kineto wrote some threads' ids as negative, and their names' not."""
    return abs(int(text)) % 2**31 if re.fullmatch(r"-?[0-9]{1,10}", text) else 0


def _layout(domain: str) -> str:
    types = _LAYOUTS.get(domain, {"message": _STRING}).items()
    fields = [{"name": name, "type": of, "offset": 8 * at} for at, (name, of) in enumerate(types)]
    return json.dumps({"size": 8 * len(fields), "fields": fields} if fields else None)


class _Describer:
    """This answers the parser about names, threads and shapes, and keeps what it learns."""

    def __init__(self, keeps_arguments: bool) -> None:
        self._keeps_arguments = keeps_arguments
        self.left_out: defaultdict[str, list[int]] = defaultdict(lambda: [0])
        self.callbacks: dict[tuple[str, str], None] = {}
        self.domains: set[str] = set()
        self.places: dict[tuple[str, str, bool], int] = {}
        self.uses: defaultdict[str, set[str]] = defaultdict(set)  # by process
        self.names: dict[tuple[str, str | None], str] = {}
        self.group_calls = GroupCalls()

    def _meaning(self, phase: str, category: str, name: str) -> profiler.Meaning:
        if phase == "M":
            return profiler.Meaning("metadata")
        if phase not in ("X", "B", "E", "i", "I", "R"):
            return profiler.Meaning("left out", name=_PHASES.get(phase, "other events"))
        if meaning := profiler.meaning_of(phase, category, name):
            return meaning
        domain = f"chrome.{category}" if _RESERVED.match(category) else category or "chrome"
        return profiler.titled("plain", domain, name, "span" if phase in "XBE" else "instant")

    def kind(self, *texts: bytes) -> Kind:
        meaning = self._meaning(*(_text(_value(each)) for each in texts))
        role, domain, name, callback, fields, line, for_launch = meaning
        if role == "left out":
            return Kind(role, tally=self.left_out[name])
        self.domains.add(domain)
        if callback:
            self.callbacks[domain, callback] = None
        if role == "range" and name.startswith(profiler.STEP):
            self.group_calls.take_step(name)
        members = _members(fields) if self._keeps_arguments else b""
        return Kind(role, encode(domain), encode(name), encode(line), members, encode(for_launch))

    def place(self, pid: bytes, tid: bytes, use: bytes) -> int:
        key = _text(_value(pid)), _text(_value(tid)), use == b"stream"
        self.uses[key[0]].add(use.decode())
        return self.places.setdefault(key, len(self.places) + 1)

    def shapes(self, types: bytes, sizes: bytes, _: bytes) -> bytes:
        if text := profiler.shapes_of(_value(types), _value(sizes)):
            self.callbacks[profiler.INPUTS, "inputs"] = None
        return encode(text)

    def take_metadata(self, text: bytes) -> None:
        event = _value(text)
        kind, arguments = event.get("name"), event.get("args")
        if kind == MARKER:
            raise TraceError(f"its events have been reordered: {MARKER} must be the first")
        if kind in ("process_name", "thread_name") and isinstance(arguments, dict):
            tid = _text(event.get("tid")).removeprefix("-") if kind == "thread_name" else None
            name = re.sub(r"^thread -?\d+ \((.+)\)$", r"\1", _text(arguments.get("name")))
            self.names[_text(event.get("pid")), tid] = name.strip()

    def take_group_call(self, time_ns: int, name: bytes, members: bytes) -> None:
        self.group_calls.take(time_ns, decode(name), _value(b"{%s}" % members[1:]))


def _device_name(number: str, properties: Any) -> str:
    """Return a device's name. ROCm's number may match no entry, so all may give the model."""
    listed = [each for each in properties if isinstance(each, dict)] if properties else []
    own = [each for each in listed if str(each.get("id")) == number] or listed
    models = {_text(each.get("name")) for each in own}
    name = f"GPU {number}" if number.isdecimal() else number
    return f"{name} ({models.pop()})" if len(models) == 1 else name


def _threads(known: _Describer, header: dict[str, Any], facts: Facts) -> list[tuple[int, int]]:
    """Return the pid and the tid of each place, and add their names to the facts.

    The profiler shows a device as a process, and puts threads that it does not know into process 0.
    Both belong to the process that it ran in. In a folder, a pid that is taken is replaced.
    """
    hosts = [pid for pid, uses in known.uses.items() if "host" in uses]
    host = next(iter(hosts or [pid for pid, uses in known.uses.items() if "other" in uses]), "")
    homes = {p: p if p in hosts or uses == {"plain"} else host for p, uses in known.uses.items()}
    free = (pid for pid in count(_FIRST_MADE_UP) if pid not in facts.processes)
    pids = {}
    for home in dict.fromkeys(homes.values()):
        pid = pids[home] = (
            _id(home) if _id(home) and _id(home) not in facts.processes else next(free)
        )
        facts.processes[pid] = known.names.get((home, None)) or home or "a program"
    found, properties = [], header.get("deviceProperties")
    for (process, thread, is_stream), number in known.places.items():
        pid = pids[homes[process]]
        tid = _FIRST_STREAM + number if is_stream else _id(thread) or _FIRST_MADE_UP + number
        found.append((pid, tid))
        if is_stream:
            device = _device_name(process, properties if isinstance(properties, list) else None)
            for each in {pid, *(pids[each] for each in hosts)}:
                facts.streams[each, tid] = device
                name = f"{device.partition(' (')[0]} stream {thread.removeprefix('stream ')}"
                facts.threads[each, tid] = name
        else:
            name = known.names.get((process, thread.removeprefix("-")), "")
            facts.threads[pid, tid] = name or (f"thread {thread}" if _id(thread) else thread or "0")
    if len(hosts) > 1 and any(is_stream for *_, is_stream in known.places):
        facts.gaps.append(
            "which process launched what on a device, since the file has several: "
            "give each rank's own file"
        )
    return found


def _catalogue(known: _Describer, pids: list[int], facts: Facts) -> dict[str, Any]:
    """Return what a replay needs. A name that a board would refuse is not listed."""
    catalogue = Catalogue.from_json(facts.replay) if facts.replay else Catalogue()
    callbacks, recorded = list(known.callbacks), {domain for domain, _ in known.callbacks}
    if "device" in known.domains:
        names = "launch", "copy", "fill", "sync", "completed"
        callbacks += [("device", name) for name in names]
        recorded = recorded - {"device"} | {f"device:{name}" for name in names}
    ids = {each[:2]: each.id for each in catalogue.callbacks}
    for domain, name in dict.fromkeys(callbacks):
        if all(each.isprintable() and len(each.encode()) < 256 for each in (domain, name)):
            id = ids.setdefault((domain, name), len(ids) if domain == profiler.OPERATORS else 0)
            role = profiler.ROLES.get(domain, "plain")
            callback = StoredCallback(domain, name, id, _layout(domain), role, True, False, False)
            catalogue.callbacks.setdefault(callback, []).extend(pids)
    catalogue.recorded = sorted(recorded.union(catalogue.recorded))
    return catalogue.as_json()


def _shift(header: dict[str, Any], last_ns: int, facts: Facts) -> int:
    """Set the trace's clock from its first file, and return what puts this file's times on it."""
    given = _text(header.get("baseTimeNanoseconds"))
    base = int(given) if re.fullmatch("[0-9]{1,19}", given) else None
    if base is None or base >= _MAX_NS:
        base = 0 if last_ns > _UNIX_NS else None
    if not facts.processes:
        facts.clock_offset_ns = base
    if base is None or facts.clock_offset_ns is None:
        return 0
    if not 0 <= last_ns + base - facts.clock_offset_ns < _MAX_NS and base != facts.clock_offset_ns:
        raise TraceError("it was recorded months before the other traces of its folder")
    return base - facts.clock_offset_ns


def _parse(events: Iterable[Any], stream: JsonStream, parser: Parser) -> None:
    """Give the parser the file. Only the events at the ends of its reads come through here."""
    for event in events:
        if type(event) is not dict:
            raise TraceError(f"{FOREIGN}, and line {stream.line} has something that is no event")
        if not parser.take(b"," + stream.last.encode()):
            plain = json.dumps({key: event[key] for key in _FIELDS if key in event})
            if not parser.take(b"," + json.dumps(json.loads(plain, parse_constant=str)).encode()):
                raise RecursionError
        stream.hand_over(parser.take)


def read(
    events: Iterable[Any],
    stream: JsonStream,
    header: dict[str, Any],
    facts: Facts,
    keeps_arguments: bool,
) -> Iterator[Batch]:
    """Yield the file's rows, once all are read. The facts may be those of a folder's other files.

    `header` must be whole when the events have ended.
    """
    known = _Describer(keeps_arguments)
    with closing(Spill(None)) as spill:
        parser = Parser(known, spill, keeps_arguments, map(encode, {*OWN_ARGUMENTS, "message"}))
        _parse(events, stream, parser)
        by_start, rows = parser.finish(), Sorter(spill)
        if not parser.count:
            raise TraceError(f"{FOREIGN}, and has no span or instant of another tool")
        host = _text(header.get("host_name")) or None
        facts.host = host if not facts.processes or facts.host == host else None
        shift = _shift(header, parser.last, facts)
        threads = _threads(known, header, facts)
        labeller = Labeller(known, threads, keeps_arguments)
        labeller.label(by_start, rows, parser.last, shift)
        facts.frames += labeller.samples
        pids = list(dict.fromkeys(pid for pid, _ in threads))
        facts.replay = _catalogue(known, pids, facts) if keeps_arguments else None
        roles = {domain: role for domain, role in profiler.ROLES.items() if domain in known.domains}
        facts.roles = (facts.roles or {}) | roles
        for (process, *_), (pid, _) in zip(known.places, threads, strict=True):
            if known.uses[process] != {"plain"}:
                facts.steps = profiler.STEP
                known.group_calls.describe(header.get("distributedInfo"), pid, host, facts)
                break
        _count_lacks(known, parser, labeller, facts)
        yield from batches_of(rows)


def _count_lacks(known: _Describer, parser: Parser, labeller: Labeller, facts: Facts) -> None:
    facts.left_out.update({what: number for what, (number,) in known.left_out.items()})
    counts = {
        "{} events that have no valid time": parser.untimed,
        "the beginnings of {} spans": parser.unpaired,
        "the launches of {} kernels, copies or fills, and so their operators: they may have come "
        "before the trace began": labeller.unlaunched,
        "the lines and modules of {} backward operators: too many forward operators had run since "
        "theirs": labeller.unlinked,
    }
    facts.gaps += [gap.format(number) for gap, number in counts.items() if number]
