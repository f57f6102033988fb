from collections.abc import Callable, Iterator
from typing import TypeAlias, final

from .batch import Batch
from .devices import Devices
from .spans import OpenSpans
from .streams import Definition, Places

Call: TypeAlias = tuple[int, Definition, bytes | None, bytes | None, int, int]

@final
class Decoder:
    blocks: dict[int, tuple[int, int, bytes | None]]
    thread_names: dict[int, bytes]
    open_calls: list[Call]
    unlisted_calls: int
    spans: OpenSpans
    last_call: Call | None
    end_ns: int
    def __init__(
        self,
        pid: int,
        end_ns: int,
        writers: list[Iterator[bytes]],
        is_partial: bool,
        define: Callable[..., Definition],
        places: Places,
        devices: Devices,
    ) -> None: ...
    def fill(self, batch: Batch) -> bool: ...
