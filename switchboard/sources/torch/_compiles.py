"""This module emits a span each time that `torch.compile` compiles something.

The compiler's own list of callbacks would do, but `torch.compiler.reset` empties it. So this stands
in front of the two methods that run that list, once the program has imported the compiler.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from ..._base.import_hook import after_import

if TYPE_CHECKING:
    from switchboard import Callback

_HANDLER = "torch._dynamo.callback"
_METHODS = "run_start_callbacks", "run_end_callbacks"


def _compiled_code() -> CodeType | None:
    """Return the code that the compiler is at, if it has been started for a frame."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_globals.get("__name__") == "torch._dynamo.convert_frame":
            code = frame.f_locals.get("code")
            return code if isinstance(code, CodeType) else None
        frame = frame.f_back
    return None


def _describe(arguments: tuple[Any, ...]) -> str:
    trigger = getattr(getattr(next(iter(arguments), None), "callback_trigger", None), "name", None)
    code = _compiled_code() if trigger in (None, "DYNAMO") else None
    if code is None:
        return f"compiling {(trigger or 'a graph').lower().replace('_', ' ')}"
    what = f"{code.co_name} ({os.path.basename(code.co_filename)}:{code.co_firstlineno})"
    metrics = sys.modules["torch._dynamo.utils"].get_metrics_context()
    reason = getattr(metrics, "_metrics", {}).get("recompile_reason")
    if not reason:
        return f"compiling {what}"
    # It begins with the id of the code that no longer fits, as in "0/1: ".
    first = str(reason).partition("\n")[0].partition("  # ")[0].strip()
    number, _, rest = first.partition(": ")
    return f"recompiling {what}: {rest if number.replace('/', '').isdecimal() else first}"


class Compiles:
    def __init__(self, callback: Callback) -> None:
        self._callback, self._is_on = callback, False
        self._span: Any = None
        after_import(_HANDLER, lambda: self.listen(self._is_on))

    def listen(self, on: bool) -> None:
        self._is_on = on
        handler = getattr(sys.modules.get(_HANDLER), "callback_handler", None)
        if handler is None:
            return
        for name, ours in zip(_METHODS, (self._start, self._end), strict=True):
            if on:
                setattr(handler, name, self._before(getattr(type(handler), name), handler, ours))
            else:
                vars(handler).pop(name, None)
        if not on:
            self._end(())

    @staticmethod
    def _before(
        method: Callable[..., None], handler: object, ours: Callable[[tuple[Any, ...]], None]
    ) -> Callable[..., None]:
        def run(*arguments: Any) -> None:
            ours(arguments)
            method(handler, *arguments)

        return run

    def _start(self, arguments: tuple[Any, ...]) -> None:
        self._end(arguments)
        self._span = self._callback.span({"message": _describe(arguments)})
        self._span.__enter__()

    def _end(self, arguments: tuple[Any, ...]) -> None:
        span, self._span = self._span, None
        if span is not None:
            span.__exit__(None, None, None)
