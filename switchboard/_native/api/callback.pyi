from collections.abc import Callable
from types import TracebackType
from typing import Any, Self, TypeVar, final

_F = TypeVar("_F", bound=Callable[..., Any])

@final
class Span:
    result: Any
    def __call__(self, function: _F) -> _F: ...
    def __enter__(self) -> Self: ...
    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None: ...

@final
class Callback:
    @property
    def domain(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def id(self) -> int: ...
    @property
    def active(self) -> bool: ...
    @property
    def address(self) -> int: ...
    def emit(self, data: object = None) -> None: ...
    def emit_at(
        self,
        time_ns: int,
        data: object = None,
        *,
        end_ns: int | None = None,
        result: object = None,
        thread: int | None = None,
        task: int = 0,
    ) -> None: ...
    def span(self, data: object = None) -> Span: ...
