from typing import Any

from switchboard import Event

SERIES: int

def read_slots(content: bytes) -> tuple[list[Any], list[Any]]: ...

class Ledger:
    def __init__(self, folder: bytes) -> None: ...
    def __call__(self, event: Event) -> None: ...
