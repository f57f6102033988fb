"""This module reads a dump into NumPy arrays."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from switchboard import ArgumentValueError, UnknownNameError

from ...sources.device import Bytes
from . import _manifest
from ._errors import DumpError
from ._manifest import ArgumentEntry, Manifest, as_value, memory_file
from ._types import as_types


@attrs.frozen(eq=False)
class DumpedArgument:
    """This is one argument of a dumped launch. One that has no type is given as bytes.

    Attributes:
        name: Its name, or None if the runtime does not tell.
        kind: "value", "buffer", "local" or "opaque".
        value: A scalar's value.
        before, after: A buffer's contents, before and after the launch.
        offset: Where a buffer begins in the program's allocation, in bytes.
    """

    name: str | None
    kind: str
    value: Any = None
    before: NDArray[Any] | None = None
    after: NDArray[Any] | None = None
    offset: int = 0


@attrs.frozen(eq=False)
class Dump:
    """`load` returns this for a dumped launch. `dump[0]` and `dump["x"]` are its arguments.

    Attributes:
        kernel: The kernel's name.
        index: The launch's number in its process.
        grid, block: Its sizes, in blocks and in work-items to a block.
        arguments: A `DumpedArgument` for each. Those that shared memory still do.
    """

    kernel: str
    index: int
    grid: tuple[int, ...]
    block: tuple[int, ...]
    arguments: tuple[DumpedArgument, ...]

    def __getitem__(self, key: int | str) -> DumpedArgument:
        if isinstance(key, str):
            return self.arguments[_position(self.kernel, self.arguments, key)]
        return self.arguments[key]


@attrs.frozen(eq=False)
class StoredDump:
    manifest: Manifest
    before: list[Bytes]
    after: list[Bytes]


def _position(kernel: str, arguments: Sequence[ArgumentEntry | DumpedArgument], key: str) -> int:
    names = [each.name or str(at) for at, each in enumerate(arguments)]
    for at, name in enumerate(names):
        if key in (name, str(at)):
            return at
    raise UnknownNameError(f"{kernel} has no argument {key!r}; it has: {', '.join(names)}")


def _memory(path: Path, size: int) -> Bytes:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except (OSError, ValueError, SyntaxError, OverflowError, TokenError) as error:
        raise DumpError(f"{path} cannot be read: {error}") from None
    if array.nbytes != size:
        raise DumpError(f"{path} has {array.nbytes} bytes of data, and the manifest says {size}")
    native = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    return native.reshape(-1).view(np.uint8)


def _retyped(manifest: Manifest, given: Mapping[int | str, str] | None) -> Manifest:
    arguments = list(manifest.arguments)
    for key, type in as_types(given).items():
        entry = arguments[at := _position(manifest.kernel, arguments, key)]
        value = as_value(entry.content, None if entry.pointers else type)
        try:
            arguments[at] = attrs.evolve(entry, type=str(type), **value)
        except ValueError as error:
            raise ArgumentValueError(f"argument {key}: {error}") from None
    return attrs.evolve(manifest, arguments=arguments)


def _argument(entry: ArgumentEntry, stored: StoredDump) -> DumpedArgument:
    if entry.kind == "buffer" and entry.pointers:
        place = entry.pointers[0]
        old, new = (
            entry.parsed.view(memories[place.memory][place.offset :][: place.size])
            for memories in (stored.before, stored.after)
        )
        start = stored.manifest.memories[place.memory].start
        return DumpedArgument(entry.name, entry.kind, None, old, new, start + place.offset)
    if entry.kind != "value":
        return DumpedArgument(entry.name, entry.kind, entry.size if entry.kind == "local" else None)
    if entry.type is None:
        return DumpedArgument(entry.name, entry.kind, entry.content)
    values = entry.parsed.view(np.frombuffer(entry.content, np.uint8))
    return DumpedArgument(entry.name, entry.kind, values[0] if values.shape == (1,) else values)


def read(folder: Path, args: Mapping[int | str, str] | None) -> StoredDump:
    manifest = _retyped(_manifest.read(folder), args)
    before, after = (
        [
            _memory(folder / memory_file(at, site), each.size)
            for at, each in enumerate(manifest.memories)
        ]
        for site in ("before", "after")
    )
    return StoredDump(manifest, before, after)


def load(path: str | os.PathLike[str], *, args: Mapping[int | str, str] | None = None) -> Dump:
    """Open the dump in the folder `path`. Its arrays are read-only, and mapped from the files.

    `args` gives or overrides types, by position or name, as in `{0: "f32[4096,4096]"}`.
    """
    stored = read(Path(path), args)
    manifest = stored.manifest
    arguments = tuple(_argument(each, stored) for each in manifest.arguments)
    return Dump(
        manifest.kernel, manifest.index, tuple(manifest.grid), tuple(manifest.block), arguments
    )
