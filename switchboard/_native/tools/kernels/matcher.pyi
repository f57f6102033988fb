from typing import final

from ...api.callback import Callback

ON_LAUNCH: int

@final
class Matcher:
    def __init__(
        self,
        matched: Callback,
        names: list[bytes],
        choices: list[bytes],
        indices: bytes,
        ordinals: bytes,
    ) -> None: ...
    def __index__(self) -> int: ...
    def set_enabled(self, is_enabled: bool) -> None: ...
    def seen(self) -> list[tuple[str, int, int, int]]: ...
