"""Telling the program's own Python lines from its libraries'."""

import os
import sys
import sysconfig
from pathlib import Path
from types import FrameType

_LIBRARIES = (sysconfig.get_path("stdlib"), f"{Path(__file__).parents[1]}/", "<frozen ")


def is_library(filename: str) -> bool:
    return filename.startswith(_LIBRARIES) or "-packages/" in filename


def own_line() -> tuple[str, int] | None:
    """The calling thread's innermost."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        filename = frame.f_code.co_filename
        # Libraries generate code under names in brackets, as pyopencl does for each kernel.
        is_generated = filename.startswith("<") and frame.f_globals.get("__name__") != "__main__"
        if not is_generated and not is_library(filename):
            return filename, frame.f_lineno
        frame = frame.f_back
    return None


def as_location(line: tuple[str, int] | None) -> str | None:
    return line and f"{line[0].removeprefix(os.getcwd() + os.sep)}:{line[1]}"
