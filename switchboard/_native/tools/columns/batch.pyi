from typing import final

from .buffers import Keys

COLUMNS: dict[str, int]
KINDS: tuple[str, ...]

@final
class Batch:
    count: int
    columns: dict[str, bytearray]
    names: Keys
    arguments: Keys
    is_full: bool
    since: int
    def __init__(self, capacity: int, keeps_arguments: bool, count: int = 0) -> None: ...
    def translate(self, column: str, texts: list[bytes]) -> None: ...
    def sort(self) -> None: ...
