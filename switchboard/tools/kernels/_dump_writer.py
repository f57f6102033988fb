"""The tool `dump` captures each matching launch, and writes it to a folder."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import Any

import attrs
import numpy as np

from ..._base.arguments import as_integer
from ..._base.errors import ArgumentValueError
from ...sources.device import (
    Argument,
    Bytes,
    Code,
    Launch,
    Memory,
    MissingPartError,
    Parameter,
    Region,
)
from .._paths import expand
from . import _manifest
from ._errors import KernelToolError
from ._manifest import ArgumentEntry, Manifest, MemoryEntry, PointerEntry, as_value, memory_file
from ._selection import Names, Numbers, Selection
from ._tool import KernelTool, Match
from ._types import ArgumentType, as_types

_KEPT_WHOLE = 64 << 20  # bytes of an allocation. A larger one is probably a pool of many arrays.
_ALIGNMENT = 256  # that of an allocation in a replay


def _is_pool(memory: Memory) -> bool:
    return memory.addressed and memory.size > _KEPT_WHOLE


def _bounded(argument: Argument, type: ArgumentType | None) -> Argument | None:
    """Return the argument cut to its shape if it points into a pool, and otherwise None."""
    if argument.kind != "buffer" or not argument.pointers or type is None or type.shape is None:
        return None
    region = argument.pointers[0]
    if not _is_pool(region.memory):
        return None
    size = min(type.size_within(region.size), region.size)
    return attrs.evolve(argument, pointers={0: Region(region.memory, region.offset, size)})


def _regions_behind(
    arguments: Sequence[Argument], bounded: Collection[int]
) -> dict[Memory, Region]:
    """Return the region to dump of each memory that the arguments point into.

    That is all of an allocation that has addresses, unless the arguments into it are among
    `bounded`. Of a buffer, it is what its sub-buffers span.
    """
    spans: dict[Memory, tuple[int, int]] = {}
    for at, argument in enumerate(arguments):
        for region in argument.pointers.values():
            start, end = region.offset, region.offset + region.size
            if region.memory.addressed:
                start = start - start % _ALIGNMENT if at in bounded else 0
            earlier = spans.get(region.memory, (start, end))
            spans[region.memory] = min(start, earlier[0]), max(end, earlier[1])
    return {memory: Region(memory, start, end - start) for memory, (start, end) in spans.items()}


def _obstacle(at: int, entry: ArgumentEntry, parameter: Parameter) -> str:
    what = entry.declared or "an image, a sampler, a pipe or unknown memory"
    if parameter.kind == "value":
        what += ", and it is or holds a sampler, a queue or an address in the host's memory"
    return f"argument {at} is {what}, which a dump cannot hold"


class Capture:
    """A capture begins at a launch's enter. `remarks` are about types that could not be used."""

    def __init__(
        self,
        match: Match,
        code: Code,
        parameters: Sequence[Parameter],
        types: Mapping[str, ArgumentType],
    ) -> None:
        launch = self._launch = match.launch
        self.match, self._code = match, code
        self.remarks: list[str] = []
        arguments, bounded = launch.arguments(parameters), []
        for at, (argument, parameter) in enumerate(zip(arguments, parameters, strict=False)):
            if short := _bounded(argument, types.get(str(at)) or types.get(parameter.name or "")):
                arguments[at] = short
                bounded.append(at)
        self._regions = _regions_behind(arguments, bounded)
        self.size = 2 * sum(region.size for region in self._regions.values())
        self.size += len(code.binary or b"") + len(code.source or b"")
        unused = dict(types)
        self._arguments = [
            self._entry(at, argument, parameter, unused)
            for at, (argument, parameter) in enumerate(zip(arguments, parameters, strict=False))
        ]
        self.remarks += [f"it has no argument {key}" for key in unused]
        self._obstacles = [
            _obstacle(at, each, parameter)
            for at, (each, parameter) in enumerate(zip(self._arguments, parameters, strict=False))
            if each.kind == "opaque"
        ]
        self._device, self._geometry = launch.device(), launch.geometry()

    @property
    def has_pool(self) -> bool:
        return any(map(_is_pool, self._regions))

    def read_before(self) -> None:
        self._before = self._launch.read_before(list(self._regions.values()))

    def read_after(self) -> None:
        self._after = self._launch.read_after(list(self._regions.values()))

    def wait(self, seconds: float | None) -> bool:
        return self._after.wait(seconds) and self._before.wait(seconds)

    def write(self, folder: Path) -> None:
        """Write the dump's folder, whole or not at all."""
        if problem := self._before.problem or self._after.problem:
            raise KernelToolError(f"its buffers cannot be read: {problem}")
        partial = folder.with_name(f".{folder.name}.{token_hex(4)}.partial")
        partial.mkdir(parents=True)
        try:
            for site, reading in (("before", self._before), ("after", self._after)):
                for number, content in enumerate(reading.arrays):
                    np.save(partial / memory_file(number, site), self._typed(number, content))
            code = self._code
            for name, part in ((_manifest.BINARY, code.binary), (_manifest.SOURCE, code.source)):
                if part:
                    (partial / name).write_bytes(part)
            (partial / _manifest.NAME).write_text(self._manifest().to_json())
            os.rename(partial, folder)  # fails on another process's dump, which is never empty
        finally:
            shutil.rmtree(partial, ignore_errors=True)

    def _entry(
        self, at: int, argument: Argument, parameter: Parameter, types: dict[str, ArgumentType]
    ) -> ArgumentEntry:
        order = list(self._regions)
        pointers = [
            PointerEntry(
                at=place,
                memory=order.index(region.memory),
                offset=region.offset - self._regions[region.memory].offset,
                size=region.size,
            )
            for place, region in argument.pointers.items()
        ]
        is_buffer = argument.kind == "buffer"
        room = sum(each.size for each in pointers) if is_buffer else len(argument.value)
        given = types.pop(str(at), None) or types.pop(parameter.name or "", None)
        if given and given.size_within(room) > room:
            self.remarks.append(f"{given} does not fit in the {room} bytes of argument {at}")
        choices = (each for each in (given, ArgumentType.of_c(parameter.type)) if each)
        type = next((each for each in choices if each.size_within(room) <= room), None)
        content = bytearray(argument.value)
        for each in pointers:  # a handle means nothing in another process
            content[each.at : each.at + 8] = bytes(8)
        return ArgumentEntry(
            name=parameter.name,
            kind=argument.kind,
            size=argument.size,
            declared=parameter.type,
            type=str(type) if type else None,
            pointers=pointers,
            **as_value(bytes(content), None if is_buffer or pointers else type),
        )

    def _typed(self, number: int, content: Bytes) -> Any:
        """Return a memory in the type of the first argument that is all of it, or as bytes."""
        for each in self._arguments:
            is_inside = each.kind == "buffer" and [p.memory for p in each.pointers] == [number]
            if is_inside and each.parsed.size_within(each.room) == len(content):
                return each.parsed.view(content)
        return content

    def _pointers_inside(self) -> list[str]:
        found = []
        for at, argument in enumerate(self._arguments):
            for each in argument.pointers:
                size = (
                    argument.parsed.size_within(each.size)
                    if argument.kind == "buffer"
                    else each.size
                )
                start = each.offset + -each.offset % 8
                content = self._before.arrays[each.memory][start : each.offset + size]
                word = self._launch.first_pointer(content[: len(content) & ~7].view(np.uint64))
                if word is not None:
                    found.append(
                        f"the memory of argument {at} holds a pointer, at its byte "
                        f"{start - each.offset + 8 * word}, and a replay cannot tell where it "
                        "leads. If the kernel does not reach that far, give the argument's shape "
                        "when dumping"
                    )
        return found

    def _manifest(self) -> Manifest:
        match, geometry = self.match, self._geometry
        return Manifest(
            runtime=match.runtime,
            kernel=match.kernel,
            symbol=self._launch.symbol,
            index=match.index,
            nth=match.nth,
            device=self._device,
            options=self._code.options,
            grid=list(geometry.grid),
            block=list(geometry.block),
            shared=geometry.shared,
            auto_block=geometry.auto_block,
            details=dict(geometry.details),
            memories=[
                MemoryEntry(start=each.offset, size=each.size, addressed=each.memory.addressed)
                for each in self._regions.values()
            ],
            arguments=self._arguments,
            obstacles=self._obstacles + self._pointers_inside(),
        )


