"""This module finds who waits for whom, across groups, when a job stands still."""

from collections import defaultdict
from collections.abc import Iterable

from .calls import Calls, Key


class Waits:
    """A call is *held* if a party has not made it, or has queued it behind a call that is held.

    That needs no word of completion, so it holds for a backend whose calls return at once. Only a
    blocking call is sure to hold up those behind it. With `all_block`, any call is taken to.
    """

    def __init__(self, calls: Calls, all_block: bool = False) -> None:
        self._calls, self._all_block = calls, all_block
        self.missed: defaultdict[int, list[Key]] = defaultdict(list)
        """Each rank has not made these calls, which others have."""
        self.waits_for: defaultdict[int, set[int]] = defaultdict(set)
        self.held: defaultdict[int, set[int]] = defaultdict(set)
        """Each rank's calls at these places are held."""
        self.left_behind: dict[int, Key] = {}
        """These ranks' oldest open calls have finished on another rank."""
        self._barriers: dict[int, int] = {}
        todo = []
        for key in calls.places:
            missing = calls.missing(key)
            if missing and not any(call.is_done for call in calls.of(key).values()):
                for rank in missing:
                    self.missed[rank].append(key)
                todo.append((key, missing))
        self._spread(todo)
        self._use_completions()

    def _spread(self, todo: list[tuple[Key, list[int]]]) -> None:
        calls, seen = self._calls, {key for key, _ in todo}
        awaited: list[tuple[int, int, list[int]]] = []
        while todo:
            key, causes = todo.pop()
            for rank, place in calls.places[key].items():
                own = calls.ranks[rank].calls
                if own[place].is_done or causes == [rank]:
                    continue
                awaited.append((rank, place, causes))
                self.held[rank].add(place)
                end = self._barriers.get(rank, len(own))
                if place < end and (own[place].blocking or self._all_block):
                    self._barriers[rank] = place
                    for later in calls.keys[rank][place + 1 : end]:
                        if later is not None and later not in seen:
                            seen.add(later)
                            todo.append((later, [rank]))
        for rank, place, causes in awaited:  # What is queued behind a held call is not yet due.
            if place <= self._barriers.get(rank, place):
                self.waits_for[rank].update(causes)

    def _use_completions(self) -> None:
        """Where open calls are known, a rank's oldest alone says what it is waiting for."""
        calls, oldest = self._calls, {}
        for rank, record in calls.ranks.items():
            place = next((at for at, c in enumerate(record.calls) if c.is_done is False), None)
            if place is not None and (key := calls.keys[rank][place]):
                oldest[rank], self.held[rank] = key, {place}
        for key in set(oldest.values()):
            made, missing = calls.of(key), calls.missing(key)
            behind = {r for r, c in made.items() if c.is_done is False and oldest.get(r) != key}
            has_finished = any(
                count is not None and count >= key[1] and (r not in made or made[r].is_done)
                for r, count in calls.counts(key)
            )
            for rank in (each for each in made if oldest.get(each) == key):
                self.waits_for[rank] = {*missing} if has_finished else {*missing, *behind}
                if has_finished and not missing:
                    self.left_behind[rank] = key

    def roots(self) -> list[int]:
        """Return the ranks that are missing from a call, and wait for nobody."""
        return sorted(rank for rank in self.missed if not self.waits_for.get(rank))

    def cycle(self) -> list[int]:
        """Return ranks that wait for each other, and for no one else."""
        waiting = sorted(rank for rank, others in self.waits_for.items() if others)
        if not waiting:
            return []
        backwards = defaultdict(set)
        for rank in waiting:
            for other in self.waits_for[rank]:
                backwards[other].add(rank)
        rank = waiting[0]
        while beyond := (ahead := _reach(self.waits_for, [rank])) - _reach(backwards, [rank]):
            rank = min(beyond)
        return sorted(ahead) if len(ahead) > 1 else []


def _reach(edges: defaultdict[int, set[int]], starts: Iterable[int]) -> set[int]:
    found, todo = set(starts), list(starts)
    while todo:
        new = edges.get(todo.pop(), set()) - found
        found |= new
        todo += new
    return found
