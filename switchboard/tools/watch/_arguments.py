"""This module checks what users give the watcher."""

from __future__ import annotations

import os
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from switchboard import ArgumentTypeError, ArgumentValueError, LimitError

from ..._base.arguments import as_integer, encode_name, kind_of
from . import _targets
from ._groups import Group, Options
from ._views import View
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


def group_of(name: str, target: object, options: Options, gradients: bool) -> Group | None:
    """Return the group for a model or a mapping, and None for a single target."""
    group, frameworks = Group(target, options), _targets.frameworks().values()

    def add_model(name: str, target: object, tensors: bool) -> bool:
        for framework in frameworks:
            model = framework.model_of(target, gradients=gradients, tensors=tensors)
            if model is not None:
                group.add_model(name, model)
                return True
        return False

    def add_mapping(name: str, mapping: Mapping[Any, object], around: list[object]) -> None:
        if any(mapping is each for each in around):
            raise ArgumentValueError(f"the mapping {name!r} contains itself")
        for key, each in mapping.items():
            if not encode_name(key, "member"):
                raise ArgumentValueError(f"a member of {name!r} needs a name")
            if add_model(f"{name}.{key}", each, tensors=True):
                continue
            if isinstance(each, Mapping):
                add_mapping(f"{name}.{key}", each, [*around, mapping])
                continue
            try:
                group.add_fixed(f"{name}.{key}", each, _targets.view_of(each, None))
            except (ArgumentTypeError, ArgumentValueError) as error:
                raise type(error)(f"{name}.{key}: {error}") from None

    if add_model(name, target, tensors=False):
        return group
    if not isinstance(target, Mapping):
        return None
    if not target:
        raise ArgumentValueError("the mapping is empty")
    add_mapping(name, target, [])
    return group


def watches_of(watches: Mapping[str, Watch], target: Any, length: int | None) -> list[Watch]:
    """Return the watches of a name, a target, or another object for the same elements."""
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
