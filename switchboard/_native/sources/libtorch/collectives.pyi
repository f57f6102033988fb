from typing import Any

from switchboard import Callback

def configure(
    layout: Any, keys: dict[int, int], dense: int, dense_meta: int, own_key: int
) -> None: ...
def install(
    new_library: Any,
    symbols: dict[str, int],
    wanted: dict[bytes, tuple[str, int, int, int, int, int]],
    c10d: Any,
    payload: type,
    stdlib: str,
) -> None: ...
def is_installed() -> bool: ...
def listen(listener: Callback | None) -> None: ...
def take_gaps() -> list[str]: ...
