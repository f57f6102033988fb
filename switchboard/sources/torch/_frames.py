"""Reading the Python stack for what PyTorch has no hook for."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from types import FrameType

import torch

from ._mode import Mode

TORCH = os.path.dirname(torch.__file__) + os.sep
_DISPATCH = Mode.__torch_dispatch__.__code__


def frames() -> Iterator[FrameType]:
    """This thread's, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def caller() -> FrameType | None:
    """Inside a handler, the frame that called the operator. Autograd's threads have none."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code is not _DISPATCH:
        frame = frame.f_back
    return frame and frame.f_back


def is_in_backward() -> bool:
    return bool(torch._C._current_graph_task_id() != -1)
