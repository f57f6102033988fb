"""This module lets the watcher take pyopencl's buffers and arrays. The program has imported it."""

from __future__ import annotations

from typing import Any

import attrs
import pyopencl as cl
import pyopencl.array

from switchboard import ArgumentTypeError, ArgumentValueError, SourceError, default
from switchboard.sources.device import Array, Region

from ._memory import region_of


def array_of(target: Any) -> Array | None:
    """Return where the target lies, or None if it is not pyopencl's."""
    is_typed = isinstance(target, pyopencl.array.Array)
    if not is_typed and not isinstance(target, cl.MemoryObjectHolder | cl.SVMPointer):
        return None
    if is_typed and not target.size:
        raise ArgumentValueError("the target is empty")
    default().attach("opencl")
    whole, kept = _storage(target.base_data if is_typed else target)
    untyped = Array(storage=whole.extent, runtime="opencl", region=whole, kept=kept)
    if not is_typed:
        return untyped
    return attrs.evolve(
        untyped,
        offset=target.offset,
        shape=tuple(map(int, target.shape)),
        strides=tuple(map(int, target.strides)),
        itemsize=target.dtype.itemsize,
        dtype=target.dtype,
    )


def _storage(storage: Any) -> tuple[Region, object]:
    if isinstance(storage, cl.Image | cl.Pipe):
        raise ArgumentTypeError("an image or a pipe has no bytes to watch: give a buffer")
    is_shared = isinstance(storage, cl.SVMPointer)
    region = region_of(storage.svm_ptr if is_shared else storage.int_ptr)
    if region is None:
        raise SourceError("the buffer has been released, or was made before opencl was attached")
    if is_shared:
        return Region(region.memory, region.offset, storage.size), storage
    # A reference of our own outlasts release(). A pool's buffer must not go back to the pool.
    return region, (storage, cl.Buffer.from_int_ptr(storage.int_ptr))
