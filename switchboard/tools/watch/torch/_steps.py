"""This module tells listeners when an optimizer's step begins and ends."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from functools import partial
from types import CodeType
from typing import Any

import torch
from torch.optim import optimizer as optimizers

from ....sources.torch._tensors import ranges_of
from ._frames import frames

_AROUND_STEP = optimizers.Optimizer.profile_hook_step(print).__code__


def _is_around_step(code: CodeType) -> bool:
    """Recognize PyTorch's wrapper of a step by name, since `torch.compile` rewrites its code."""
    return code.co_filename == _AROUND_STEP.co_filename and _AROUND_STEP.co_name in code.co_name


def _depth() -> int:
    """Count the open steps, which nest where an optimizer wraps another or calls its base."""
    return sum(_is_around_step(frame.f_code) for frame in frames())


def _code_of(function: Any) -> CodeType | None:
    while isinstance(function, partial):
        function = function.func
    if not hasattr(function, "__code__") and callable(function):
        function = type(function).__call__
    return getattr(function, "__code__", None)


class TorchStep:
    def __init__(self, optimizer: Any, closure: Any, depth: int) -> None:
        self.optimizer, self.depth = optimizer, depth
        self.name = f"{type(optimizer).__name__}.step"
        self.closure = _code_of(closure)

    def parameters(self) -> list[Any]:
        return [each for group in self.optimizer.param_groups for each in group["params"]]

    def ranges(self) -> list[tuple[int, int]]:
        parameters = self.parameters()
        return ranges_of(parameters + [each.grad for each in parameters if each.grad is not None])


class _Running(threading.local):
    def __init__(self) -> None:
        self.steps: list[TorchStep] = []


class StepListener:
    def __init__(
        self, begin: Callable[[TorchStep], None], end: Callable[[TorchStep, bool], None]
    ) -> None:
        self._begin, self._end = begin, end
        self._running = _Running()
        self._distance = 0
        _listeners.append(self)
        if not _hooks:
            # This form imports the compiler only when called, which any optimizer has done by then.
            before, after = map(torch._disable_dynamo, (_before_step, _after_step))
            _hooks.append(optimizers.register_optimizer_step_pre_hook(before))
            _hooks.append(optimizers.register_optimizer_step_post_hook(after))

    def is_stepping(self) -> bool:
        steps = self._running.steps
        if not steps:
            return False
        try:  # most of a step's operators are called from the same depth
            if steps[-1].closure is None and sys._getframe(self._distance).f_code is _AROUND_STEP:
                return True
        except ValueError:
            pass
        for distance, frame in enumerate(frames()):
            if frame.f_code is steps[-1].closure:
                return False
            if _is_around_step(frame.f_code):
                self._distance = distance
                return True
        self._end_from(0)  # the hook at a step's end is not called when the step raises
        return False

    def close(self) -> None:
        _listeners.remove(self)
        # Inside a step PyTorch may be looping over the hooks. They then stay, and do nothing.
        if not _listeners and not _depth():
            while _hooks:
                _hooks.pop().remove()

    def _start(self, step: TorchStep) -> None:
        self._end_from(step.depth)
        self._running.steps.append(step)
        self._begin(step)

    def _end_from(self, depth: int, has_returned: bool = False) -> None:
        steps = self._running.steps
        while steps and steps[-1].depth >= depth:
            step = steps.pop()
            self._end(step, has_returned and step.depth == depth)


_listeners: list[StepListener] = []
_hooks: list[Any] = []


def _before_step(optimizer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    step = TorchStep(optimizer, kwargs.get("closure", args[1] if len(args) > 1 else None), _depth())
    for listener in tuple(_listeners):
        listener._start(step)


def _after_step(optimizer: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    depth = _depth()
    for listener in tuple(_listeners):
        listener._end_from(depth, has_returned=True)
