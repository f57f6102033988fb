"""Finding the watches that lie in some ranges of addresses."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate

from ...sources.device import ADDRESSES
from ._models import Range
from ._watch import Watch


class Index:
    def __init__(self, watches: Iterable[Watch]) -> None:
        addressed = [each for each in watches if each.view.elements.space == ADDRESSES]
        self._watches = sorted(addressed, key=lambda each: each.view.elements.start)
        extents = [each.view.elements for each in self._watches]
        self._starts = [each.start for each in extents]
        self._ends = [each.start + each.size for each in extents]
        self._furthest = list(accumulate(self._ends, max))  # since watches can nest

    def overlapping(self, ranges: Iterable[Range]) -> list[Watch]:
        """In the order in which they were made."""
        found = {}
        for start, end in ranges:
            at = bisect_left(self._starts, end) - 1
            while at >= 0 and self._furthest[at] > start:
                if self._ends[at] > start:
                    found[self._watches[at].number] = self._watches[at]
                at -= 1
        return [found[number] for number in sorted(found)] if len(found) > 1 else [*found.values()]
