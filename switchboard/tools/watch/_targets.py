"""This module turns a program's objects into views of memory, and attaches the sources for them."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import Any

import numpy as np

from switchboard import ArgumentTypeError, ArgumentValueError, SourceError, default

from ..._base.arguments import kind_of
from ..._base.ranks import rank as launcher_rank
from ...sources._presence import is_imported
from ...sources._runtimes import attach, device_region, installed
from ...sources.device import ADDRESSES, Array, GoneError, OperatorCall, Region
from ._elements import Elements, in_a_row
from ._models import Models
from ._views import AddressView, DeviceView, View


def operator_domains() -> dict[str, str]:
    """Return, by source, the domains of operations that run on the host and show their arrays."""
    sources = installed().items()
    return {name: each.operators for name, each in sources if each.operators and each.arrays}


def attach_operators() -> None:
    """Attach the imported frameworks, whose operators can write to any of the host's memory."""
    for name in operator_domains():
        if is_imported(installed()[name]):
            default().attach(name)


def frameworks() -> dict[str, Models]:
    """Return the frameworks that the program has imported, by the domain of their operators."""
    return {
        each.operators: resolve_name(each._models)
        for each in installed().values()
        if each.operators and each._models and is_imported(each)
    }


def rank() -> int | None:
    """Return this process's rank in a distributed job, as a framework or the launcher has it."""
    ranks = [each.rank() for each in frameworks().values()]
    launched = launcher_rank() or ""
    ranks.append(int(launched) if launched.isdecimal() else None)
    return next((each for each in ranks if each is not None), None)


def operands(call: OperatorCall) -> list[Elements]:
    return [_elements_of(each, np.dtype(np.uint8)) for each in call.operands()]


def _elements_of(array: Array, untyped: np.dtype[Any]) -> Elements:
    space, origin = array.storage.space, array.storage.start + array.offset
    if array.shape is None:
        return whole_items(space, origin, array.storage.size or 0, untyped)
    return Elements(space, origin, array.shape, array.strides, array.itemsize)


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
        raise ArgumentValueError(f"{size} bytes are not a whole number of plain {dtype} values")
    return in_a_row(space, start, size, dtype.itemsize)


def view_of(target: Any, dtype: np.dtype[Any] | None) -> View:
    """Return a view of the target's memory. `dtype` is for a target that has none."""
    if dtype is not None and hasattr(target, "dtype"):
        raise ArgumentValueError(f"dtype is for untyped memory, and the target is {target.dtype}")
    if isinstance(target, np.ndarray):
        return _view_of_array(target)
    for declaration in installed().values():
        if declaration.arrays and is_imported(declaration):
            array = resolve_name(declaration.arrays)(target)
            if array is not None:
                return _view_of_sources_array(array, dtype or np.dtype(np.uint8))
    return _view_of_array(_as_array(target, dtype))


def _view_of_sources_array(array: Array, untyped: np.dtype[Any]) -> View:
    storage, elements = array.storage, _elements_of(array, untyped)
    reach = range(storage.start, storage.start + (storage.size or 0))
    facts = elements, untyped if array.shape is None else array.dtype, array.kept
    options: dict[str, Any] = {"reach": reach, "verify": array.verify, "decode": array.decode}
    if array.runtime is None:
        return View(*facts, **options)
    runtime, whole = attach(array.runtime), array.region
    if whole is None:
        region = runtime.region_at(elements.start, elements.size)
    else:
        region = Region(whole.memory, whole.offset + elements.start - storage.start, elements.size)
    if region is None:
        raise SourceError(f"the source {array.runtime!r} does not know the target's memory")
    return DeviceView(region, *facts, **options)


def _as_array(target: Any, dtype: np.dtype[Any] | None) -> np.ndarray[Any, Any]:
    """Return a buffer as an array. The export stops its owner from resizing or closing it."""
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
