"""What is particular to NumPy and PyTorch. Neither is imported: a value of theirs proves that
its library is loaded already.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from numbers import Integral, Real
from operator import index
from sys import modules
from typing import TYPE_CHECKING, Any

from .dtypes import BY_NAME, DType
from .errors import ExportError

if TYPE_CHECKING:
    from .tensors import Tensor


class Framework(ABC):
    """A call's new tensors and dtypes become this library's, where it can hold them."""

    def __init__(self, module: str) -> None:
        self.module = module

    @abstractmethod
    def admit(self, tensor: Any) -> object:
        """Refuse a tensor whose memory, which is all that DLPack shows, is not its value.

        Gives DLPack's C exchange table if that will do for this tensor, or else None.
        """

    def tensor(self, tensor: Tensor) -> Any:
        try:
            return modules[self.module].from_dlpack(tensor)
        except (BufferError, RuntimeError):  # another device, or an element type that it lacks
            return tensor

    def dtype(self, dtype: DType) -> Any:
        return getattr(modules[self.module], str(dtype), dtype)


class _NumPy(Framework):
    def admit(self, tensor: Any) -> None:
        if not tensor.flags.aligned:
            raise ExportError("it is not aligned; use copy()")
        if type(tensor) not in by_type and hasattr(tensor, "mask"):
            raise ExportError("its mask would be lost; use filled()")

    def dtype(self, dtype: DType) -> Any:
        try:
            return modules["numpy"].dtype(str(dtype)) if str(dtype) in BY_NAME else dtype
        except TypeError:
            return dtype


class _Torch(Framework):
    def admit(self, tensor: Any) -> object:
        """The C table is far quicker than `__dlpack__`, but has none of its checks or waits."""
        if tensor.is_neg():
            raise ExportError("it has the negative bit set; use resolve_neg()")
        plain = (
            type(tensor) in by_type and tensor.is_cpu and tensor.layout is modules["torch"].strided
        )
        if not plain or tensor.requires_grad or tensor.is_conj():
            return None
        return getattr(type(tensor), "__dlpack_c_exchange_api__", None)

    def tensor(self, tensor: Tensor) -> Any:
        """PyTorch would write to read-only memory, and aborts on a negative stride."""
        if tensor.readonly or min(tensor.strides, default=0) < 0:
            return tensor
        return super().tensor(tensor)


_NUMPY, _TORCH = _NumPy("numpy"), _Torch("torch")
by_type: dict[type, Framework] = {}  # their own tensor types, once seen, and no subclasses


def _type(module: str, name: str) -> Any:
    """For `isinstance`: nothing is an instance of a library that is not loaded."""
    return getattr(modules.get(module), name, ())


def _is_numpy_dtype(value: object) -> bool:
    if isinstance(value, type):
        return issubclass(value, _type("numpy", "generic"))
    return isinstance(value, _type("numpy", "dtype"))


def framework_of(value: object) -> Framework | None:
    """Of a tensor or a dtype."""
    for framework, name in ((_NUMPY, "ndarray"), (_TORCH, "Tensor")):
        tensor_type = _type(framework.module, name)
        if isinstance(value, tensor_type):
            by_type[tensor_type] = framework
            return framework
    if isinstance(value, _type("torch", "dtype")):
        return _TORCH
    return _NUMPY if _is_numpy_dtype(value) else None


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
