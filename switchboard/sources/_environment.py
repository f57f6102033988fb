"""Sources that hook a runtime through a library of ours name it in the environment."""

from __future__ import annotations

import os


def address_in(library: str, symbol: str) -> int:
    import ctypes

    return ctypes.addressof(ctypes.c_char.in_dll(ctypes.CDLL(library), symbol))


def offer(variable: str, library: str) -> None:
    """Name our library to a runtime that loads only one, unless another tool's is named."""
    if not os.environ.get(variable):
        os.environ[variable] = library


class setting:
    """This context manager sets a variable for good, unless its block fails."""

    def __init__(self, variable: str, value: str) -> None:
        self._variable, self._value, self._before = variable, value, os.environ.get(variable)

    def __enter__(self) -> None:
        os.environ[self._variable] = self._value

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if error is not None and self._before is None:
            del os.environ[self._variable]
        elif error is not None and self._before is not None:
            os.environ[self._variable] = self._before
