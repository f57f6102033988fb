"""Tensors as the watcher's targets, and as an operator's operands."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves

from switchboard import ArgumentTypeError, ArgumentValueError
from switchboard.sources.device import ADDRESSES, Array, Extent, GoneError


def _plain_tensors(value: Any) -> Iterator[Any]:
    """A wrapper, such as a sharded tensor, stands for the tensors that it has on this rank."""
    if isinstance(value, torch.Tensor) and hasattr(value, "__tensor_flatten__"):
        for name in value.__tensor_flatten__()[0]:
            yield from _plain_tensors(getattr(value, name))
    elif isinstance(value, torch.Tensor):
        yield value


def _has_memory(tensor: Any) -> bool:
    return (
        tensor.layout == torch.strided
        and not tensor.is_nested
        and torch._C._has_storage(tensor)
        and tensor.untyped_storage().device.type != "meta"
    )


def _as_array(tensor: Any, **more: Any) -> Array:
    storage, size = tensor.untyped_storage(), tensor.element_size()
    return Array(
        storage=Extent(ADDRESSES, storage.data_ptr(), storage.nbytes()),
        offset=tensor.storage_offset() * size,
        shape=tuple(tensor.shape),
        strides=tuple(stride * size for stride in tensor.stride()),
        itemsize=size,
        **more,
    )


def arrays_among(values: Any) -> list[Array]:
    found = []
    for leaf in tree_leaves(values):
        for tensor in filter(_has_memory, _plain_tensors(leaf)):
            with suppress(RuntimeError):  # a subclass that only pretends to have memory
                found.append(_as_array(tensor))
    return found


def _as_floats(dtype: Any, raw: NDArray[Any]) -> NDArray[Any]:
    with _disable_current_modes():
        wide = torch.complex64 if dtype.is_complex else torch.float32
        values: NDArray[Any] = torch.from_numpy(raw.copy()).view(dtype).to(wide).numpy()
        return values


def array_of(target: Any) -> Array | None:
    if not isinstance(target, torch.Tensor):
        return None
    parts = list(_plain_tensors(target))
    if len(parts) != 1:
        raise ArgumentTypeError(f"a {type(target).__name__} has {len(parts)} tensors: watch those")
    (tensor,) = parts
    if not _has_memory(tensor) or tensor.device.type not in ("cpu", "cuda"):
        raise ArgumentTypeError(
            f"only dense tensors with memory on the CPU or under CUDA can be watched, "
            f"and this is {tensor.layout} on {tensor.device}"
        )
    storage, steps = tensor.untyped_storage(), zip(tensor.shape, tensor.stride(), strict=True)
    last = tensor.storage_offset() + sum((size - 1) * stride for size, stride in steps)
    if (
        not tensor.numel()
        or (last + 1) * tensor.element_size() > storage.nbytes()
        or not storage.data_ptr()
    ):
        raise ArgumentValueError("the target is empty, or its storage has been freed")

    def state() -> tuple[int, ...]:
        return storage.data_ptr(), storage.nbytes(), tensor.data_ptr(), tensor.numel()

    first, on_gpu = state(), tensor.is_cuda

    def verify() -> bool:
        if state() != first:
            raise GoneError("resized")
        return not (on_gpu and torch.cuda.is_current_stream_capturing())

    name = str(tensor.dtype).removeprefix("torch.")
    # Some libraries teach NumPy more names, but its files cannot hold those types.
    is_native = name in np.sctypeDict and np.dtype(name).isbuiltin == 1
    has_floats = tensor.dtype.is_floating_point or tensor.dtype.is_complex
    decode = partial(_as_floats, tensor.dtype) if has_floats and not is_native else None
    return _as_array(
        tensor,
        dtype=np.dtype(name) if is_native else name,
        decode=decode,
        runtime="cuda" if on_gpu else None,
        kept=(target, storage),
        verify=verify,
    )
