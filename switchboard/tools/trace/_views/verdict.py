"""This module shows the verdict on a job, and the stacks of its processes."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO
from weakref import WeakKeyDictionary

from ...._base.stderr import printable
from ..._lines import is_library
from ..._text import duration
from .._analysis.summary import PlacedCall, Summary
from .._formats.metadata import OpenCall
from .._job.dumps import read_dumps
from .._job.phrases import ranks_as_text, short_line
from .._job.records import Frame, ProcessRecord, ThreadRecord, from_json
from .._job.stalls import DOMAIN as STALL
from .._job.stalls import is_communication, oldest_unfinished
from .._job.verdict import Verdict, judge

_RANKS_SHOWN, _STACKS_SHOWN, _FRAMES_SHOWN = 8, 12, 8
_IN_GRAPHS = (
    "No rank was late to a call, but the collectives that a graph replays make none. "
    "A late rank has the least time in collectives, which `report --by rank` shows."
)
_judged: WeakKeyDictionary[Summary, tuple[list[ProcessRecord], Verdict | None]] = (
    WeakKeyDictionary()
)


def _may_replay_collectives(summary: Summary) -> bool:
    has_graphs = any((key.domain, key.name) == ("device", "<graph>") for key in summary.rows)
    kernels = (key.name for key in summary.rows if key.clock == "device")
    return has_graphs and any(map(is_communication, kernels))


def job_of(summary: Summary) -> tuple[list[ProcessRecord], Verdict | None]:
    """Return the processes of a summary that is complete, and the verdict on them."""
    if summary not in _judged:
        records = [record for job in summary.jobs for record in from_json(job)]
        by_id = {(record.rank, record.pid): record for record in records}
        for call, rank, *_ in summary.calls:
            record = by_id.get((rank, call.pid))
            if record and (call.state, call.role) == ("open", "collective"):
                record.open_ns = max(record.open_ns, call.age_ns)
        for (rank, pid), oldest in _oldest_unfinished(summary.calls).items():
            if record := by_id.get((rank, pid)):
                record.unfinished = _name(oldest)
        has_failures = any(
            (key.domain, key.name) == ("collective", "failed")
            or (totals.failed and summary.role_of(key) == "collective")
            for key, totals in summary.rows.items()
        )
        verdict = judge(records, has_failures)
        if verdict is not None and verdict.kind == "none" and _may_replay_collectives(summary):
            verdict = Verdict("unknown", (), [_IN_GRAPHS], is_standstill=False)
        _judged[summary] = records, verdict
    return _judged[summary]


def _name(call: OpenCall) -> str:
    return printable(call.name + (f" ({call.line})" if call.line else ""))


def describe(each: PlacedCall) -> str:
    return _name(each.call)


def _oldest_unfinished(calls: Sequence[PlacedCall]) -> dict[tuple[int | None, int], OpenCall]:
    of_process = defaultdict(list)
    for call, rank, *_ in calls:
        of_process[rank, call.pid].append(call)
    return {key: found for key, own in of_process.items() if (found := oldest_unfinished(own))}


def stalls_of(calls: Sequence[PlacedCall]) -> list[str]:
    """Return a sentence for each piece of work that holds up the device of some process."""
    owners = defaultdict(list)
    for (rank, pid), call in _oldest_unfinished(calls).items():
        owners[_name(call)].append((rank, pid))
    sentences = []
    for name, each in sorted(owners.items(), key=lambda item: len(item[1]))[:_RANKS_SHOWN]:
        ranks = [rank for rank, _ in each if rank is not None]
        who = ranks_as_text(ranks) if ranks else f"process {each[0][1]}"
        sentences.append(f"The oldest work that the device of {who} has not finished is {name}.")
    return sentences


def _frame(frame: Frame) -> str:
    file, line, function = frame
    return f"{function} ({short_line(file)}:{line})" if file else function


def _is_own(frame: Frame) -> bool:
    return bool(frame[0]) and not is_library(frame[0])


def doing(calls: Sequence[PlacedCall], record: ProcessRecord | None = None) -> str:
    """Say where a process is: its newest open call, its Python line, and its last call."""
    calls = [each for each in calls if each.call.domain != STALL]
    newest = {each.call.state: each for each in sorted(calls, key=lambda each: -each.call.age_ns)}
    has_ended, said = record is not None and record.has_ended, []
    if (each := newest.get("open")) and not has_ended:
        said.append(f"it has been in {describe(each)} for {duration(each.call.age_ns)}")
    elif each := newest.get("open") or newest.get("cut off"):
        said.append(f"it ended in {describe(each)}")
    elif record is not None and has_ended:
        said.append("it exited" if record.state == "finished" else "it died")
    if record is not None and (main := record.main_thread):
        frame = next(filter(_is_own, main.frames), main.frames[0])
        verb = "is stopped" if record.state == "stopped" else "is"
        said.append(f"it {verb} in {_frame(frame)}{', holding the GIL' if main.holds_gil else ''}")
        if holder := next((t for t in record.threads if t.holds_gil and t is not main), None):
            said.append(f"its thread {holder.tid} holds the GIL in {_frame(holder.frames[0])}")
    if (each := newest.get("last")) and has_ended:
        said.append(f"its last recorded call was {describe(each)}")
    elif each:
        age = duration(each.call.age_ns)
        said.append(f"its last recorded call, {describe(each)}, returned {age} ago")
    return "; ".join(said)


def sentences_of(verdict: Verdict, calls: Sequence[PlacedCall] = ()) -> list[str]:
    places = []
    for record in verdict.absent[:_RANKS_SHOWN]:
        own = [each for each in calls if (each.rank, each.call.pid) == (record.rank, record.pid)]
        if said := doing(own, record):
            has_come = verdict.kind == "died" or record.state == "stopped"
            places.append(f"Rank {record.rank}{'' if has_come else ' has not arrived'}: {said}.")
    return [printable(each) for each in (*verdict.findings, *places, *verdict.waiting)]


def verdict_as_json(verdict: Verdict | None, calls: Sequence[PlacedCall] = ()) -> dict[str, Any]:
    verdict = verdict or Verdict("unknown", (), ["No collective's group was recorded."])
    text = "\n".join(sentences_of(verdict, calls))
    return {"kind": verdict.kind, "ranks": list(verdict.ranks), "text": text}


def _merged(
    records: Sequence[ProcessRecord],
) -> dict[tuple[Frame, ...], list[tuple[ProcessRecord, ThreadRecord]]]:
    stacks = defaultdict(list)
    for record in records:
        for thread in record.threads:
            stacks[thread.frames].append((record, thread))
    return stacks


def job_as_json(summary: Summary) -> dict[str, Any]:
    records, verdict = job_of(summary)
    stacks = [
        {
            "frames": [dict(zip(("file", "line", "function"), f, strict=True)) for f in frames],
            "threads": [
                {"rank": each.rank, "pid": each.pid, "tid": tid, "holds_gil": holds_gil}
                for each, (tid, holds_gil, _) in threads
            ],
        }
        for frames, threads in _merged(records).items()
    ]
    has_ranks = verdict is not None or any(each.rank is not None for each in records)
    found = {"verdict": verdict_as_json(verdict, summary.calls)} if has_ranks else {}
    return found | ({"stacks": stacks} if stacks else {})


def _owners(threads: Sequence[tuple[ProcessRecord, ThreadRecord]], callers: set[int | None]) -> str:
    owners = defaultdict(list)
    for record, thread in threads:
        kind = "main thread" if thread.tid == record.pid else "another thread"
        if record.rank is None:
            owners[f"{kind} of process {record.pid}"].append(-1)
        else:
            is_child = record.rank in callers and not record.groups
            owners[f"{kind} of {'a child of ' if is_child else ''}"].append(record.rank)
    named = [text if each[0] < 0 else text + ranks_as_text(each) for text, each in owners.items()]
    gil = ", holding the GIL" if all(thread.holds_gil for _, thread in threads) else ""
    text = "; ".join(named[:3] + ["and more"] * (len(named) > 3))
    return f"{text[0].upper()}{text[1:]}{gil}:"


def print_stacks(summary: Summary, file: TextIO) -> None:
    """Print the stacks: first those with the program's lines, and of those the blamed ranks'."""
    records, verdict = job_of(summary)
    blamed, callers = set(verdict.ranks if verdict else ()), {r.rank for r in records if r.groups}
    stacks = sorted(
        _merged(records).items(),
        key=lambda item: (
            not any(map(_is_own, item[0])),
            not any(record.rank in blamed for record, _ in item[1]),
            len(item[1]),
        ),
    )
    if stacks:
        print("Python stacks, innermost first:", file=file)
    for frames, threads in stacks[:_STACKS_SHOWN]:
        shown = [each for at, each in enumerate(frames) if at < 2 or _is_own(each)]
        print(" ", _owners(threads, callers), file=file)
        print("   ", printable(" < ".join(map(_frame, shown[:_FRAMES_SHOWN]))), file=file)
    if len(stacks) > _STACKS_SHOWN:
        print(f"and {len(stacks) - _STACKS_SHOWN} more: use report --format json", file=file)
    for problem in dict.fromkeys(each.stacks_problem for each in records if each.stacks_problem):
        print(f"Some Python stacks could not be read: {printable(problem)}.", file=file)


def print_dumps(paths: Sequence[Path], format: str, file: TextIO) -> None:
    verdict = verdict_as_json(judge(read_dumps(paths)))
    rest = {"rows": [], "never_freed": [], "lost": 0, "gaps": []}
    print(
        json.dumps({"verdict": verdict, **rest}) if format == "json" else verdict["text"], file=file
    )
