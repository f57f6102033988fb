from typing import final

from .sorter import Sorter

@final
class Labeller:
    unlaunched: int
    unlinked: int
    samples: list[tuple[bytes, int, int, int, int]]
    def __init__(
        self, describer: object, threads: list[tuple[int, int]], keeps_arguments: bool
    ) -> None: ...
    def label(self, events: Sorter, rows: Sorter, last: int, shift: int) -> None: ...
