from typing import final

from .batch import Batch

@final
class Tracks:
    def all(self) -> list[tuple[int, int, int, bytes | None]]: ...

@final
class Hierarchy:
    tracks: Tracks
    late: dict[int, list[tuple[int, int]]]
    out_of_order: int
    overlapped: int
    def __init__(self, ranges: list[bytes], wants_paths: bool) -> None: ...
    def add(self, batch: Batch, number: int) -> None: ...
    def finish(self) -> None: ...
