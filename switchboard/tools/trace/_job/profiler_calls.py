"""This module makes records for the verdict from the collectives in another profiler's traces.

Such a trace is a stretch of a run, and does not number its collectives. So they are counted from
its start, which holds only if all ranks have the same stretch.
"""

import re
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any
from zlib import crc32

from .._formats.metadata import Facts
from .records import CollectiveCall, ProcessRecord, as_json

_KEPT = 2048  # calls of each process
_OPERATIONS = ["barrier", "reduce_scatter", "all_reduce", "all_gather", "all_to_all", "broadcast"]
_OPERATIONS += ["reduce", "gather", "scatter", "send", "recv"]
_GROUP = "Process Group Name"
_UNEVEN = "the traces do not have the same collectives of the same steps"
_PAIRS = "its trace does not say whom its sends and receives were with"


class _Calls:
    def __init__(self) -> None:
        self.newest: deque[CollectiveCall] = deque(maxlen=_KEPT)
        self.counts: Counter[str] = Counter()
        self.checksums: Counter[str] = Counter()
        self.has_pairs = False

    def add(self, group: str, name: str, time_ns: int) -> None:
        plain = name.replace("_", "")
        operation = next((each for each in _OPERATIONS if each.replace("_", "") in plain), None)
        if operation in ("send", "recv"):
            self.has_pairs = True
        elif operation is not None:
            self.counts[group] += 1
            self.checksums[group] = crc32(operation.encode(), self.checksums[group])
            self.newest.append(
                CollectiveCall(group, self.counts[group], operation, None, False, "", "", time_ns)
            )


def _number(value: Any) -> int | None:
    return int(value) if re.fullmatch("[0-9]{1,6}", str(value)) else None


def _groups(job: dict[str, Any], size: int) -> dict[str, tuple[int, ...]]:
    """Return the ranks of each group. In the file, an empty list stands for all."""
    try:
        return {
            str(each["pg_name"]): tuple(map(int, each["ranks"] or range(size)))
            for each in job["pg_config"]
        }
    except (LookupError, TypeError, ValueError, OverflowError):
        return {}


class GroupCalls:
    """This gathers one file's calls.

    NCCL's name their groups. Others' are of use if the job has only one.
    """

    def __init__(self) -> None:
        self._named, self._unnamed = _Calls(), _Calls()
        self._first_step: str | None = None
        self._last_ns = 0

    def take_step(self, name: str) -> None:
        self._first_step = min(name, self._first_step or name)

    def take(self, time_ns: int, name: str, arguments: dict[str, Any]) -> None:
        self._last_ns = time_ns
        if _GROUP in arguments:
            self._named.add(str(arguments[_GROUP]), str(arguments.get("Collective name")), time_ns)
        else:
            self._unnamed.add("", name.partition("::")[2], time_ns)

    def describe(self, job: Any, pid: int, host: str | None, facts: Facts) -> None:
        """Add the process's rank and record to the facts. `job` is the file's `distributedInfo`."""
        if not isinstance(job, dict) or (rank := _number(job.get("rank"))) is None:
            return
        size = _number(job.get("world_size")) or 0
        groups, offset = _groups(job, size), facts.clock_offset_ns or 0
        calls, names = self._named, {name: name for name in groups}
        if not calls.counts and len(groups) == 1 == _number(job.get("pg_count", 1)):
            calls, names = self._unnamed, {"": next(iter(groups))}
        record = ProcessRecord(rank, "finished", pid, host, self._last_ns + offset, size)
        stretch = {}
        if calls.counts and calls.counts.keys() <= names.keys():
            record.groups = {names[each]: groups[names[each]] for each in calls.counts}
            record.calls = [
                each._replace(group=names[each.group], time_ns=each.time_ns + offset)
                for each in calls.newest
            ]
            record.problem = _PAIRS if calls.has_pairs or self._unnamed.has_pairs else None
            stretch = {
                names[each]: f"{self._first_step} {n}" for each, n in calls.checksums.items()
            }
        own = as_json([record])
        own["processes"][0]["stretch"] = stretch
        own["processes"] += facts.job["processes"] if facts.job else []
        facts.ranks[pid], facts.job = rank, own


def compared(jobs: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the jobs, with a problem for each profiled rank unless all have the same stretch."""
    try:
        profiled = [each for job in jobs for each in job["processes"] if "stretch" in each]
        # A profiler on a schedule writes several files for each rank. The fullest is taken.
        profiled.sort(key=lambda each: (len(each["calls"]), each["end_ns"]))
        ranks = {each["rank"]: each for each in profiled}
        groups = {name: of for each in ranks.values() for name, of in each["groups"].items()}
        is_uneven = any(
            len({ranks[rank]["stretch"].get(name) for rank in members if rank in ranks}) > 1
            for name, members in groups.items()
        )
        rest = [job for job in jobs if not any("stretch" in each for each in job["processes"])]
    except (LookupError, TypeError, AttributeError):  # The reader of records names the damage.
        return list(jobs)
    kept = [each | {"problem": _UNEVEN} if is_uneven else each for each in ranks.values()]
    return [*rest, {"processes": kept, "stacks": []}] if kept else rest
