"""The output folder gets a line of the index for each check, and perhaps a file of the content."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from switchboard import SwitchboardError

from .._paths import expand
from ._changes import log_problem

FORMAT = 1


class OutputError(SwitchboardError, OSError):
    """The output folder exists already, or cannot be written."""


def checksum(array: NDArray[Any]) -> str:
    return hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data).hexdigest()


def make_folder(template: str | os.PathLike[str]) -> Path:
    folder = Path(expand(template, os.getpid()))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot write to {folder}: {error.strerror}") from None
    return folder


def _write_new(path: Path, write: Callable[[BinaryIO], object]) -> None:
    """Write a new file. This overwrites nothing, and leaves no half of a file."""
    with path.open("xb") as file:
        try:
            write(file)
            file.flush()
        except BaseException:
            with suppress(OSError):
                path.unlink()
            raise


def save_new(folder: Path, stem: str, suffix: str, write: Callable[[BinaryIO], object]) -> Path:
    """Write a file under the first number that is free, and return its path."""
    paths = (folder / f"{stem}-{number}{suffix}" for number in count())
    path = next(each for each in paths if not os.path.lexists(each))
    _write_new(path, write)
    return path


class Dumps:
    def __init__(self, template: str | os.PathLike[str], content: bool) -> None:
        self._folder = make_folder(template)
        self._content = content
        self._count = 0
        self._has_failed = False
        try:
            self._index.touch(exist_ok=False)
        except FileExistsError as error:
            raise OutputError(
                f"{error.filename} exists, and is never overwritten: choose another output, "
                "with {rank} or {pid} in it for several processes"
            ) from None
        except OSError as error:
            raise OutputError(f"cannot write to {self._folder}: {error.strerror}") from None

    @property
    def _index(self) -> Path:
        return self._folder / "index.jsonl"

    def write(self, facts: dict[str, Any], array: NDArray[Any]) -> None:
        """Write one dump. A failure ends the dumps, not the program."""
        if self._has_failed:
            return
        name = f"{self._count:06}.npy" if self._content else None
        line = json.dumps({"format": FORMAT, "dump": self._count, **facts, "file": name})
        self._count += 1
        try:
            if name is not None:
                _write_new(self._folder / name, lambda file: np.save(file, array))
            with self._index.open("a") as index:
                index.write(line + "\n")
        except OSError as error:
            self._has_failed = True
            log_problem(facts["name"], f"dumps have stopped, and checks go on: {error}")
