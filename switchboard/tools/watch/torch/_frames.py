"""This module reads the Python stack for what PyTorch has no hook for."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from itertools import dropwhile
from types import FrameType

import torch

import switchboard

TORCH = os.path.dirname(torch.__file__) + os.sep
OURS = os.path.dirname(switchboard.__file__) + os.sep


def frames() -> Iterator[FrameType]:
    """Yield this thread's frames, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def caller() -> FrameType | None:
    """Inside a handler, return the frame that called the operator. Autograd's threads have none."""
    return next(dropwhile(lambda frame: frame.f_code.co_filename.startswith(OURS), frames()), None)


def is_in_backward() -> bool:
    return bool(torch._C._current_graph_task_id() != -1)
