"""This module reads a recording's ledgers, and its processes' stacks, from outside them."""

import json
import linecache
import marshal
import os
import time
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from switchboard import Process, Run

from ...._base import procfs
from ...._native.tools.trace.ledger import SERIES, read_slots
from .._stacks import StackReader, StacksError, StacksUnavailableError, ThreadStack
from .records import CollectiveCall, ProcessRecord, ThreadRecord, as_json

# These keep a trace's header well within the size that its readers take.
_MAX_CALLS, _MAX_FRAMES, _MAX_STACKS, _MAX_TEXT = 8000, 40, 150, 120
_MAX_CHARACTERS = 3_000_000
_TRIES = 3
_UNCOUNTED = "its group was made before the recording began"
_TOO_MANY = "the processes are too many for one file. Put {rank} into its name"
_NO_ROOM = "its collectives could not be written"


def _groups_of(folder: str, pid: int) -> list[tuple[int, str, int, tuple[int, ...]]]:
    groups = []
    with suppress(OSError, EOFError, ValueError), open(f"{folder}/{pid}.groups", "rb") as file:
        while True:
            groups.append(marshal.load(file))
    return groups


def take_ranks_from_groups(run: Run) -> None:
    """Correct the ranks of the run's processes.

    A process says its rank with its next message, and one that hangs or dies sends none. And a
    scheduler numbers its launchers, so that of machine 1 looks like rank 1, while it starts ranks 8
    to 15. The launcher of machine 0 can keep its number, since rank 0 is its own.
    """
    inherited, heirs = run.options.inherited_rank, set()
    for process in run.processes:
        if groups := _groups_of(run.folder, process.pid):
            process.rank = groups[-1][2]
        elif inherited and process.rank == inherited:
            heirs.add(process)
    own = {each.rank for each in run.processes if each not in heirs} - {None}
    for process in heirs if own and inherited not in own else ():
        process.rank = None


def _slots_of(folder: str, pid: int) -> tuple[list[Any], list[Any]]:
    try:
        return read_slots(Path(folder, f"{pid}.ledger").read_bytes())
    except FileNotFoundError:
        return [], []


def last_call_ns(folder: str, pid: int) -> int:
    """Return the monotonic time of the process's newest collective, or 0."""
    return max((slot[1] for slot in _slots_of(folder, pid)[0]), default=0)


def _add_calls(record: ProcessRecord, folder: str, offset_ns: int, most: int) -> None:
    recent, series = _slots_of(folder, record.pid)
    groups = _groups_of(folder, record.pid)  # after the calls, so that it has those of each
    names = {number: name for number, name, _, _ in groups}
    record.groups = {name: members for _, name, _, members in groups}
    slots = sorted({slot[0]: slot for slot in (*sorted(recent)[-most:], *series)}.values())
    if (groups and not slots) or any(slot[2] not in names for slot in slots):
        record.problem = _NO_ROOM
    elif len(series) >= SERIES:
        record.problem = f"it has {SERIES} or more groups and peers"
    elif any(slot[3] is None for slot in slots):
        record.problem = _UNCOUNTED
    else:
        record.calls = [
            CollectiveCall(
                names[group], sequence, name, peer, blocks, tensors, line, time_ns + offset_ns
            )
            for _, time_ns, group, sequence, name, peer, blocks, tensors, line in slots
        ]


def _stacks_of(pid: int, reader: StackReader) -> list[ThreadStack]:
    for _ in range(_TRIES - 1):
        try:
            return reader.read(pid)
        except StacksUnavailableError:
            raise
        except StacksError:
            continue
    return reader.read(pid)


def imports_under_way(pid: int, reader: StackReader) -> list[str]:
    """Return the files that the process's main thread is importing, the innermost first."""
    try:
        frames = next((each.frames for each in _stacks_of(pid, reader) if each.tid == pid), ())
    except StacksError:
        return []
    is_importing = any(each.file.startswith("<frozen importlib.") for each in frames)
    return [each.file for each in frames if is_importing and each.function == "<module>"]


def _is_ours(pid: int, thread: ThreadStack) -> bool:
    """Our threads matter only if they hold the GIL, or deliver events to a tool's handlers."""
    name = procfs.read(pid, f"task/{thread.tid}/comm").strip()
    is_named = name.startswith(b"sb-") and name != b"sb-delivery"
    return is_named and thread.tid != pid and not thread.holds_gil


def _add_stacks(record: ProcessRecord, reader: StackReader) -> None:
    try:
        threads = [e for e in _stacks_of(record.pid, reader) if not _is_ours(record.pid, e)]
    except StacksError as error:
        record.stacks_problem = str(error)[:_MAX_TEXT]
        return
    for tid, frames, holds_gil in threads:
        short = [(file[-_MAX_TEXT:], line, name[:_MAX_TEXT]) for file, line, name in frames]
        if len(short) > _MAX_FRAMES:
            short[_MAX_FRAMES // 2 : -_MAX_FRAMES // 2] = [("", 0, "...")]
        if short:
            record.threads.append(ThreadRecord(tid, holds_gil, tuple(short)))
        if short and tid == record.pid:
            record.is_in_wait = ".wait(" in linecache.getline(frames[0].file, frames[0].line)


def _world_size(pid: int) -> int:
    size = (b"\0" + procfs.read(pid, "environ")).partition(b"\0WORLD_SIZE=")[2].partition(b"\0")[0]
    return int(size) if size.isdigit() and len(size) < 7 else 0


def _record_of(process: Process, offset_ns: int) -> ProcessRecord:
    record = ProcessRecord(process.rank, process.ending, process.pid, os.uname().nodename)
    record.end_ns = process.last_seen_ns + offset_ns
    if process.ending == "running":
        record.end_ns = time.time_ns()
        record.world_size = _world_size(process.pid)
        if procfs.fields_of(process.pid)[:1] in ([b"T"], [b"t"]):
            record.state = "stopped"
    return record


def capture(
    run: Run, pids: Collection[int] | None, offset_ns: int, with_stacks: bool
) -> dict[str, Any] | None:
    """Return the job's part of a trace's facts. `offset_ns` turns monotonic time into Unix time."""
    chosen = {each.pid: each for each in run.processes if pids is None or each.pid in pids}
    records = [_record_of(each, offset_ns) for each in chosen.values()]
    callers = [each for each in records if os.path.exists(f"{run.folder}/{each.pid}.groups")]
    for record in callers:
        _add_calls(record, run.folder, offset_ns, max(_MAX_CALLS // len(callers), 1))
    stacks: set[object] = set()
    with closing(StackReader()) as reader:
        for record in records if with_stacks else ():
            if not record.has_ended and len(stacks) < _MAX_STACKS:
                _add_stacks(record, reader)
                stacks.update(each.frames for each in record.threads)
            elif not record.has_ended:
                record.stacks_problem = f"a trace keeps {_MAX_STACKS} different stacks"
    kept = [each for each in records if each.groups or (with_stacks and not each.has_ended)]
    known = {each.rank for each in kept}  # A rank may have ended before its first call.
    silent = {each.rank: each for each in reversed(records) if each.rank not in known}
    kept += [each for rank, each in silent.items() if rank is not None]
    if len(json.dumps(job := as_json(kept))) > _MAX_CHARACTERS:
        for record in kept:
            record.calls, record.threads = [], []
            record.problem = record.stacks_problem = _TOO_MANY
        job = as_json(kept)
    return job if kept else None