MAX_COUNT = 100
MAX_BYTES = 8 << 30
_LAST_WAIT = 5.0  # seconds, at the end, for launches that waited for a user event
_SHAPE_HINT = ". Give the shapes of its arguments, and only those are read of a large allocation"


def _code_of(launch: Launch) -> tuple[Code, str]:
    """Return the launch's code, and the reason to show if there is none."""
    try:
        return launch.code(), ", which was loaded before the tool began"
    except MissingPartError as missing:
        return Code(), f": {missing}"


class dump(KernelTool):
    """Write a folder `launch-<index>` for each launch that matches, whole or not at all.

    >>> with dump("dumps", kernel="scale", nth=1) as tool:
    ...     _ = step()
    >>> print(load(tool.paths[0])["x"].after, replay(tool.paths[0]).matches)
    [3. 3. 3. 3.] True

    Args:
        output: The folder to write into, with `{rank}`, `{host}` and `{pid}` filled in. Nothing
            there is overwritten.
        kernel: A name or a glob that the kernel must fit, or a list of them.
        launch: The indices that the launch must be among, as in `"3,7-9,20-"`.
        nth: The same, but it counts that kernel's launches since the tool began, from 1.
        args: Types for arguments, by position or name, as in `{0: "f32[4096,4096]"}`.
        max_count: It stops, with a message, after that many dumps in a process.
        max_bytes: It also stops before it would pass that many bytes.

    Attributes:
        paths: The folders that have been written.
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
            raise ArgumentValueError(f"cannot dump into {existing}: it is not a writable folder")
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
            if not self._has_room(match, capture.size, _SHAPE_HINT if capture.has_pool else ""):
                return None
            self._count_left -= 1
            self._bytes_left -= capture.size
        for remark in capture.remarks:
            self._warn(f"{match}: {remark}")
        if not code.binary and not code.source:
            self._warn(f"{match} is dumped without its code{why_not}")
        capture.read_before()
        return partial(self._end, capture)

    def _has_room(self, match: Match, size: int, hint: str = "") -> bool:
        if self._count_left and size <= self._bytes_left:
            return True
        self._matcher.set_enabled(False)
        count, most = self._limits
        limit = f"{most} bytes: it needs {size}{hint}" if self._count_left else f"{count} dumps"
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
