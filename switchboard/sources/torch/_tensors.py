"""This module describes tensors as the watcher's targets, and as an operator's operands."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from switchboard import ArgumentTypeError, ArgumentValueError
from switchboard.sources.device import ADDRESSES, Array, Extent, GoneError

from ..._native.sources.libtorch.entry import Aside
from ._abi import bind

_BY_ROWS, _BY_COLUMNS = ("crow_indices", "col_indices"), ("ccol_indices", "row_indices")
_SPARSE_PARTS = {
    torch.sparse_coo: ("_values", "_indices"),
    torch.sparse_csr: ("values", *_BY_ROWS),
    torch.sparse_bsr: ("values", *_BY_ROWS),
    torch.sparse_csc: ("values", *_BY_COLUMNS),
    torch.sparse_bsc: ("values", *_BY_COLUMNS),
}
_ORDINARY = torch.Tensor, torch.nn.Parameter


def unobserved() -> Aside:
    """Return a block for our own operators, which nothing of the program's may see."""
    bind(torch)
    return Aside(True)


def tensors_among(values: Iterable[Any]) -> list[Any]:
    found = []
    for value in values:
        if isinstance(value, torch.Tensor):
            found.append(value)
        elif isinstance(value, list | tuple):
            found += tensors_among(value)
        elif isinstance(value, dict):
            found += tensors_among(value.values())
    return found


def _plain_tensors(tensor: Any) -> Iterator[Any]:
    """A wrapper, such as a sharded tensor, stands for the tensors that it has on this rank."""
    if hasattr(tensor, "__tensor_flatten__"):
        inner = [getattr(tensor, name) for name in tensor.__tensor_flatten__()[0]]
        for each in tensors_among(inner):
            yield from _plain_tensors(each)
    else:
        yield tensor


def dense_parts(tensor: Any) -> list[Any]:
    """Return the dense tensors whose memory it consists of. Most are their own only part."""
    if type(tensor) in _ORDINARY and tensor.layout is torch.strided and not tensor.is_nested:
        return [tensor] if _has_address(tensor) and not tensor.is_meta else []
    with unobserved():
        if hasattr(tensor, "__tensor_flatten__"):
            parts = list(_plain_tensors(tensor))
        elif tensor.layout in _SPARSE_PARTS:
            parts = [getattr(tensor, name)() for name in _SPARSE_PARTS[tensor.layout]]
        elif tensor.is_nested:
            parts = [tensor.values()]
        elif _has_memory(tensor) and _has_address(tensor):
            return [tensor]
        else:  # a wrapper that does not say what it wraps
            parts = [each for each in tensors_among([vars(tensor)]) if type(each) in _ORDINARY]
            parts = [each for each in parts if _has_memory(each)]
        return [dense for part in parts for dense in dense_parts(part)]


def _has_address(tensor: Any) -> bool:
    try:
        return bool(tensor.data_ptr())
    except RuntimeError:
        return False


def ranges_of(tensors: Iterable[Any]) -> list[tuple[int, int]]:
    """Return the addresses from each part's first byte to just past its last."""
    found = []
    with torch._C.DisableTorchFunction():
        for tensor in tensors:
            for part in dense_parts(tensor):
                start = part.data_ptr()
                size = part.nbytes if part.is_contiguous() else _reach(part) * part.element_size()
                found.append((start, start + size))
    return found


def _reach(tensor: Any) -> int:
    """Return the number of elements from the first to the last, gaps included."""
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    return int(1 + sum((size - 1) * stride for size, stride in steps))


def _has_memory(tensor: Any) -> bool:
    return (
        tensor.layout == torch.strided
        and not tensor.is_nested
        and torch._C._has_storage(tensor)
        and tensor.untyped_storage().device.type != "meta"
    )


def _as_array(tensor: Any, storage: Extent, **more: Any) -> Array:
    size = tensor.element_size()
    return Array(
        storage=storage,
        offset=tensor.data_ptr() - storage.start,
        shape=tuple(tensor.shape),
        strides=tuple(stride * size for stride in tensor.stride()),
        itemsize=size,
        **more,
    )


def arrays_among(values: Iterable[Any]) -> list[Array]:
    """Each array's storage is only its own reach: the real one would get a Python object."""
    with unobserved():
        return [
            _as_array(part, Extent(ADDRESSES, part.data_ptr(), _reach(part) * part.element_size()))
            for each in tensors_among(values)
            for part in dense_parts(each)
        ]


def _as_floats(dtype: Any, raw: NDArray[Any]) -> NDArray[Any]:
    with unobserved():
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
    storage = tensor.untyped_storage()
    if (
        not tensor.numel()
        or (tensor.storage_offset() + _reach(tensor)) * tensor.element_size() > storage.nbytes()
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
        Extent(ADDRESSES, storage.data_ptr(), storage.nbytes()),
        dtype=np.dtype(name) if is_native else name,
        decode=decode,
        runtime="cuda" if on_gpu else None,
        kept=(target, storage),
        verify=verify,
    )
