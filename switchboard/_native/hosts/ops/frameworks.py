"""This module has what is particular to NumPy and PyTorch.

It imports neither, since a value of theirs proves that its library is loaded already.
"""

from __future__ import annotations

from numbers import Integral, Real
from operator import index
from sys import modules
from typing import TYPE_CHECKING, Any
from weakref import finalize

from .dtypes import BY_NAME, DType

if TYPE_CHECKING:
    from .tensors import Tensor


class Framework:
    """A call's new tensors and dtypes become this library's, where it can hold them."""

    def __init__(self, module: str) -> None:
        self.module = module

    def tensor(self, tensor: Tensor) -> Any:
        try:
            return modules[self.module].from_dlpack(tensor)
        except (BufferError, RuntimeError):  # another device, or an element type that it lacks
            return tensor

    def dtype(self, dtype: DType) -> Any:
        return getattr(modules[self.module], str(dtype), dtype)


class _NumPy(Framework):
    def dtype(self, dtype: DType) -> Any:
        try:
            return modules["numpy"].dtype(str(dtype)) if str(dtype) in BY_NAME else dtype
        except TypeError:
            return dtype


class _Torch(Framework):
    def tensor(self, tensor: Tensor) -> Any:
        """Convert a tensor, unless PyTorch would write read-only memory or abort on its strides."""
        strides = tensor.strides
        if tensor.readonly or min(strides, default=0) < 0:
            return tensor
        if (offset := tensor._offset_in_origin()) is None:
            return super().tensor(tensor)
        # Through DLPack a view would get a version of its own, and a pointer that is left
        # dangling when the storage is resized.
        origin, dtype = tensor._origin, self.dtype(tensor.dtype)
        if isinstance(dtype, DType):
            return super().tensor(tensor)
        if dtype is not origin.dtype:
            origin = origin.as_strided((0,), (1,), 0).view(dtype)
        view = origin.as_strided(tensor.shape, strides, offset).detach()
        finalize(view, id, tensor).atexit = False  # a view keeps its base alive
        return view

    def origin(self, base: Any) -> Any:
        """Return a private tensor with the storage and the version of a view's base, or None."""
        torch = modules["torch"]
        plain = type(base) in (torch.Tensor, torch.nn.Parameter)  # a subclass may wrap another
        return base.detach() if plain and (base.is_cpu or base.is_cuda) else None

    def version(self, tensor: Any) -> int | None:
        """Return PyTorch's count of the writes to a tensor. An inference tensor has none."""
        # Of a subclass, `is_inference` may raise: a lazy module's parameter has no data yet.
        if type(tensor) in by_type and tensor.is_inference():
            return None
        try:
            return int(tensor._version)
        except RuntimeError:
            return None

    def count_write(self, tensor: Any) -> None:
        """Raise the version, so that autograd refuses a gradient that needs the old values."""
        modules["torch"].autograd.graph.increment_version(tensor)


NUMPY, TORCH = _NumPy("numpy"), _Torch("torch")
by_type: dict[type, Framework] = {}  # their own tensor types, once seen, and no subclasses


def _type(module: str, name: str) -> Any:
    """Return a type for `isinstance`, which nothing matches if its library is not loaded."""
    return getattr(modules.get(module), name, ())


def _is_numpy_dtype(value: object) -> bool:
    if isinstance(value, type):
        return issubclass(value, _type("numpy", "generic"))
    return isinstance(value, _type("numpy", "dtype"))


def framework_of(value: object) -> Framework | None:
    """Return the framework of a tensor or a dtype, or None."""
    for framework, name in ((NUMPY, "ndarray"), (TORCH, "Tensor")):
        tensor_type = _type(framework.module, name)
        if isinstance(value, tensor_type):
            by_type[tensor_type] = framework
            return framework
    if isinstance(value, _type("torch", "dtype")):
        return TORCH
    return NUMPY if _is_numpy_dtype(value) else None


def dtype_of(value: Any) -> DType | None:
    if isinstance(value, DType):
        return value
    if isinstance(value, _type("torch", "dtype")):
        return BY_NAME.get(str(value).removeprefix("torch."))
    if not _is_numpy_dtype(value):
        return None
    try:
        dtype = modules["numpy"].dtype(value)
    except TypeError:  # an abstract one, such as numpy.floating
        return None
    return BY_NAME.get(dtype.name) if dtype.isnative else None


def number_of(value: Any) -> bool | int | float | None:
    if isinstance(value, _type("numpy", "bool_")):
        return bool(value)
    if hasattr(type(value), "__index__"):
        return int(index(value))
    return float(value) if isinstance(value, Real) and not isinstance(value, Integral) else None
