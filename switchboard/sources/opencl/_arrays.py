"""pyopencl's buffers and arrays as views. The program has imported it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from ..._core.errors import ArgumentTypeError, ArgumentValueError, SourceError
from .._elements import Elements
from .._interface import Region
from .._runtimes import attach
from .._targets import whole_items
from .._views import DeviceView, View
from ._memory import region_of


def view_of_object(target: Any, dtype: np.dtype[Any]) -> View | None:
    """None if it is not pyopencl's."""
    if not isinstance(target, Array | cl.MemoryObjectHolder | cl.SVMPointer):
        return None
    if isinstance(target, Array) and not target.size:
        raise ArgumentValueError("the target is empty")
    attach("opencl")
    whole, kept = _storage(target.base_data if isinstance(target, Array) else target)
    space, start = whole.extent.space, whole.extent.start
    if isinstance(target, Array):
        dtype = target.dtype
        layout = tuple(map(int, target.shape)), tuple(map(int, target.strides)), dtype.itemsize
        elements = Elements(space, start + target.offset, *layout)
    else:
        elements = whole_items(space, start, whole.size, dtype)
    region = Region(whole.memory, whole.offset + elements.start - start, elements.size)
    return DeviceView(region, elements, dtype, kept, reach=range(start, start + whole.size))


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
