"""This module tells plain functions from async ones and generators, and wraps them in spans."""

from __future__ import annotations

import sys
from types import FunctionType, MethodType

from .errors import ArgumentTypeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# The flags of a code object whose call makes an object, and runs nothing yet.
GENERATOR, COROUTINE, ASYNC_GENERATOR = 0x20, 0x80, 0x200
_MAX_LAYERS = 100


def deferred_kind(function: Any) -> int:
    """Return which of those flags the code that a call reaches has, or 0."""
    partial = getattr(sys.modules.get("functools"), "partial", ())
    for _ in range(_MAX_LAYERS):
        flags = getattr(getattr(function, "__code__", None), "co_flags", None)
        if isinstance(flags, int):
            return flags & (GENERATOR | COROUTINE | ASYNC_GENERATOR)
        if isinstance(function, partial):
            function = function.func
        elif isinstance(function, MethodType | staticmethod):
            function = function.__func__
        elif isinstance(type(function).__call__, FunctionType):
            function = type(function).__call__
        else:
            break
    return 0


def with_span(function: Any, span: Callable[[object], Any], data: object) -> Callable[..., Any]:
    from functools import wraps

    if not callable(function):
        raise ArgumentTypeError(
            f"a span decorates a function, not {type(function).__name__}: write @callback.span(), "
            "with the parentheses, and below any @classmethod or @property"
        )
    kind = deferred_kind(function)
    if kind & (GENERATOR | ASYNC_GENERATOR) or isinstance(function, type | staticmethod):
        raise ArgumentTypeError(
            f"a span cannot decorate {function!r}, which is a generator, a class or a "
            "staticmethod: decorate a plain or async function, or open the span with `with`"
        )

    def call(*args: object, **kwargs: object) -> object:
        with span(data) as opened:
            opened.result = result = function(*args, **kwargs)
            return result

    async def call_and_await(*args: object, **kwargs: object) -> object:
        with span(data) as opened:
            opened.result = result = await function(*args, **kwargs)
            return result

    return wraps(function)(call_and_await if kind else call)
