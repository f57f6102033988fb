from collections.abc import Callable
from typing import Any

from switchboard import Callback

from .values import Values

class OperatorCall(Values):
    effects: Any
    op: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    def stop_with(self, error: BaseException) -> None: ...
    def may_write(self) -> bool: ...
    def writes_only_a_temporary(self) -> bool: ...
    def written_ranges(self) -> tuple[list[tuple[int, int]], bool]: ...

def configure(layout: object, symbols: dict[str, int]) -> None: ...
def install(
    describer: Callable[[str, str], tuple[Any, Callback]], payload: type[OperatorCall]
) -> None: ...
