"""This module compares the ranks of a job, from a summary by rank."""

from collections import Counter
from typing import Any, TextIO

from ..._text import duration
from .._analysis.summary import Key, Summary
from .._job.stalls import DOMAIN as STALL
from .._job.stalls import is_communication
from .verdict import job_of, sentences_of

_WAITS = ("device", "sync"), ("device", "copy")  # A copy to the host waits for its stream.


def _is_collective(summary: Summary, key: Key) -> bool:
    """A graph's replay makes no call that names a collective, so NCCL's kernels are looked for."""
    is_kernel = key.clock == "device" and is_communication(key.name)
    return is_kernel or summary.role_of(key) == "collective"


def ranks_of(summary: Summary) -> dict[str, Any]:
    """Return each rank's time, the busiest first. A wait is never counted as work."""
    busy: Counter[int] = Counter()
    waiting: Counter[int] = Counter()
    for key, totals in summary.rows.items():
        if key.group:
            is_collective = _is_collective(summary, key)
            is_wait = is_collective or key.domain == STALL or (key.domain, key.name) in _WAITS
            busy[int(key.group)] += totals.self_ns if key.clock == "host" and not is_wait else 0
            if is_collective:
                waiting[int(key.group)] += totals.total_ns
    ranks = [{"rank": rank, "busy_us": round(ns / 1000, 3)} for rank, ns in busy.most_common()]
    if len(waiting) < 2:
        return {"ranks": ranks}
    for each in ranks:
        each["collectives_us"] = round(waiting[int(each["rank"])] / 1000, 3)
    _, verdict = job_of(summary)
    is_late = verdict is not None and verdict.kind == "late"
    return {"ranks": ranks, "waited_for": verdict.ranks[0] if verdict and is_late else None}


def print_ranks(summary: Summary, file: TextIO) -> None:
    """The verdict on a job that stands still is printed first, with the open calls."""

    def say(each: dict[str, Any], figure: str) -> str:
        return f"rank {each['rank']}, with {duration(each[figure] * 1000)}"

    found, (_, verdict) = ranks_of(summary), job_of(summary)
    ranks = found["ranks"]
    if "waited_for" in found:
        joined = [each for each in ranks if each["collectives_us"]] or ranks
        joined.sort(key=lambda each: each["collectives_us"])
        least, most = (say(each, "collectives_us") for each in (joined[0], joined[-1]))
        print(f"Least time in collectives: {least}. Most: {most}.", file=file)
        if verdict is None:
            print("Who waited for whom is not known: the trace has no groups.", file=file)
    elif len(ranks) > 1:
        slowest, quickest = (say(each, "busy_us") for each in (ranks[0], ranks[-1]))
        print(f"Slowest: {slowest} in recorded calls. Quickest: {quickest}.", file=file)
    if verdict is not None and not verdict.is_standstill:
        print(*sentences_of(verdict), sep="\n", file=file)
