"""This module tells the program's own Python lines from its libraries'."""

import os
import re
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from types import FrameType

_LIBRARIES = (f"{sysconfig.get_path('stdlib')}/", f"{Path(__file__).parents[1]}/", "<frozen ")
_INSTALLED = re.compile(r"(?:^|/)(?:site|dist)-packages/")


def is_library(filename: str) -> bool:
    return filename.startswith(_LIBRARIES) or _INSTALLED.search(filename) is not None


def is_in_packages(filename: str, packages: Iterable[str]) -> bool:
    """Return whether the file is in one of the installed packages, named as they are imported."""
    path = _INSTALLED.split(filename)[-1].removeprefix(_LIBRARIES[0])
    dotted = path.removesuffix(".py").replace("/", ".") + "."
    return any(dotted.startswith(f"{package}.") for package in packages)


def ownership(filename: str, folder: str) -> int:
    """Return 2 if the file is the program's own, 1 if it may be, and 0 if not.

    The program is in `folder`.

    Libraries generate code, under a name in brackets or into a temporary or cache folder. But
    `python -c` and notebooks run the program's own code that way too.
    """
    if filename.startswith("<"):
        return filename in ("<string>", "<stdin>") or filename.startswith("<ipython-input")
    if is_library(filename):
        return 0
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for place in map(os.path.normpath, (cache, os.environ.get("TMPDIR") or "/tmp")):
        below, slash, _ = filename.removeprefix(f"{place}/").partition("/")
        if below and slash and filename.startswith(f"{place}/"):
            return 1 + f"{folder}/".startswith(f"{place}/{below}/")
    return 2


def is_own(frame: FrameType) -> bool:
    filename = frame.f_code.co_filename
    # Libraries generate code under names in brackets, as pyopencl does for each kernel.
    is_generated = filename.startswith("<") and frame.f_globals.get("__name__") != "__main__"
    return not is_generated and not is_library(filename)


def own_line() -> tuple[str, int] | None:
    """Return the calling thread's innermost line that is the program's own."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and not is_own(frame):
        frame = frame.f_back
    return frame and (frame.f_code.co_filename, frame.f_lineno)


def as_location(line: tuple[str, int] | None) -> str | None:
    return line and f"{line[0].removeprefix(os.getcwd() + os.sep)}:{line[1]}"
