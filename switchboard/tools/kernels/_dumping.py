"""The tool that dumps launches."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from ..._base.arguments import as_integer
from ..._base.errors import ArgumentValueError
from ...sources.device import Code, Launch, MissingPartError
from .._paths import expand
from ._capturing import Capture
from ._errors import KernelToolError
from ._matching import Names, Numbers, Selection
from ._tool import KernelTool, Match
from ._types import as_types

MAX_COUNT = 100
MAX_BYTES = 8 << 30
_LAST_WAIT = 5.0  # seconds, at the end, for launches that waited for a user event
_CURE = ". Give the shapes of its arguments, and only those are read of a large allocation"


def _code_of(launch: Launch) -> tuple[Code, str]:
    """And why, if it is empty."""
    try:
        return launch.code(), ", which was loaded before the tool began"
    except MissingPartError as missing:
        return Code(), f": {missing}"


class dump(KernelTool):
    """Write a folder `launch-<index>` into `output` for each launch that matches.

    Args:
        kernel: A name or a glob that the kernel must fit, or a list of them.
        launch: The indices that the launch must be among, as in `"3,7-9,20-"`.
        nth: The same, but it counts that kernel's launches since the tool began, from 1.
        args: Types for arguments, by position or name, as in `{0: "f32[4096,4096]"}`.
        max_count, max_bytes: It stops, with a message, after that many dumps or bytes.

    Attributes:
        paths: The folders that have been written.

    >>> with dump("dumps", kernel="saxpy*", nth=1) as tool:  # doctest: +SKIP
    ...     run_program()
    """

    _name = "dump"

    def __init__(
        self,
        output: str | os.PathLike[str],
        *,
        kernel: Names = None,
        launch: Numbers = None,
        nth: Numbers = None,
        args: Mapping[int | str, str] | None = None,
        max_count: int = MAX_COUNT,
        max_bytes: int = MAX_BYTES,
    ) -> None:
        super().__init__(Selection.of(kernel, launch, nth))
        self.paths: list[Path] = []
        self._output = Path(output).absolute()
        self._types = as_types(args)
        self._limits = self._count_left, self._bytes_left = max_count, max_bytes
        if min(as_integer(limit, "a limit must be an int") for limit in self._limits) < 1:
            raise ArgumentValueError("the limits of count and bytes must be 1 or more")
        existing = next(path for path in (self._output, *self._output.parents) if path.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise ArgumentValueError(
                f"cannot dump into {existing}: it is no folder open to writing"
            )
        self._awaited: list[Capture] = []

    def _folder_of(self, match: Match) -> Path:
        return Path(expand(self._output, os.getpid()), f"launch-{match.index}")

    def _begin(self, match: Match) -> Callable[[], None] | None:
        launch = match.launch
        with self._lock:
            self._write_what_has_ended(0)
            if launch.obstacle:
                self._skip(match, launch.obstacle)
                return None
            if os.path.lexists(folder := self._folder_of(match)):
                self._matcher.set_enabled(False)
                raise KernelToolError(f"{folder} exists, and is never overwritten")
            if not self._has_room(match, 0):
                return None
            known = self._known_of(match)
            if launch.symbol not in known:
                known[launch.symbol] = *_code_of(launch), launch.parameters()
            code, why_not, parameters = known[launch.symbol]
            capture = Capture(match, code, parameters, self._types)
            if not self._has_room(match, capture.size, _CURE * capture.has_pool):
                return None
            self._count_left -= 1
            self._bytes_left -= capture.size
        for remark in capture.remarks:
            self._warn(f"{match}: {remark}")
        if not code.binary and not code.source:
            self._warn(f"{match} is dumped without its code{why_not}")
        capture.read_before()
        return partial(self._end, capture)

    def _has_room(self, match: Match, size: int, cure: str = "") -> bool:
        if self._count_left and size <= self._bytes_left:
            return True
        self._matcher.set_enabled(False)
        count, most = self._limits
        limit = f"{most} bytes: it needs {size}{cure}" if self._count_left else f"{count} dumps"
        self._note(warning=f"dumping stops at {match}, at the limit of {limit}")
        return False

    def _end(self, capture: Capture) -> None:
        capture.read_after()
        capture.wait(None)
        with self._lock:
            self._awaited.append(capture)
            self._write_what_has_ended(0)

    def _write_what_has_ended(self, seconds: float) -> None:
        for capture in list(self._awaited):
            if capture.wait(seconds):
                self._awaited.remove(capture)
                self._attempt(capture.match, partial(self._write, capture))
            else:
                seconds = 0

    def _write(self, capture: Capture) -> None:
        capture.write(folder := self._folder_of(capture.match))
        self.paths.append(folder)
        self._note(done=f"dumped {capture.match} to {folder}")

    def _finish(self) -> None:
        with self._lock:
            self._write_what_has_ended(_LAST_WAIT)
            for capture in self._awaited:
                self._skip(capture.match, "it had not run when the tool ended")
            self._awaited.clear()
