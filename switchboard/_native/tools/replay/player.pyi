from collections.abc import Callable
from typing import final

from ...api.callback import Callback
from ...api.handles import Table

@final
class ReplayedCallback:
    def __init__(
        self,
        callback: Callback,
        rename: Callable[[list[str]], list[str]],
        has_objects: bool,
        is_abridged: bool,
    ) -> None: ...

@final
class Player:
    def __init__(self, targets: list[ReplayedCallback | None]) -> None: ...
    def play(self, cues: bytes, time_ns: int, order: int, flush: Callable[[], object]) -> int: ...
    def close(self) -> None: ...

def wishes(table: Table) -> set[tuple[int, str, str, bool]]: ...
