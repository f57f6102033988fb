"""Comparing the ranks of a job, from a summary by rank."""

from collections import Counter
from typing import Any, TextIO

from ..._text import duration
from .._analysis.summary import Summary

_CLEAR_LEAD = 1.5  # times as long in collectives. Less is the noise of ranks that keep pace.


def ranks_of(summary: Summary) -> dict[str, Any]:
    """The busiest first. Self times add up to the time in recorded calls, each moment once.

    A collective ends for all when the last has joined, so that one spends least time in them.
    """
    busy: Counter[int] = Counter()
    waiting: Counter[int] = Counter()
    for key, totals in summary.rows.items():
        if key.group:
            busy[int(key.group)] += totals.self_ns * (key.clock == "host")
            if summary.role_of(key) == "collective":
                waiting[int(key.group)] += totals.total_ns + summary.device_ns_of(key)
    ranks = [{"rank": rank, "busy_us": round(ns / 1000, 3)} for rank, ns in busy.most_common()]
    if len(waiting) < 2:
        return {"ranks": ranks}
    for each in ranks:
        each["collectives_us"] = round(waiting[int(each["rank"])] / 1000, 3)
    (_, most), *_, (last, least) = waiting.most_common()
    return {"ranks": ranks, "waited_for": last if most > _CLEAR_LEAD * least else None}


def print_ranks(summary: Summary, file: TextIO) -> None:
    def say(each: dict[str, Any], figure: str) -> str:
        return f"rank {each['rank']}, with {duration(each[figure] * 1000)}"

    found = ranks_of(summary)
    ranks = found["ranks"]
    if "waited_for" in found:
        joined = sorted(
            (r for r in ranks if r["collectives_us"]), key=lambda r: r["collectives_us"]
        )
        least, most = (say(each, "collectives_us") for each in (joined[0], joined[-1]))
        verdict = f"The others waited for rank {found['waited_for']}"
        verdict = "No rank kept the others waiting" if found["waited_for"] is None else verdict
        print(f"{verdict}. Least time in collectives: {least}. Most: {most}.", file=file)
    elif len(ranks) > 1:
        slowest, quickest = (say(each, "busy_us") for each in (ranks[0], ranks[-1]))
        print(f"Slowest: {slowest} in recorded calls. Quickest: {quickest}.", file=file)
