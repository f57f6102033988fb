from collections.abc import Callable
from typing import final

@final
class Definition:
    domain: bytes
    name: bytes
    has_rows: bool
    has_objects: bool
    is_abridged: bool
    def __init__(
        self, domain: bytes, name: bytes, role: str, has_title: bool, good: int, table: bytes
    ) -> None: ...

@final
class Places:
    def __init__(self, ownership: Callable[[bytes], int], with_stacks: bool) -> None: ...
