"""What a trace says beside its events."""

from __future__ import annotations

from typing import Any, NamedTuple

import attrs

from ._errors import TraceError

FORMAT = 1  # of each of the three kinds of file
MARKER = "switchboard_format"
FOREIGN = "it was not written by switchboard trace"


class NeverFreed(NamedTuple):
    pid: int
    time_ns: int
    allocations: int
    size: int
    line: str | None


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
    """What turns a time of the trace into Unix time."""
    roles: dict[str, str] | None = None
    """By domain, "range" or "operator". A trace that does not say has the installed sources'."""
    processes: dict[int, str] = attrs.Factory(dict)
    ranks: dict[int, int] = attrs.Factory(dict)
    threads: dict[tuple[int, int], str] = attrs.Factory(dict)
    never_freed: list[NeverFreed] = attrs.Factory(list)

    def thread_name(self, pid: int, tid: int, lane: int = 0) -> str:
        name = self.threads.get((pid, tid), f"native thread {tid}")
        return f"{name}, overlapping {lane}" if lane else name

    def header(self) -> dict[str, Any]:
        """Those of the whole trace, as JSON values."""
        names = "gaps", "host", "clock_offset_ns", "roles"
        given = {name: value for name in names if (value := getattr(self, name)) not in (None, [])}
        return {"format": FORMAT, "lost": self.lost, **given}

    def read_header(self, header: dict[str, Any]) -> None:
        self.lost += int(header["lost"])
        self.gaps += map(str, header.get("gaps", ()))
        self.host = _optional(str, header.get("host"))
        offset = _optional(int, header.get("clock_offset_ns"))
        self.clock_offset_ns = offset if offset and abs(offset) < 2**62 else None
        self.roles = _optional(dict, header.get("roles"))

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
    """As a batch holds it."""
    return text.encode(errors="surrogatepass")


def decode(text: bytes) -> str:
    return text.decode(errors="surrogatepass")
