"""These functions check users' arguments, and turn them into what the core takes."""

from __future__ import annotations

from _operator import index

from .errors import ArgumentTypeError, ArgumentValueError, LimitError, UnknownNameError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from enum import EnumType
    from typing import TypeAlias

    Callbacks: TypeAlias = Iterable[str] | Mapping[str, int] | EnumType

ALL = 0xFFFFFFFF  # SB_ALL
MAX_ID = 1048575  # SB_MAX_ID
TIMEOUT = 5.0


def kind_of(value: object) -> str:
    return type(value).__name__


def encode_name(name: object, kind: str) -> bytes:
    if not isinstance(name, str):
        raise ArgumentTypeError(f"a {kind} name must be a str, not {kind_of(name)}")
    if not name.isprintable():
        raise ArgumentValueError(f"the {kind} name {name[:80]!r} has an unprintable character")
    return name.encode()


def as_integer(value: object, what: str) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise ArgumentTypeError(f"{what}, not {kind_of(value)}")
    return index(value)


def as_strings(values: Iterable[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)


def as_seconds(timeout: object) -> float:
    """Return a timeout in seconds. None waits without limit."""
    if timeout is None:
        return float("inf")
    if not isinstance(timeout, int | float):
        raise ArgumentTypeError(f"a timeout must be seconds or None, not {kind_of(timeout)}")
    if not timeout >= 0:
        raise ArgumentValueError(f"a timeout must be 0 or more seconds, not {timeout}")
    return timeout


def new_id(name: object, value: object) -> int:
    number = as_integer(value, f"the id of callback {name!r} must be an int")
    if not 0 <= number <= MAX_ID:
        raise LimitError(f"callback {name!r} has the id {number}; the limit is 0 to {MAX_ID}")
    return number


def as_term(callback: object) -> bytes | int:
    if isinstance(callback, str):
        return encode_name(callback, "callback")
    number = as_integer(callback, "a callback is a name, an id, a glob, a list of those or ALL")
    if not 0 <= number <= MAX_ID and number != ALL:
        raise UnknownNameError(f"no callback has the id {number}; the limit is 0 to {MAX_ID}")
    return number
