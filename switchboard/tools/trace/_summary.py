"""Totals of traces' events."""

from collections import Counter, defaultdict
from typing import NamedTuple

import attrs

from ..._native.tools.columns.batch import Batch
from ..._native.tools.columns.totals import add_up
from ._facts import Facts, decode

_MAX_ROWS = 100_000  # names such as "step 17" never end; later ones share a row
# The columns that each way of splitting the rows reads.
_SPLITS = {
    "name": (),
    **{label: (label,) for label in ("line", "range", "path")},
    "thread": ("pid", "tid"),
    "process": ("pid",),
    "rank": ("pid",),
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


class Summary:
    """Without `with_ids`, threads and processes go by their names alone, as two runs' must."""

    def __init__(self, by: str = "name", with_ids: bool = True) -> None:
        self.by, self._with_ids = by, with_ids
        self.wants_paths = by == "path"
        self.columns = ["kind", "domain", "name", "duration", "self", "failed", "unfinished"]
        self.columns += _SPLITS[by]
        self.rows: defaultdict[Key, Totals] = defaultdict(Totals)
        self.unfreed_count: Counter[str] = Counter()  # by line
        self.unfreed_bytes: Counter[str] = Counter()
        self.roles: dict[str, str] = {}
        self.lost = 0
        self.gaps: dict[str, None] = {}

    def add(self, batch: Batch, facts: Facts) -> None:
        names = batch.names.keys()
        for (first, second, domain, name, on_device), figures in add_up(
            batch, *(*_SPLITS[self.by], None, None)[:2]
        ):
            if self.by in ("thread", "process", "rank"):
                group = self._place(facts, first, second)
            else:
                group = decode(names[first])
            clock = "device" if on_device else "host"
            key = Key(group, decode(names[domain]), decode(names[name]), clock)
            if len(self.rows) >= _MAX_ROWS and key not in self.rows:
                key = key._replace(group="", name="(others)")
            count, total, self_time, worst, failed, unfinished = figures
            totals = self.rows[key]
            totals.count += count
            totals.total_ns += total
            totals.self_ns += self_time
            totals.worst_ns = max(totals.worst_ns, worst)
            totals.failed += failed
            totals.unfinished += unfinished

    def _place(self, facts: Facts, pid: int, tid: int) -> str:
        if self.by == "rank":
            return str(facts.ranks.get(pid, ""))
        name = facts.thread_name(pid, tid) if self.by == "thread" else facts.processes.get(pid, "")
        ids = [facts.host, pid, tid if self.by == "thread" and tid != pid else None]
        where = ":".join(str(each) for each in ids if each is not None)
        return f"{name} ({where})".lstrip() if self._with_ids else name

    def add_facts(self, facts: Facts) -> None:
        self.lost += facts.lost
        self.gaps |= dict.fromkeys(facts.gaps)
        self.roles |= facts.roles or {}
        for each in facts.never_freed:
            line = each.line or "(no line)" if self.by == "line" else ""
            self.unfreed_count[line] += each.allocations
            self.unfreed_bytes[line] += each.size
