"""This module matches each rank's calls with those of the others."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from .records import CollectiveCall, ProcessRecord, Series

Key = tuple[str, int, int, int]
"""A key is a group, a sequence number, and a message's sender and receiver or else -1 and -1."""

_TENSOR = re.compile(r"(\w+)\[([\d,]*)\]")
_EQUAL_SIZES = {"all_reduce", "broadcast", "reduce", "reduce_scatter"}
_MOSTLY_EQUAL_SIZES = {"all_gather", "gather", "scatter"}  # NCCL allows an uneven all-gather.


def _elements(tensors: str) -> Iterable[tuple[str, int]]:
    totals: Counter[str] = Counter()
    for kind, sizes in _TENSOR.findall(tensors):
        totals[kind] += math.prod(int(size[:19]) for size in sizes.split(",") if size)
    return totals.items()


class Calls:
    def __init__(self, ranks: Mapping[int, ProcessRecord]) -> None:
        self.ranks = ranks
        self.members = {name: each for r in ranks.values() for name, each in r.groups.items()}
        self.keys: dict[int, list[Key | None]] = {}
        """Each rank's calls have these keys. Messages to a rank that takes anyone's have none."""
        self.places: defaultdict[Key, dict[int, int]] = defaultdict(dict)
        """Each call is in the records of these ranks, at these places in their lists."""
        self._least: dict[str, int] = {}
        to_anyone = {
            (group, rank)
            for rank, record in ranks.items()
            for group, operation, peer in record.counts
            if operation and peer is None
        }
        for rank, record in ranks.items():
            keys = self.keys[rank] = []
            for place, call in enumerate(record.calls):
                key: Key | None = call.group, call.sequence, -1, -1
                if call.operation in ("send", "recv"):
                    peer = -1 if call.peer is None else call.peer
                    ends = (rank, peer) if call.operation == "send" else (peer, rank)
                    is_matched = (call.group, ends[1]) not in to_anyone
                    key = (call.group, call.sequence, *ends) if is_matched else None
                keys.append(key)
                if key is not None:
                    self.places[key][rank] = place

    def parties(self, key: Key) -> list[tuple[int, Series]]:
        """Return the ranks that take part in a call, each with the series that it is in there."""
        group, _, sender, receiver = key
        if sender >= 0:
            return [(sender, (group, "send", receiver)), (receiver, (group, "recv", sender))]
        return [(rank, (group, "", None)) for rank in self.members[group]]

    def counts(self, key: Key) -> Iterator[tuple[int, int | None]]:
        for rank, series in self.parties(key):
            if rank in self.ranks:
                yield rank, self.ranks[rank].count(series)

    def missing(self, key: Key) -> list[int]:
        """Return the ranks that are known not to have made the call."""
        group, sequence, sender, _ = key
        if sender < 0:
            if group not in self._least:
                known = (count for _, count in self.counts(key) if count is not None)
                self._least[group] = min(known, default=0)
            if sequence <= self._least[group]:
                return []
        return [rank for rank, n in self.counts(key) if n is not None and n < sequence]

    def of(self, key: Key) -> dict[int, CollectiveCall]:
        return {rank: self.ranks[rank].calls[place] for rank, place in self.places[key].items()}

    def first_mismatch(self, is_troubled: bool) -> list[dict[int, CollectiveCall]]:
        """Return the earliest collective that ranks disagree on, by version, the commonest first.

        Sizes that may differ by right count only if the job `is_troubled`.
        """
        sized = _EQUAL_SIZES | (_MOSTLY_EQUAL_SIZES if is_troubled else set())
        found: list[tuple[int, list[dict[int, CollectiveCall]]]] = []
        for key in self.places:
            calls = self.of(key) if key[2] < 0 else {}
            if len({(c.operation, c.peer, c.tensors) for c in calls.values()}) < 2:
                continue
            is_legible = all(c.tensors.endswith("]") for c in calls.values())
            versions: defaultdict[object, dict[int, CollectiveCall]] = defaultdict(dict)
            for rank, call in calls.items():
                sizes = _elements(call.tensors) if is_legible and call.operation in sized else ()
                versions[call.operation, call.peer, frozenset(sizes)][rank] = call
            if len(versions) > 1:
                time_ns = min(call.time_ns for call in calls.values())
                found.append((time_ns, sorted(versions.values(), key=len, reverse=True)))
        return min(found, key=lambda each: each[0])[1] if found else []
