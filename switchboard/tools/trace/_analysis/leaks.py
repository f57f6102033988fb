"""This module finds the tensor memory that a process still holds, by the line that made it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .overview import Held

_MOST_LINES = 20
_PARTS = 4  # of the steps. A leak grows in each, which a model or a cache that fills does not.


class MemoryBlock(NamedTuple):
    size: int
    time_ns: int
    line: str | None


def _growth(blocks: Sequence[MemoryBlock], edges: Sequence[int]) -> int:
    """Return the bytes by which the blocks grow in a step, or 0.

    The first step makes what all of them use, and the last one's tensors are still in use.
    """
    count = len(edges) - 3
    steps = [(bisect_right(edges, each.time_ns) - 2, each.size) for each in blocks]
    inner = [(step, size) for step, size in steps if 0 <= step < count]
    if len({step * _PARTS // count for step, _ in inner}) < _PARTS:
        return 0
    return sum(size for _, size in inner) // count


def find_held(blocks: Sequence[MemoryBlock], edges: Sequence[int]) -> list[Held]:
    """Return what grows first, and then the largest. `edges` are those of the steps."""
    by_line = defaultdict(list)
    for block in blocks:
        by_line[block.line].append(block)
    held = [
        Held(line and line[-200:], len(own), sum(each.size for each in own), _growth(own, edges))
        for line, own in by_line.items()
    ]
    return sorted(held, key=lambda each: (-each.growth, -each.size))[:_MOST_LINES]
