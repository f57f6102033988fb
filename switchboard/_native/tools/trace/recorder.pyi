from ...api.handles import Table

ON_EVENT: int
ON_DEVICE_EVENT: int
ON_EVERY_EVENT: int
ON_RANGE: int

class Recorder:
    def __init__(
        self,
        table: Table,
        folder: bytes,
        stack_depth: int,
        window: bytes | None,
        first: int,
        last: int,
    ) -> None: ...
    def __index__(self) -> int: ...
