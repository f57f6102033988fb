from collections.abc import Callable, Container, Sequence
from typing import final

from .batch import Batch

CAUSES: tuple[str, ...]
WORKS: tuple[str, ...]

@final
class Device:
    causes: bytearray
    stalled: int
    totals: tuple[int, int, int]
    def __init__(self, spill: object, samples: Sequence[int]) -> None: ...

@final
class Idle:
    def __init__(
        self,
        classify_span: Callable[[bytes, bytes], int],
        classify_work: Callable[[bytes, bytes], int],
        device_of: Callable[[int, int], Device],
        windowed: Container[int],
    ) -> None: ...
    def add(self, batch: Batch) -> None: ...
    def blames(self, device: Device) -> list[tuple[str, bytes, bytes, int]]: ...
