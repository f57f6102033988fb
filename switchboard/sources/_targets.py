"""From the objects that programs have to views of their memory, attaching what those need."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from .._arguments import kind_of
from .._board import default
from .._core.errors import ArgumentTypeError, ArgumentValueError
from ._elements import Elements, in_a_row
from ._interface import ADDRESSES
from ._runtimes import device_region
from ._views import AddressView, DeviceView, GoneError, View

OPERATORS = "torch.op"  # the domain of the operations that run on the host


def attach_operators() -> None:
    """If the program has any: they can write to any of the host's memory."""
    if "torch" in sys.modules:
        default().attach("torch")


def operands(call: Any) -> list[Elements]:
    """Of the data of an event in `OPERATORS`."""
    from .torch._tensors import operands

    return operands(call)


def may_write(call: Any) -> bool:
    return bool(getattr(getattr(call.op, "_schema", None), "is_mutable", True))


def view_of_address(address: int, length: int, dtype: np.dtype[Any]) -> View:
    if not 0 < address < address + length < 1 << 63:
        raise ArgumentValueError(f"{length} bytes at {address:#x} are not in the address space")
    elements = whole_items(ADDRESSES, address, length, dtype)
    if (region := device_region(address, length)) is None:
        return AddressView(elements, dtype, None)
    reach = range(region.memory.handle, address + length)
    return DeviceView(region, elements, dtype, None, reach=reach)


def whole_items(space: int, start: int, size: int, dtype: np.dtype[Any]) -> Elements:
    if dtype.hasobject or not dtype.itemsize or size % dtype.itemsize:
        raise ArgumentValueError(f"{size} bytes are no whole number of plain {dtype} values")
    return in_a_row(space, start, size, dtype.itemsize)


def view_of(target: Any, dtype: np.dtype[Any] | None) -> View:
    """`dtype` is for a target that has none."""
    torch, opencl = sys.modules.get("torch"), sys.modules.get("pyopencl")
    is_tensor = torch is not None and isinstance(target, torch.Tensor)
    if dtype is not None and hasattr(target, "dtype"):
        raise ArgumentValueError(f"dtype is for untyped memory, and the target is {target.dtype}")
    if is_tensor:
        from .torch._tensors import view_of_tensor

        return view_of_tensor(target)
    if opencl is not None and not isinstance(target, np.ndarray):
        from .opencl._arrays import view_of_object

        if view := view_of_object(target, dtype or np.dtype(np.uint8)):
            return view
    return _view_of_array(target if isinstance(target, np.ndarray) else _as_array(target, dtype))


def _as_array(target: Any, dtype: np.dtype[Any] | None) -> np.ndarray[Any, Any]:
    """The export stops its owner from resizing or closing."""
    try:
        exported = memoryview(target)
    except TypeError:
        raise ArgumentTypeError(
            "a target is a tensor, an array, a buffer, or an address with length=, "
            f"not {kind_of(target)}"
        ) from None
    try:
        return np.asarray(exported) if dtype is None else np.frombuffer(exported, dtype)
    except (ValueError, BufferError, NotImplementedError) as error:
        raise ArgumentValueError(
            f"the {kind_of(target)} cannot be read as an array: {error}"
        ) from None


def _view_of_array(array: np.ndarray[Any, Any]) -> View:
    if array.dtype.hasobject:
        raise ArgumentTypeError(f"an array of {array.dtype} holds references, not values")
    owner = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    first = owner.ctypes.data, owner.nbytes

    def verify() -> bool:
        if (owner.ctypes.data, owner.nbytes) != first:  # resize(refcheck=False)
            raise GoneError("resized")
        return True

    elements = Elements(ADDRESSES, array.ctypes.data, array.shape, array.strides, array.itemsize)
    return View(elements, array.dtype, array, verify=verify)
