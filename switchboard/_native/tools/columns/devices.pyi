from typing import final

@final
class Devices:
    streams: dict[tuple[bytes | None, int, int], int]
    unmatched: int
    allocations: dict[tuple[bytes | None, int], tuple[int, bytes | None, bool]]
    def __init__(self, windowed: bool) -> None: ...
    def pending(self, is_partial: bool) -> list[tuple[int, bytes, bytes]]: ...
