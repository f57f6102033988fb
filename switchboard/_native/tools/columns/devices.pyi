class Devices:
    streams: dict[tuple[bytes, bytes], int]
    allocations: dict[tuple[bytes, bytes], tuple[int, bytes]]
    def __init__(self, windowed: bool) -> None: ...
