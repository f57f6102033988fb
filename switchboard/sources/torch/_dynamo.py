"""Keeping `torch.compile` out of the functions of ours that PyTorch or Python calls unasked."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from torch._C._dynamo import eval_frame

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


def never_compiled(function: F) -> F:
    """Nor is what it calls. `torch.compiler.disable` would import the whole compiler for that."""
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))
    return function


def compiled_only_inline(function: F) -> F:
    """Its own frame is never compiled. What it calls may be, and a caller may inline it."""
    if hasattr(eval_frame, "set_code_exec_strategy"):
        actions = eval_frame._FrameAction.SKIP, eval_frame._FrameAction.DEFAULT
        strategy = eval_frame._FrameExecStrategy(*actions)
        eval_frame.set_code_exec_strategy(function.__code__, strategy)
    else:  # PyTorch 2.6
        eval_frame.skip_code(function.__code__)
    return function


def without_compiler(function: Callable[[Any], T]) -> Callable[[Any], T]:
    """As `never_compiled`, on every version of PyTorch."""

    @compiled_only_inline
    def call(argument: Any) -> T:
        before = eval_frame.set_eval_frame(None)
        try:
            return function(argument)
        finally:
            eval_frame.set_eval_frame(before)

    return call
