"""A record holds what is known of one process of a job, from a trace or from PyTorch's dumps."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import attrs

from .._errors import TraceError

PATIENCE_NS = 10**9
"""A rank that has waited for less is taken to be at work."""

Series = tuple[str, str, int | None]
"""A series is a group's collectives, or its sends to one peer, or its receives from one."""
Frame = tuple[str, int, str]  # a file, a line and a function


class CollectiveCall(NamedTuple):
    """The fields are those of a `Collective`, with the Unix time of the call."""

    group: str
    sequence: int
    operation: str
    peer: int | None
    blocking: bool
    tensors: str
    line: str
    time_ns: int
    is_done: bool | None = None  # Only a dump knows.

    @property
    def is_pair(self) -> bool:
        return self.operation in ("send", "recv")

    @property
    def series(self) -> Series:
        return (self.group, self.operation, self.peer) if self.is_pair else (self.group, "", None)


class ThreadRecord(NamedTuple):
    tid: int
    holds_gil: bool
    frames: tuple[Frame, ...]  # the innermost first


@attrs.define(eq=False)
class ProcessRecord:
    """A record describes one process."""

    rank: int | None
    state: str
    """This is `running`, `stopped`, `finished`, `died`, or `dumped` if it comes from a dump."""
    pid: int = 0
    host: str | None = None
    end_ns: int = 0
    """This is the Unix time of the snapshot, or the last at which the process was known to live."""
    world_size: int = 0
    groups: dict[str, tuple[int, ...]] = attrs.Factory(dict)
    calls: list[CollectiveCall] = attrs.Factory(list)
    """These are the newest calls, and the newest of each series, in the order of their making."""
    counts: dict[Series, int | None] = attrs.Factory(dict)
    """This counts its calls in each series. An absent series has none, and None means unknown."""
    problem: str | None = None
    """This says why its calls cannot be compared with those of the others."""
    threads: list[ThreadRecord] = attrs.Factory(list)
    stacks_problem: str | None = None
    is_in_wait: bool = False
    """If so, the source line that its main thread is at calls a `wait`."""
    open_ns: int = 0
    """A collective's span has been open for this long, under a backend whose spans last."""
    unfinished: str | None = None
    """This is the oldest work that its device has not finished, if the device has stalled."""

    @property
    def has_ended(self) -> bool:
        return self.state in ("finished", "died")

    @property
    def main_thread(self) -> ThreadRecord | None:
        return next((each for each in self.threads if each.tid == self.pid), None)

    def count(self, series: Series) -> int | None:
        return self.counts.get(series, 0)


def _of(kind: type, value: Any, is_optional: bool = False) -> Any:
    if type(value) is not kind and not (is_optional and value is None):
        raise TypeError
    return value


def _read_record(given: dict[str, Any], stacks: list[tuple[Frame, ...]]) -> ProcessRecord:
    record = ProcessRecord(_of(int, given["rank"], True), _of(str, given["state"]))
    record.pid, record.end_ns, record.world_size = (
        _of(int, given[name]) for name in ("pid", "end_ns", "world_size")
    )
    record.host, record.problem, record.stacks_problem = (
        _of(str, given[name], True) for name in ("host", "problem", "stacks_problem")
    )
    record.is_in_wait = bool(given["is_in_wait"])
    record.groups = {name: tuple(map(int, each)) for name, each in given["groups"].items()}
    record.threads = [
        ThreadRecord(int(tid), bool(gil), stacks[at]) for tid, gil, at in given["threads"]
    ]
    kinds = [
        (_of(str, group), _of(str, name), _of(int, peer, True), bool(blocks), str(sizes), str(line))
        for group, name, peer, blocks, sizes, line in given["kinds"]
    ]
    for kind, sequence, time_ns in given["calls"]:
        group, name, peer, blocks, sizes, line = kinds[kind]
        call = CollectiveCall(group, int(sequence), name, peer, blocks, sizes, line, int(time_ns))
        record.calls.append(call)
    record.counts = {call.series: call.sequence for call in record.calls}
    if not {kind[0] for kind in kinds} <= record.groups.keys():
        raise ValueError
    return record


def from_json(job: dict[str, Any]) -> list[ProcessRecord]:
    try:
        stacks = [
            tuple((str(file), int(line), str(function)) for file, line, function in each)
            for each in job["stacks"]
        ]
        return [_read_record(each, stacks) for each in job["processes"]]
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise TraceError("a trace's record of collectives and stacks is damaged") from None


def as_json(records: Iterable[ProcessRecord]) -> dict[str, Any]:
    """Return the records as JSON's values, with each stack and each kind of call written once."""
    stacks: dict[tuple[Frame, ...], int] = {}
    names = "rank", "state", "pid", "host", "end_ns", "world_size", "groups", "problem"
    processes = []
    for record in records:
        kinds: dict[tuple[Any, ...], int] = {}
        given = {name: getattr(record, name) for name in (*names, "stacks_problem", "is_in_wait")}
        given["calls"] = [
            [kinds.setdefault((call.group, *call[2:7]), len(kinds)), call.sequence, call.time_ns]
            for call in record.calls
        ]
        given["threads"] = [
            [each.tid, each.holds_gil, stacks.setdefault(each.frames, len(stacks))]
            for each in record.threads
        ]
        processes.append(given | {"kinds": list(kinds)})
    return {"processes": processes, "stacks": list(stacks)}
