from collections.abc import Callable, Sequence
from typing import final

from .batch import Batch

LEVELS: tuple[str, ...]
IS_MARK: int
IS_WINDOW: int

@final
class Activity:
    @property
    def count(self) -> int: ...
    @property
    def operators(self) -> int: ...
    @property
    def first(self) -> int: ...
    @property
    def last(self) -> int: ...
    @property
    def last_operator(self) -> int: ...

def find_marks(
    batch: Batch,
    classify: Callable[[bytes, bytes], int],
    threads: dict[tuple[int, int], Activity],
) -> list[tuple[int, int, int, bytes, bytes, int, int]]: ...

@final
class Sweep:
    def __init__(
        self,
        tid: int,
        edges: Sequence[int],
        samples: Sequence[int],
        on_pause: Callable[[int, int, bytes], object],
        has_windows: bool,
    ) -> None: ...
    @property
    def totals(self) -> bytearray: ...
    @property
    def levels(self) -> bytearray: ...
    def finish(self) -> None: ...

def sweep(
    batch: Batch, classify: Callable[[bytes, bytes], int], sweeps: dict[int, Sweep]
) -> None: ...
