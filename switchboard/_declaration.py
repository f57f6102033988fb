"""What the tools know of a source before it attaches."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable


def _nothing() -> None:
    pass


class Declaration:
    """Every command imports it before the program's first line, so its module must be light.

    That is also why this is no attrs class.
    """

    def __init__(
        self,
        source: str,
        *,
        default: bool = False,
        events: Iterable[str] = (),
        modules: Iterable[str] = (),
        libraries: Iterable[str] = (),
        prepare: Callable[[], object] = _nothing,
        check: Callable[[], object] = _nothing,
    ) -> None:
        self.source = source
        self.default = default
        self.events = tuple(events)
        self.modules = tuple(modules)
        self.libraries = tuple(libraries)
        self.prepare = prepare
        self.check = check
