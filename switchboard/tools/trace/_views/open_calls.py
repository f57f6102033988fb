"""Showing what each thread was in when a trace was taken, and who waits for whom."""

import time
from collections import defaultdict
from typing import Any, TextIO

from ..._tables import SHOWN, print_table
from ..._text import duration, printable
from .._analysis.summary import PlacedCall, Summary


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


def describe(each: PlacedCall) -> str:
    return printable(each.call.name + (f" ({each.call.line})" if each.call.line else ""))


def _doing(calls: list[PlacedCall]) -> str:
    """Of a rank or a process: its newest open call, and its last to return."""
    newest = {each.call.state: each for each in sorted(calls, key=lambda each: -each.call.age_ns)}
    said = []
    if each := newest.get("open"):
        said.append(f"it has been in {describe(each)} for {duration(each.call.age_ns)}")
    elif each := newest.get("cut off"):
        said.append(f"it ended in {describe(each)}")
    if each := newest.get("last"):
        said.append(f"its last call, {describe(each)}, returned {duration(each.call.age_ns)} ago")
    return "; ".join(said)


def _print_collectives(calls: list[PlacedCall], file: TextIO) -> bool:
    waiting: defaultdict[str, dict[int, int]] = defaultdict(dict)
    of_rank = defaultdict(list)
    for each in calls:
        if each.rank is not None:
            of_rank[each.rank].append(each)
            if (each.call.state, each.call.role) == ("open", "collective"):
                waiting[each.call.name].setdefault(each.rank, each.call.age_ns)
    for name, ages in waiting.items():
        who = "Rank {} waits" if len(ages) == 1 else "Ranks {} wait"
        who = who.format(", ".join(map(str, sorted(ages))))
        longest = f"{'up to ' * (len(ages) > 1)}{duration(max(ages.values()))}"
        print(f"{who} in {printable(name)}, for {longest}.", file=file)
    for rank in sorted(of_rank.keys() - set().union(*waiting.values())) if waiting else ():
        print(f"Rank {rank} has not arrived: {_doing(of_rank[rank])}.", file=file)
    return bool(waiting)


def print_calls(summary: Summary, file: TextIO) -> None:
    calls = sorted(
        summary.calls, key=lambda e: (e.rank or 0, e.call.pid, e.call.tid, e.call.time_ns)
    )
    open_calls = [each for each in calls if each.call.state != "last"]
    if open_calls:
        _print_table(open_calls, file)
    elif summary.has_snapshots:
        print("No call is open.", file=file)
    else:
        return
    if not _print_collectives(calls, file):
        busy = {each.call.pid for each in open_calls}
        for each in [each for each in calls if each.call.pid not in busy][:SHOWN]:
            print(f"Process {each.call.pid}: {_doing([each])}.", file=file)
    print(file=file)
