"""Which module is running, and its path in its model.

It is read from the stack. PyTorch's global forward hooks would tell us too, but `torch.compile`
warns of them, and compiles them into the program.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from types import FrameType
from typing import Any

import torch
from torch.nn import Module

from ._frames import frames, is_in_backward
from ._members import TorchModel
from ._module_paths import ByModule, model_around, without_wrappers

MODULE_CALL = Module._wrapped_call_impl.__code__
_BACKWARD = torch.autograd.graph._engine_run_backward.__code__


def running_modules() -> Iterator[Any]:
    """Innermost first. In a backward pass, only those that it runs again."""
    for frame in frames():
        if frame.f_code is MODULE_CALL:
            yield frame.f_locals["self"]
        elif frame.f_code is _BACKWARD:
            return


class Modules:
    def __init__(self) -> None:
        self._paths = ByModule()
        self._models: list[weakref.ref[Any]] = []

    def path_of(self, call: FrameType) -> tuple[str, str] | None:
        """And type, of the innermost module. One that is made on the spot counts as its caller."""
        found: tuple[str, str] | None = self._paths.get(call.f_locals["self"]) or self._find()[0]
        return found

    def new_model(self, gradients: bool) -> tuple[str, TorchModel] | None:
        """The one that is running, if it has not run before."""
        model = None if is_in_backward() else self._find()[1]
        if model is None:
            return None
        return type(model).__name__, TorchModel(model, gradients, without_wrappers, weakly=True)

    def name_of(self, parameter: Any) -> str | None:
        for model in [reference() for reference in reversed(self._models)]:
            for name, each in () if model is None else model.named_parameters():
                if each is parameter:
                    return without_wrappers(name)
        return None

    def _find(self) -> tuple[Any, Any]:
        unknown = []
        for module in running_modules():
            if found := self._paths.get(module):
                return found, None
            unknown.append(module)
        if not unknown:
            return None, None
        model = model_around(unknown[-1])
        is_new = not any(reference() is model for reference in self._models)
        self._paths.set(unknown[-1], ("", type(model).__name__))  # which may be a wrapper
        for path, module in model.named_modules():
            self._paths.set(module, (without_wrappers(path), type(module).__name__))
        if is_new:
            self._models = [each for each in self._models if each() is not None]
            self._models.append(weakref.ref(model))
        return next(filter(None, map(self._paths.get, unknown))), model if is_new else None
