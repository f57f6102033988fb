from .sorter import Sorter

class Labeller:
    unlaunched: int
    unlinked: int
    def __init__(
        self, describer: object, threads: list[tuple[int, int]], keeps_arguments: bool
    ) -> None: ...
    def label(self, events: Sorter, rows: Sorter, shift: int) -> None: ...
