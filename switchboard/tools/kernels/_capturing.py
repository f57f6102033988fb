"""From one launch to a dump's folder."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from secrets import token_hex
from typing import Any

import attrs
import numpy as np

from ...sources.device import Argument, Bytes, Code, Memory, Parameter, Region
from . import _manifest
from ._errors import KernelToolError
from ._manifest import ArgumentEntry, Manifest, MemoryEntry, PointerEntry, as_value, memory_file
from ._tool import Match
from ._types import Type

_KEPT_WHOLE = 64 << 20  # bytes of an allocation. A larger one is probably a pool of many arrays.
_ALIGNMENT = 256  # that of an allocation in a replay


def _is_pool(memory: Memory) -> bool:
    return memory.addressed and memory.size > _KEPT_WHOLE


def _bounded(argument: Argument, type: Type | None) -> Argument | None:
    """With its pointer reaching only as far as its shape, if that is into a large allocation."""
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
    """All of an allocation that has addresses, unless the arguments into it are among `bounded`.

    Of a buffer, what its sub-buffers span.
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


class Capture:
    """Made at a launch's enter. `remarks` are about types that could not be used."""

    def __init__(
        self, match: Match, code: Code, parameters: Sequence[Parameter], types: Mapping[str, Type]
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
            f"argument {at} is {each.declared or 'an image, a sampler, a pipe or unknown memory'}, "
            + "and it is or holds a sampler, a queue or an address in the host's memory, "
            * (parameter.kind == "value")
            + "which a dump cannot hold"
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
        """Whole, or not at all."""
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
        self, at: int, argument: Argument, parameter: Parameter, types: dict[str, Type]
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
        choices = (each for each in (given, Type.of_c(parameter.type)) if each)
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
        """As the first argument that is all of it has it; or as bytes."""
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
