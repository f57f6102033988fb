"""Checking what users give the watcher."""

from __future__ import annotations

import os
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._arguments import as_integer, encode_name, kind_of
from ..._core.errors import ArgumentTypeError, ArgumentValueError, LimitError
from ...sources import _targets
from ...sources._views import View
from ._watch import Watch

MAX_NAME = 64  # characters
_WHEN = ("changed", "overrun", "nonfinite")


def check_settings(output: object, content: bool, on_change: object) -> None:
    if output is not None and not isinstance(output, str | os.PathLike):
        raise ArgumentTypeError(f"output must be a path or None, not {kind_of(output)}")
    if content and output is None:
        raise ArgumentValueError("content=True needs an output")
    if not (on_change is None or callable(on_change) or on_change == "raise"):
        raise ArgumentValueError(f'on_change must be a function or "raise", not {on_change!r}')


def check_watch(name: str, when: object, dump_nums: object) -> None:
    if not encode_name(name, "watch"):
        raise ArgumentValueError("a watch needs a name")
    if len(name) > MAX_NAME:
        raise LimitError(f"the name has {len(name)} characters; the limit is {MAX_NAME}")
    if not callable(when) and when not in _WHEN:
        raise ArgumentValueError(f"when must be a function or one of {_WHEN}, not {when!r}")
    if as_integer(dump_nums, "dump_nums must be an int") < -1:
        raise ArgumentValueError(f"dump_nums must be 0 or more, or -1 for all, not {dump_nums}")


def _address(target: Any, length: object) -> tuple[int, int] | None:
    if isinstance(target, bool) or not isinstance(target, Integral):
        if length is not None:
            raise ArgumentValueError(f"length goes with an address, not with {kind_of(target)}")
        return None
    if length is None:
        raise ArgumentValueError("an address needs length=")
    size = as_integer(length, "length must be a number of bytes")
    if size <= 0:
        raise ArgumentValueError(f"length must be more than 0, not {size}")
    return int(target), size


def view_of(target: Any, length: int | None, dtype: DTypeLike | None) -> View:
    try:
        type = None if dtype is None else np.dtype(dtype)
    except TypeError:
        raise ArgumentTypeError(f"dtype must be one of NumPy's, not {dtype!r}") from None
    if address := _address(target, length):
        return _targets.view_of_address(*address, type or np.dtype(np.uint8))
    return _targets.view_of(target, type)


def watches_of(watches: Mapping[str, Watch], target: Any, length: int | None) -> list[Watch]:
    """Another object for the same elements will do, such as the same slice taken again."""
    if isinstance(target, str):
        return [watches[target]] if target in watches else []
    if address := _address(target, length):
        return [
            watch
            for watch in watches.values()
            if (watch.view.elements.start, watch.view.elements.size) == address
        ]
    if same := [watch for watch in watches.values() if watch.target is target]:
        return same
    elements = view_of(target, None, None).elements
    return [watch for watch in watches.values() if watch.view.elements == elements]
