"""This module says what counts as a handler and when two are the same, and makes weak ones."""

from __future__ import annotations

from sys import intern
from types import BuiltinMethodType, MethodType, MethodWrapperType, ModuleType
from weakref import ref

from .._base.arguments import kind_of
from .._base.errors import ArgumentTypeError
from .._base.functions import deferred_kind
from .._native.api import handles

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .._native.core.event import Event


def identify(handler: object) -> tuple[tuple[int, int], bool]:
    """Return the handler's identity, and whether it is native.

    `obj.method` is a new object each time, so a method is known by its function and its owner.
    """
    if isinstance(handler, MethodType):
        return (id(handler.__func__), id(handler.__self__)), False
    if isinstance(handler, BuiltinMethodType):
        return (handles.builtin_definition(handler), id(handler.__self__)), False
    if isinstance(handler, MethodWrapperType):
        return (id(intern(handler.__name__)), id(handler.__self__)), False
    if callable(handler):
        return (id(handler), 0), False
    from .chandler import CHandler

    if isinstance(handler, CHandler):
        return handler._identity, True
    raise ArgumentTypeError(f"a handler must be callable or a CHandler, not {kind_of(handler)}")


def check_python_handler(handler: object) -> None:
    if hasattr(type(handler), "_restype_") or type(handler).__module__ == "_cffi_backend":
        raise ArgumentTypeError("this handler is a C function: wrap it in CHandler(...)")
    if deferred_kind(handler):
        raise ArgumentTypeError(
            f"{name_of(handler)} is a coroutine or generator function, so calling it would not "
            "run it: register a plain function that schedules it"
        )


def name_of(handler: object) -> str:
    name = getattr(handler, "__qualname__", None)
    return name if isinstance(name, str) else kind_of(handler)


def weakly(handler: Callable[[Event], object], registration: int) -> Callable[[Event], object]:
    """Return a handler that does not keep `handler` or its owner alive, and goes when that does."""
    owner: object = handler
    function: Callable[..., object] | None = None
    if isinstance(handler, MethodType):
        owner, function = handler.__self__, handler.__func__
    elif isinstance(handler, BuiltinMethodType | MethodWrapperType) and not isinstance(
        handler.__self__, ModuleType | type | None
    ):
        owner, function = handler.__self__, getattr(type(handler.__self__), handler.__name__)
    forget = handles.forget  # the owner may outlive this module's globals
    try:
        reference = ref(owner, lambda _: forget(registration))
    except TypeError:
        raise ArgumentTypeError(
            f"weak=True needs a weak reference, which {kind_of(owner)} objects do not support"
        ) from None

    def call(event: Event) -> object:
        target = reference()
        if target is None:
            return None
        if function is None:
            return target(event)  # type: ignore[operator]
        return function(target, event)

    return call
