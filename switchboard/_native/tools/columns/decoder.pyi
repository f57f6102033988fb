from collections.abc import Callable, Iterator

from .batch import Batch
from .devices import Devices

class Definition:
    domain: bytes
    name: bytes
    has_rows: bool
    def __init__(
        self, domain: bytes, name: bytes, role: str, title: bytes, good: int, table: bytes
    ) -> None: ...

class Decoder:
    thread_names: dict[int, bytes]
    def __init__(
        self,
        pid: int,
        end_ns: int,
        writers: list[Iterator[bytes]],
        define: Callable[..., Definition],
        ownership: Callable[[bytes], int],
        devices: Devices,
    ) -> None: ...
    def fill(self, batch: Batch) -> bool: ...
