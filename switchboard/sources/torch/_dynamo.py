"""Keeping `torch.compile` out of the functions of ours that PyTorch or Python calls unasked."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from torch._C._dynamo import eval_frame

F = TypeVar("F", bound=Callable[..., Any])


def never_compiled(function: F) -> F:
    """Nor is what it calls. `torch.compiler.disable` would import the whole compiler for that."""
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))
    return function
