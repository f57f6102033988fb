"""The watcher can watch any array with the CUDA Array Interface, such as CuPy's and JAX's."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from switchboard import ArgumentTypeError, ArgumentValueError
from switchboard.sources.device import ADDRESSES, Array, Extent, GoneError


def _is_of(target: object, module: str, name: str) -> bool:
    return isinstance(target, getattr(sys.modules.get(module), name, ()))


def _interface_of_jax(target: Any) -> dict[str, Any] | None:
    if target.is_deleted():
        raise ArgumentValueError("the target has been deleted, or donated to a computation")
    devices = target.devices()
    if all(device.platform != "gpu" for device in devices):
        return None
    if len(devices) > 1:
        raise ArgumentTypeError(
            f"the array is on {len(devices)} devices: watch the data of its addressable_shards"
        )
    found: dict[str, Any] | None = getattr(target, "__cuda_array_interface__", None)
    return found or {  # JAX has none for the types that NumPy lacks
        "data": (target.unsafe_buffer_pointer(), True),
        "shape": target.shape,
        "typestr": f"V{target.dtype.itemsize}",
    }


def _type_of(target: Any, stated: np.dtype[Any]) -> dict[str, Any]:
    """The interface gives a type such as bfloat16 only as so many bytes."""
    own = getattr(target, "dtype", stated)
    if stated.kind != "V" or own.name.startswith("void"):
        return {"dtype": stated}
    return {"dtype": own.name, "decode": lambda raw: raw.view(own).astype(np.float32)}


def array_of(target: Any) -> Array | None:
    """Return None if it is not on a GPU, or is a tensor, which the source `torch` knows better."""
    if _is_of(target, "torch", "Tensor"):
        return None
    is_jax = _is_of(target, "jax", "Array")
    found = (
        _interface_of_jax(target) if is_jax else getattr(target, "__cuda_array_interface__", None)
    )
    if found is None:
        return None
    shape, stated = tuple(found["shape"]), np.dtype(found["typestr"])
    if not all(shape):
        raise ArgumentValueError("the target is empty")
    if found.get("mask") is not None:
        raise ArgumentValueError("the target has a mask: watch its data and its mask one by one")
    in_a_row = [stated.itemsize * math.prod(shape[at + 1 :]) for at in range(len(shape))]
    strides = tuple(found.get("strides") or in_a_row)
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    before = -sum(reach for reach in reaches if reach < 0)

    def verify() -> bool:
        if is_jax and target.is_deleted():  # its pool is still allocated
            raise GoneError("freed")
        return True

    return Array(
        storage=Extent(
            ADDRESSES, found["data"][0] - before, sum(map(abs, reaches)) + stated.itemsize
        ),
        offset=before,
        shape=shape,
        strides=strides,
        itemsize=stated.itemsize,
        runtime="cuda",
        kept=target,
        verify=verify,
        **_type_of(target, stated),
    )
