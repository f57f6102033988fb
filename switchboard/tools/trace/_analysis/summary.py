"""A summary adds up the events of traces."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

import attrs

from ...._native.tools.columns.batch import KINDS, Batch
from ...._native.tools.columns.totals import add_up
from .._formats.callbacks import COUNTERS
from .._formats.metadata import Facts, OpenCall, decode
from .._job.profiler_calls import compared
from .devices import Usage
from .overview import Overview

_MAX_ROWS = 100_000  # names such as "step 17" never end; later ones share a row
# The columns that each way of splitting the rows reads.
_SPLITS = {
    "name": (),
    **{label: (label,) for label in ("line", "range", "path", "module", "shape")},
    "thread": ("pid", "tid"),
    "process": ("pid",),
    "rank": ("pid",),
    "step": ("step",),
}


class Key(NamedTuple):
    group: str  # such as the line; empty if it has none
    domain: str
    name: str
    clock: str  # host or device


@attrs.define
class Totals:
    count: int = 0
    total_ns: int = 0
    self_ns: int = 0
    worst_ns: int = 0
    failed: int = 0
    unfinished: int = 0
    allocated: int = 0

    @property
    def mean_ns(self) -> float:
        """The count is 0 if each call lay inside one of the same name, in another group."""
        return self.total_ns / (self.count or 1)


class PlacedCall(NamedTuple):
    call: OpenCall
    rank: int | None
    thread: str
    unix_ns: int | None


class Summary:
    """Without `with_ids`, threads and processes go by their names alone, as two runs' must."""

    def __init__(self, by: str = "name", with_ids: bool = True) -> None:
        self.by, self._with_ids = by, with_ids
        self.wants_paths = by == "path"
        self.columns = ["kind", "domain", "name", "duration", "self", "failed", "unfinished"]
        self.columns += ["operator", "bytes", "repeated"]
        self.columns += ["pid", "start", "origin"] if by == "step" else _SPLITS[by]
        self.overview: Overview | None = None
        self.rows: defaultdict[Key, Totals] = defaultdict(Totals)
        self.unfreed_count: Counter[str] = Counter()  # by line
        self.unfreed_bytes: Counter[str] = Counter()
        self.roles: dict[str, str] = {}
        self.device_ns: Counter[tuple[str, str]] = Counter()  # by group and operator
        self.peaks: Counter[str] = Counter()  # by counter, in any one process
        self.calls: list[PlacedCall] = []
        self.has_snapshots = False
        self._jobs: list[dict[str, Any]] = []  # one for each file
        self.devices: list[Usage] = []
        self.left_out: Counter[str] = Counter()
        self.callbacks: set[tuple[str, str]] = set()  # by domain; known only of a recording
        self.lost = self.overwritten = 0
        self.gaps: dict[str, None] = {}

    def add(self, batch: Batch, facts: Facts) -> None:
        if self.by == "step":
            from .step_labels import label_steps

            label_steps(batch, facts.overview)
        names = batch.names.keys()
        for (first, second, domain, name, kind, operator), figures in add_up(
            batch, *(*_SPLITS[self.by], None, None)[:2]
        ):
            count, total, self_time, worst, allocated, failed, unfinished = figures
            if KINDS[kind] == "counter" and decode(names[domain]) != COUNTERS:
                self.peaks |= Counter({decode(names[name]): worst})
                continue
            if self.by in ("thread", "process", "rank"):
                group = self._place(facts, first, second)
            else:
                group = decode(names[first])
            clock = "device" if KINDS[kind] == "device" else "host"
            key = Key(group, decode(names[domain]), decode(names[name]), clock)
            if len(self.rows) >= _MAX_ROWS and key not in self.rows:
                key = key._replace(group="", name="(others)")
            elif operator:
                self.device_ns[group, decode(names[operator])] += total
            totals = self.rows[key]
            totals.count += count
            totals.total_ns += total
            totals.self_ns += self_time
            totals.worst_ns = max(totals.worst_ns, worst)
            totals.failed += failed
            totals.unfinished += unfinished
            totals.allocated += allocated

    @property
    def jobs(self) -> list[dict[str, Any]]:
        return compared(self._jobs)

    def role_of(self, key: Key) -> str | None:
        return self.roles.get(key.domain) if key.clock == "host" else None

    def device_ns_of(self, key: Key) -> int:
        """Return the time of the work that an operator or a collective launched itself."""
        is_credited = self.role_of(key) in ("operator", "collective")
        return self.device_ns[key.group, key.name] if is_credited else 0

    @property
    def has_events(self) -> bool:
        """Garbage collections alone are no sign that the program was recorded."""
        return any(self.role_of(key) != "background" for key in self.rows)

    def _place(self, facts: Facts, pid: int, tid: int) -> str:
        if self.by == "rank":
            return str(facts.ranks.get(pid, ""))
        name = facts.thread_name(pid, tid) if self.by == "thread" else facts.processes.get(pid, "")
        ids = [facts.host, pid, tid if self.by == "thread" and tid != pid else None]
        where = ":".join(str(each) for each in ids if each is not None)
        return f"{name} ({where})".lstrip() if self._with_ids else name

    def add_facts(self, facts: Facts) -> None:
        if facts.overview is not None:
            self.overview = self.overview.join(facts.overview) if self.overview else facts.overview
        self.lost += facts.lost
        self.gaps |= dict.fromkeys(facts.gaps)
        self.roles |= facts.roles or {}
        self.overwritten += facts.overwritten
        self.has_snapshots |= facts.snapshot
        self._jobs += [facts.job] if facts.job else []
        self.devices += facts.devices
        self.left_out += facts.left_out
        for call in facts.calls:
            thread, offset = facts.thread_name(call.pid, call.tid), facts.clock_offset_ns
            unix_ns = None if offset is None else call.time_ns + offset
            self.calls.append(PlacedCall(call, facts.ranks.get(call.pid), thread, unix_ns))
        for each in facts.never_freed:
            line = each.line or "(no line)" if self.by == "line" else ""
            self.unfreed_count[line] += each.allocations
            self.unfreed_bytes[line] += each.size
