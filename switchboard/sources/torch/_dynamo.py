"""This module keeps `torch.compile` out of the functions of ours that PyTorch calls."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from torch._C._dynamo import eval_frame

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


def compiled_only_inline(function: F) -> F:
    """Keep its own frame from being compiled. What it calls may be, and a caller may inline it."""
    if hasattr(eval_frame, "set_code_exec_strategy"):
        actions = eval_frame._FrameAction.SKIP, eval_frame._FrameAction.DEFAULT
        strategy = eval_frame._FrameExecStrategy(*actions)
        eval_frame.set_code_exec_strategy(function.__code__, strategy)
    else:  # PyTorch 2.6
        eval_frame.skip_code(function.__code__)
    return function


def without_compiler(function: Callable[[Any], T]) -> Callable[[Any], T]:
    """Keep what it calls from being compiled too.

    `torch.compiler.disable` would import the whole compiler for that.
    """

    @compiled_only_inline
    def call(argument: Any) -> T:
        before = eval_frame.set_eval_frame(None)
        try:
            return function(argument)
        finally:
            eval_frame.set_eval_frame(before)

    return call
