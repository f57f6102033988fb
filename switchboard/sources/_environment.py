"""What the sources that hook a runtime through a library of ours have in common."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import ModuleType


def mapped_libraries() -> list[Path]:
    lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
    paths = dict.fromkeys(line.split(maxsplit=5)[-1] for line in lines if ".so" in line)
    return [Path(path) for path in paths]


def shim_beside(module: ModuleType, name: str) -> Path:
    return Path(str(module.__file__)).with_name(f"{name}{EXTENSION_SUFFIXES[0]}")


def address_in(library: Path, symbol: str) -> int:
    return ctypes.addressof(ctypes.c_char.in_dll(ctypes.CDLL(str(library)), symbol))


@contextmanager
def setting(variable: str, value: str) -> Iterator[None]:
    """Set a variable for good, unless the block fails."""
    before = os.environ.get(variable)
    os.environ[variable] = value
    try:
        yield
    except BaseException:
        if before is None:
            del os.environ[variable]
        else:
            os.environ[variable] = before
        raise
