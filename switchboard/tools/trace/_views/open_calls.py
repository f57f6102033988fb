"""This module shows what each thread was in when a trace was taken, and who waits for whom."""

import time
from typing import Any, TextIO

from ..._tables import SHOWN, print_table
from ..._text import duration
from .._analysis.summary import PlacedCall, Summary
from .verdict import doing, job_of, print_stacks, sentences_of, stalls_of


def calls_of(summary: Summary) -> list[dict[str, Any]]:
    return [
        {**each.call._asdict(), "rank": each.rank, "thread": each.thread} for each in summary.calls
    ]


def _clock(unix_ns: int | None) -> str:
    return "" if unix_ns is None else time.strftime("%b %d %H:%M:%S", time.localtime(unix_ns / 1e9))


def _print_table(calls: list[PlacedCall], file: TextIO) -> None:
    columns = {
        "rank": ["" if each.rank is None else str(each.rank) for each in calls],
        "process": [f"{c.pid}{' (ended)' * (c.state == 'cut off')}" for c, *_ in calls],
        "thread": [each.thread for each in calls],
        "domain": [each.call.domain for each in calls],
        "name": [each.call.name for each in calls],
        "since": [_clock(each.unix_ns) for each in calls],
        "open for": [duration(each.call.age_ns) for each in calls],
        "line": [each.call.line or "" for each in calls],
    }
    columns = {name: cells[:SHOWN] for name, cells in columns.items() if any(cells)}
    print("Open calls, each thread's outermost first:", file=file)
    on_right = [name == "open for" for name in columns]
    print_table(list(columns), on_right, zip(*columns.values(), strict=True), file)
    if len(calls) > SHOWN:
        print(f"and {len(calls) - SHOWN} more: use report --format json", file=file)


def _print_verdict(summary: Summary, file: TextIO) -> None:
    """A job that went on gets one only if a rank was late. A report by rank ends with that."""
    _, verdict = job_of(summary)
    if verdict is None or (summary.by == "rank" and not verdict.is_standstill):
        return
    if verdict.is_standstill or verdict.ranks or summary.has_snapshots:
        print(*sentences_of(verdict, summary.calls), "", sep="\n", file=file)


def print_calls(summary: Summary, file: TextIO) -> None:
    _print_verdict(summary, file)
    if stalls := stalls_of(summary.calls):
        print(*stalls, "", sep="\n", file=file)
    calls = sorted(
        summary.calls, key=lambda e: (e.rank or 0, e.call.pid, e.call.tid, e.call.time_ns)
    )
    open_calls = [each for each in calls if each.call.state != "last"]
    if open_calls:
        _print_table(open_calls, file)
    elif summary.has_snapshots:
        print("No recorded call is open.", file=file)
    else:
        return
    busy = {each.call.pid for each in open_calls}
    for each in [each for each in calls if each.call.pid not in busy][:SHOWN]:
        print(f"Process {each.call.pid}: {doing([each])}.", file=file)
    print_stacks(summary, file)
    print(file=file)
