"""`Elements` says where an array's elements lie in memory."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ...sources.device import Bytes


@attrs.frozen(slots=False)
class Elements:
    """`origin` is the place of element zero in a space, as `Extent` has it. Strides are bytes."""

    space: int
    origin: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int

    @cached_property
    def _axes(self) -> list[int]:
        """These axes lead to other elements. The longest steps come first."""
        moving = [at for at, size in enumerate(self.shape) if size > 1 and self.strides[at]]
        return sorted(moving, key=lambda at: -abs(self.strides[at]))

    @cached_property
    def start(self) -> int:
        return self.origin + sum(
            min(0, (self.shape[at] - 1) * self.strides[at]) for at in self._axes
        )

    @cached_property
    def size(self) -> int:
        """This counts the bytes from the lowest to the highest, gaps included."""
        spans = ((self.shape[at] - 1) * abs(self.strides[at]) for at in self._axes)
        return 0 if 0 in self.shape else sum(spans) + self.itemsize

    def overlaps(self, other: Elements) -> bool:
        return self.space == other.space and (
            max(self.start, other.start) < min(self.start + self.size, other.start + other.size)
        )

    def covers(self, other: Elements) -> bool:
        """Return whether this has no gaps, and the other lies inside it."""
        count = int(np.prod([self.shape[at] for at in self._axes]))
        return (
            self.space == other.space
            and count * self.itemsize == self.size
            and self.start <= other.start <= self.start + self.size - other.size
        )

    def holds(self, places: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Return for each byte whether it belongs to an element."""
        rest = places - self.start
        for at in self._axes:
            step = abs(self.strides[at])
            rest = rest - np.clip(rest // step, 0, self.shape[at] - 1) * step
        return (rest >= 0) & (rest < min(self.itemsize, self.size))

    def pick(self, extent: Bytes) -> NDArray[Any]:
        """Return the untyped elements in the bytes from `start`, each once, in memory's order."""
        raw = f"u{self.itemsize}" if self.itemsize in (1, 2, 4, 8) else f"V{self.itemsize}"
        shape = [self.shape[at] for at in self._axes] or [1]
        strides = [self.strides[at] for at in self._axes] or [self.itemsize]
        return np.ndarray(shape, raw, extent, self.origin - self.start, strides)

    def arrange(self, picked: NDArray[Any]) -> NDArray[Any]:
        """Return what `pick` gave, in the array's own shape."""
        kept = [size if at in self._axes else 1 for at, size in enumerate(self.shape)]
        in_order = picked.transpose(np.argsort(self._axes)) if self._axes else picked
        return np.broadcast_to(in_order.reshape(kept), self.shape)

    def index_of(self, position: int) -> tuple[int, ...]:
        """Return an element's index, from its flat position in what `pick` gave."""
        found = np.unravel_index(position, [self.shape[at] for at in self._axes])
        steps = dict(zip(self._axes, map(int, found), strict=True))
        return tuple(steps.get(at, 0) for at in range(len(self.shape)))

    def places_of(self, positions: NDArray[np.intp]) -> NDArray[np.int64]:
        places = np.full(len(positions), self.origin, np.int64)
        for at in reversed(self._axes):
            positions, steps = np.divmod(positions, self.shape[at])
            places += steps * self.strides[at]
        return places


def in_a_row(space: int, start: int, size: int, itemsize: int = 1) -> Elements:
    return Elements(space, start, (size // itemsize,), (itemsize,), itemsize)
