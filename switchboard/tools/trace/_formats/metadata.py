"""A trace says these things beside its events."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

import attrs

from .._analysis.devices import Usage, read_usages
from .._analysis.overview import Overview, read_overview
from .._errors import TraceError

FORMAT = 1  # of each of the three kinds of file
MARKER = "switchboard_format"
FOREIGN = "it was not written by switchboard trace"


class NeverFreed(NamedTuple):
    pid: int
    time_ns: int
    allocations: int
    size: int
    line: str | None


class OpenCall(NamedTuple):
    state: str  # "open"; "cut off" by its process's end; or that process's "last" to return
    pid: int
    tid: int
    role: str
    domain: str
    name: str
    line: str | None
    time_ns: int  # when it began, or for the last, returned
    age_ns: int  # from then until the trace ends
    quiet_ns: int  # from its thread's last event until then


def _read_call(given: Any) -> OpenCall:
    call = OpenCall(*(given[name] for name in OpenCall._fields))
    texts = call.state, call.role, call.domain, call.name, call.line or ""
    numbers = call.pid, call.tid, call.time_ns, call.age_ns, call.quiet_ns
    if {*map(type, texts)} != {str} or not all(type(n) is int and abs(n) < 2**62 for n in numbers):
        raise TypeError
    return call


def check_format(version: float) -> None:
    if version > FORMAT:
        raise TraceError(f"it has format {version}, which needs a later switchboard")


def _optional(kind: type, value: Any) -> Any:
    return value if type(value) is kind else None


@attrs.define
class Facts:
    lost: int = 0
    gaps: list[str] = attrs.Factory(list)
    host: str | None = None
    clock_offset_ns: int | None = None
    """Adding this turns a time of the trace into Unix time."""
    roles: dict[str, str] | None = None
    """Each domain may have a role, such as "range". By default it is the installed source's."""
    overwritten: int = 0
    """This counts the events that a ring no longer had."""
    snapshot: bool = False
    calls: list[OpenCall] = attrs.Factory(list)
    processes: dict[int, str] = attrs.Factory(dict)
    ranks: dict[int, int] = attrs.Factory(dict)
    threads: dict[tuple[int, int], str] = attrs.Factory(dict)
    streams: dict[tuple[int, int], str] = attrs.Factory(dict)
    """This has the device of each thread that stands for a stream. It is not stored."""
    never_freed: list[NeverFreed] = attrs.Factory(list)
    replay: dict[str, Any] | None = None
    """This is a `Catalogue` as JSON, which only a replay reads."""
    job: dict[str, Any] | None = None
    """This has the processes' collectives and stacks as JSON, which only `_job` reads."""
    overview: Overview | None = None
    """This says where the time went. A trace of an earlier release has none."""
    devices: list[Usage] = attrs.Factory(list)
    """This says how each device spent its time. It is worked out with the overview."""
    left_out: Counter[str] = attrs.Factory(Counter)
    """This counts, by kind, another tool's events that have no row."""
    steps: str | None = None
    """In a profiler's own file, the steps' ranges have names that begin so. It is not stored."""
    frames: list[tuple[bytes, int, int, int, int]] = attrs.Factory(list)
    """These sample such a file's Python frames, as a `Labeller` has them. They are not stored."""

    def thread_name(self, pid: int, tid: int, lane: int = 0) -> str:
        name = self.threads.get((pid, tid), f"native thread {tid}")
        return f"{name}, overlapping {lane}" if lane else name

    def header(self) -> dict[str, Any]:
        """Return the facts of the whole trace, as JSON values."""
        names = "gaps", "host", "clock_offset_ns", "roles", "replay", "job"
        given = {name: value for name in names if (value := getattr(self, name)) not in (None, [])}
        given |= {
            name: value for name in ("overwritten", "snapshot") if (value := getattr(self, name))
        }
        given |= {"calls": [call._asdict() for call in self.calls]} if self.calls else {}
        given |= {"overview": self.overview.as_json()} if self.overview else {}
        given |= {"devices": list(map(attrs.asdict, self.devices))} if self.devices else {}
        given |= {"left_out": dict(self.left_out)} if self.left_out else {}
        return {"format": FORMAT, "lost": self.lost, **given}

    def read_header(self, header: dict[str, Any]) -> None:
        self.lost += int(header["lost"])
        self.gaps += map(str, header.get("gaps", ()))
        self.host = _optional(str, header.get("host"))
        offset = _optional(int, header.get("clock_offset_ns"))
        self.clock_offset_ns = offset if offset is not None and abs(offset) < 2**62 else None
        self.roles = _optional(dict, header.get("roles"))
        self.replay = _optional(dict, header.get("replay"))
        self.job = _optional(dict, header.get("job"))
        self.overview = read_overview(header["overview"]) if "overview" in header else None
        self.devices = read_usages(header.get("devices", ()))
        left_out = _optional(dict, header.get("left_out")) or {}
        self.left_out.update({what: _optional(int, n) or 0 for what, n in left_out.items()})
        self.overwritten += _optional(int, header.get("overwritten")) or 0
        self.snapshot = header.get("snapshot") is True
        try:
            self.calls += map(_read_call, header.get("calls", ()))
        except (LookupError, TypeError):
            raise TraceError("its list of open calls is damaged") from None

    def whole(self) -> dict[str, Any]:
        return {
            **self.header(),
            "processes": list(self.processes.items()),
            "ranks": list(self.ranks.items()),
            "threads": [[*key, name] for key, name in self.threads.items()],
            "never_freed": self.never_freed,
        }

    def read_whole(self, whole: Any) -> None:
        try:
            check_format(whole["format"])
            self.read_header(whole)
            self.processes = {int(pid): str(name) for pid, name in whole["processes"]}
            self.ranks = {int(pid): int(rank) for pid, rank in whole["ranks"]}
            self.threads = {(int(pid), int(tid)): str(name) for pid, tid, name in whole["threads"]}
            self.never_freed = [
                NeverFreed(int(pid), int(time), int(count), int(size), _optional(str, line))
                for pid, time, count, size, line in whole["never_freed"]
            ]
        except (LookupError, TypeError, ValueError, OverflowError):
            raise TraceError("its header is damaged") from None


def encode(text: str) -> bytes:
    """Return the text as a batch holds it."""
    return text.encode(errors="surrogatepass")


def decode(text: bytes) -> str:
    return text.decode(errors="surrogatepass")
