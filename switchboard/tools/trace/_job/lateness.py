"""This module finds the ranks that kept the others waiting, in a job that went on."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from .calls import Calls, Key

_CLOCK_ERROR_NS = 10**7  # between two machines
_LEAD = 3  # times as long as it waited itself. Less is the noise of ranks that keep pace.
# The least delay, and its least share of the time that the calls span.
_STEADY, _ONCE = (10**8, 0.05), (5 * 10**8, 0.25)


class Delay(NamedTuple):
    rank: int
    total_ns: int
    calls: int
    worst: Key


def _is_clear(caused: int, waited: int, span_ns: int, least: tuple[int, float]) -> bool:
    return caused >= max(least[0], least[1] * span_ns, _LEAD * waited)


def find_delays(calls: Calls) -> list[Delay]:
    """A rank waits from its call until the last party's, or until its own next call if sooner.

    The last party is charged only for its own time since its call before, beyond the usual pause
    between two calls. So it is not late for having waited elsewhere, or for being in more groups.
    """
    times = {rank: [each.time_ns for each in r.calls] for rank, r in calls.ranks.items()}
    hosts = {rank: record.host for rank, record in calls.ranks.items()}
    waits = {rank: [0] * len(each) for rank, each in times.items()}
    delays: list[tuple[int, int, int, Key]] = []
    first, end = 2**63, 0
    for key, places in calls.places.items():
        if len(places) < (2 if key[2] >= 0 else max(len(calls.members[key[0]]), 2)):
            continue
        last_ns, last = max((times[rank][place], rank) for rank, place in places.items())
        longest, end = 0, max(end, last_ns)
        for rank, place in places.items():
            began, *went_on = times[rank][place : place + 2]
            first = min(first, began)
            is_exact = hosts[rank] is not None and hosts[rank] == hosts[last]
            if last_ns - began > (0 if is_exact else _CLOCK_ERROR_NS):
                waits[rank][place] = wait = min([last_ns, *went_on]) - began
                longest = max(longest, wait)
        delays.append((last, places[last], longest, key))
    pauses = {
        rank: [b - a - wait for (a, b), wait in zip(pairwise(each), waits[rank], strict=False)]
        for rank, each in times.items()
    }
    every = sorted(pause for each in pauses.values() for pause in each)
    usual = every[len(every) // 4] if len(every) > len(pauses) else 0
    caused = defaultdict(list)
    for rank, place, longest, key in delays:
        if (own := min(longest, pauses[rank][place - 1] - usual) if place else longest) > 0:
            caused[rank].append((own, key))
    found = []
    for rank, each in caused.items():
        total, (worst_ns, worst), waited = sum(ns for ns, _ in each), max(each), sum(waits[rank])
        is_steady = _is_clear(total - worst_ns, waited - max(waits[rank]), end - first, _STEADY)
        if (is_steady and total > waited) or _is_clear(total, waited, end - first, _ONCE):
            found.append(Delay(rank, total, len(each), worst))
    return sorted(found, key=lambda delay: -delay.total_ns)
