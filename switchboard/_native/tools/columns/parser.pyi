from collections.abc import Iterable
from typing import final

from .sorter import Sorter

ROLES: tuple[str, ...]

@final
class Kind:
    def __init__(
        self,
        role: str,
        domain: bytes = ...,
        name: bytes = ...,
        line: bytes = ...,
        members: bytes = ...,
        for_launch: bytes = ...,
        *,
        tally: list[int] | None = None,
    ) -> None: ...

@final
class Parser:
    count: int
    untimed: int
    unpaired: int
    last: int
    def __init__(
        self, describer: object, spill: object, keeps_arguments: bool, own: Iterable[bytes]
    ) -> None: ...
    def take(self, text: bytes) -> int: ...
    def finish(self) -> Sorter: ...
