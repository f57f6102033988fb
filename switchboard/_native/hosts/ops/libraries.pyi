from typing import Any

KEEP_GIL: int
STATIC: int

def open_library(path: str) -> int: ...
def declarations_of(manifest: int) -> list[dict[str, Any]]: ...
